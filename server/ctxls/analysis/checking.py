"""Everything that there is to say about a snapshot: its format's rules, and the shared ones."""

from collections.abc import Iterator
from dataclasses import replace

from ctxls.analysis.snapshot import Snapshot
from ctxls.core.findings import Finding, Fix, Report, Severity, Verdict
from ctxls.core.limits import MAX_SHOWN_FINDINGS
from ctxls.core.secrets import Secret
from ctxls.core.spans import Edit, Span
from ctxls.formats.shared_rules import LINKED_FILE, NEAR_BUDGET, OVER_BUDGET, SECRET

_RANKS = {severity: rank for rank, severity in enumerate(Severity)}


def check(snapshot: Snapshot) -> Report:
    report = snapshot.format.check(snapshot.document, snapshot.facts)
    if report.read_only:
        return report
    findings = [*report.findings, *_secrets(snapshot), *_budget(snapshot)]
    if snapshot.facts.is_linked:
        message = "The host will refuse a file that is a link or has one. Make it a plain file."
        findings.append(LINKED_FILE.at(Span(0, 0), message))
        reason = "mirror is not a private regular file"
        report = replace(report, verdict=Verdict.REJECTED, reason=reason)
    findings.sort(key=lambda finding: finding.span.start)
    skipped = tuple(dict.fromkeys([*snapshot.facts.gaps, *report.skipped]))
    return replace(report, findings=tuple(findings), skipped=skipped)


def shown(report: Report) -> tuple[list[Finding], int]:
    """The findings to show, errors first, and how many more there are."""
    ranked = sorted(report.findings, key=lambda finding: _RANKS[finding.severity])
    return ranked[:MAX_SHOWN_FINDINGS], max(len(ranked) - MAX_SHOWN_FINDINGS, 0)


def _secrets(snapshot: Snapshot) -> Iterator[Finding]:
    for index in snapshot.document.columns.where("secrets"):
        for secret in snapshot.document.blocks[index].secrets:
            yield _secret(snapshot, index, secret)


def _secret(snapshot: Snapshot, index: int, secret: Secret) -> Finding:
    span = secret.span.shifted(snapshot.document.starts[index])

    def fixes() -> Iterator[Fix]:
        entry = snapshot.document.blocks[index].entry
        # A structured document's tool arguments are read-only.
        if entry and any(part.span.touches(secret.span) for part in entry.parts):
            yield Fix("Redact the secret", (Edit(*span, "[REDACTED]"),))

    return SECRET.at(
        span,
        f"This looks like {secret.kind} ({secret.masked}), and the host will send it with every "
        "request. Redact and revoke it: the audit log and the history will still hold it.",
        fixes,
    )


def _budget(snapshot: Snapshot) -> Iterator[Finding]:
    budget, tokens = snapshot.facts.budget, snapshot.tokens
    if budget.limit is None or budget.near_limit is None or tokens <= budget.near_limit:
        return
    sizes = snapshot.sizes
    index = sizes.index(max(sizes))
    entry = snapshot.document.blocks[index].entry
    place = entry.head.shifted(snapshot.document.starts[index]) if entry else Span(0, 0)
    largest = f"This {snapshot.format.noun} is the largest, at about {snapshot.tokens_of(index):,}."
    if tokens > budget.limit:
        yield OVER_BUDGET.at(
            place,
            f"The request is about {tokens:,} tokens and only {budget.limit:,} fit, so it will "
            f"fail. {largest} Trim tool outputs, or delete what is no longer needed.",
        )
    else:
        yield NEAR_BUDGET.at(
            place,
            f"The request is about {tokens:,} of the {budget.limit:,} tokens that fit. {largest} "
            "Trim tool outputs to make room.",
        )
