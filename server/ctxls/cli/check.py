"""`ctxls check`: what the host would make of each file."""

from collections.abc import Callable
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from ctxls.analysis.checker import check as check_snapshot
from ctxls.analysis.checker import shown
from ctxls.analysis.fixer import automatic_fix, fix_all
from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.cli.console import COULD_NOT_RUN, REFUSED, print_json, show, tell
from ctxls.cli.excerpts import place_of, show_finding
from ctxls.cli.files import save_repair, snapshot_with_baselines
from ctxls.cli.options import PATH_HELP, Baselines, Window, changed_file
from ctxls.cli.references import Use, live_file_for
from ctxls.core.errors import CtxlsError
from ctxls.core.findings import Report, Severity, Verdict
from ctxls.core.inert import counted
from ctxls.core.redaction import Redactions
from ctxls.formats.shared_rules import SECRET, SEND_ORIGINAL, UNPLACED_EDIT
from ctxls.hosts.engine import EngineHost
from ctxls.workspace.context_redaction import redact
from ctxls.workspace.live_file import LiveFile


class CheckOutput(StrEnum):
    FULL = "full"
    CONCISE = "concise"
    JSON = "json"


class FailOn(StrEnum):
    ERROR = "error"
    WARNING = "warning"


# A verdict is a forecast, while `accepted` and `rejected` also name what a host has done.
_VERDICT_PHRASES = {Verdict.ACCEPTED: "would be accepted", Verdict.REJECTED: "would be rejected"}


def check(
    context: typer.Context,
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="PATH",
            help=PATH_HELP,
            readable=False,
        ),
    ] = None,
    output: Annotated[
        CheckOutput, typer.Option("--format", help="`full` shows source excerpts.")
    ] = CheckOutput.FULL,
    fix: Annotated[
        bool, typer.Option("--fix", help="Apply safe fixes, by a guarded save.")
    ] = False,
    unsafe_fixes: Annotated[
        bool, typer.Option("--unsafe-fixes", help="Also those that change what the model reads.")
    ] = False,
    send_original: Annotated[
        bool,
        typer.Option("--send-original", help="Let the text of each `unplaced-edit` go out."),
    ] = False,
    fail_on: Annotated[
        FailOn, typer.Option(help="The least severe finding that gives exit status 1.")
    ] = FailOn.ERROR,
    baselines: Baselines = None,
    window: Window = None,
) -> None:
    """Say what the host would make of each file."""
    files, status = [], 0
    repairs: list[Callable[[LiveFile, DocumentSnapshot], bool]] = (
        [_send_original] if send_original else []
    )
    repairs += [partial(_fix, unsafe=unsafe_fixes)] if fix else []
    for given in paths or [live_file_for(None, Use.CHANGE if fix else Use.READ, is_followed=False)]:
        try:
            path = changed_file(context, given) if fix else live_file_for(given)
            live = LiveFile(path, window)
            snapshot = _snapshot(live, baselines)
            for repair in repairs:
                status = max(status, 0 if repair(live, snapshot) else REFUSED)
                snapshot = _snapshot(live, baselines)
        except CtxlsError as error:
            tell(f"error: {error}")
            status = COULD_NOT_RUN
            continue
        report = check_snapshot(snapshot)
        if any(finding.severity in (Severity.ERROR, fail_on) for finding in report.findings):
            status = max(status, REFUSED)
        if output is CheckOutput.JSON:
            files.append(_as_json(path, snapshot, report))
        else:
            _show(path, snapshot, report, with_source=output is CheckOutput.FULL)
    if output is CheckOutput.JSON:
        print_json({"files": files})
    raise typer.Exit(status)


def _snapshot(live: LiveFile, baselines: Baselines) -> DocumentSnapshot:
    return snapshot_with_baselines(live, live.inspect(record=not baselines), baselines)


def _send_original(live: LiveFile, snapshot: DocumentSnapshot) -> bool:
    findings = [
        each for each in check_snapshot(snapshot).findings if each.rule == UNPLACED_EDIT.name
    ]
    fixes = (fix for each in findings for fix in each.fixes() if fix.title == SEND_ORIGINAL)
    if not (edits := [edit for fix in fixes for edit in fix.edits]):
        return True
    result = save_repair(live, snapshot, snapshot.document.with_edits(edits))
    done = f"Let the original of {counted(len(findings), 'turn')} go out."
    tell(done if result.succeeded else result.message)
    return result.succeeded


def _fix(live: LiveFile, snapshot: DocumentSnapshot, unsafe: bool) -> bool:
    # In an engine session a secret gets a lasting rule. An edit would leave a way back for it.
    is_engine = isinstance(live.host, EngineHost)
    fixed = fix_all(snapshot, unsafe=unsafe, skipped=[SECRET.name] if is_engine else [])
    if fixed.applied:
        result = save_repair(live, snapshot, fixed.document)
        tell(f"Fixed {counted(fixed.applied, 'finding')}." if result.succeeded else result.message)
        if not result.succeeded:
            return False
    findings = check_snapshot(snapshot.of(fixed.document)).findings if unsafe and is_engine else ()
    if any(finding.rule == SECRET.name for finding in findings):
        tell(redact(live, Redactions(covers_secrets=True)).message)
    return True


def _as_json(path: Path, snapshot: DocumentSnapshot, report: Report) -> dict[str, Any]:
    findings, omitted = shown(report)
    return {
        "path": str(path),
        "format": snapshot.format.name,
        "verdict": report.verdict,
        "reason": report.reason,
        "findings": [
            {
                "rule": finding.rule,
                "severity": finding.severity,
                **place_of(snapshot.document, finding.span.start)._asdict(),
                "message": finding.message,
            }
            for finding in findings
        ],
        "omitted": omitted,
        "skipped": report.skipped,
    }


def _show(path: Path, snapshot: DocumentSnapshot, report: Report, *, with_source: bool) -> None:
    findings, omitted = shown(report)
    for finding in findings:
        show_finding(path, snapshot.document, finding, with_source=with_source)
    if omitted:
        show(f"… and {omitted:,} more findings.")
    for sentence in report.skipped:
        show(f"note: {sentence}")
    reason = f" ({report.reason})" if report.reason else ""
    counts = f"{counted(len(report.findings), 'finding')}, about {snapshot.tokens:,} tokens"
    verdict = _VERDICT_PHRASES.get(report.verdict, report.verdict)
    show(f"{path}: {verdict}{reason}; {counts}", bold=True)
    offered = (automatic_fix(finding, unsafe=True) for finding in findings if with_source)
    fixes = list(filter(None, offered))
    if safe := [fix for fix in fixes if fix.safe]:
        show(f"`ctxls check --fix` can mend {len(safe):,} of them.")
    elif fixes:
        show(f"`ctxls check --fix --unsafe-fixes` can mend {len(fixes):,} of them.")
