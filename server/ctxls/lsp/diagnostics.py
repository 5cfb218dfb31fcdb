"""Findings as diagnostics."""

from lsprotocol import types

from ctxls.analysis.checker import check, shown
from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.core.findings import Finding, Severity
from ctxls.lsp.positions import Json, Positions

_SEVERITIES = {
    Severity.ERROR: types.DiagnosticSeverity.Error,
    Severity.WARNING: types.DiagnosticSeverity.Warning,
    Severity.INFORMATION: types.DiagnosticSeverity.Information,
    Severity.HINT: types.DiagnosticSeverity.Hint,
}
_FILE_START = {"start": {"line": 0, "character": 0}, "end": {"line": 0, "character": 0}}


def diagnostics(snapshot: DocumentSnapshot, positions: Positions) -> list[Json]:
    findings, omitted = shown(check(snapshot))
    findings.sort(key=lambda finding: finding.span)
    items = [diagnostic(finding, positions) for finding in findings]
    if omitted:
        items[-1]["message"] += f" (At least {omitted:,} more findings are not shown.)"
    return items


def diagnostic(finding: Finding, positions: Positions) -> Json:
    return {
        "range": positions.range(finding.span),
        "severity": _SEVERITIES[finding.severity].value,
        "code": finding.rule,
        "source": "ctxls",
        "message": finding.message,
    }


def refusal(message: str) -> Json:
    severity = types.DiagnosticSeverity.Error.value
    return {"range": _FILE_START, "severity": severity, "source": "ctxls", "message": message}
