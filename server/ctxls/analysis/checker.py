"""Everything that there is to say about a snapshot: its format's rules, and the shared ones."""

from collections.abc import Iterator
from dataclasses import replace

from ctxls.analysis.secret_findings import secret_findings
from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.core.findings import Finding, Report, Severity, Verdict
from ctxls.core.limits import MAX_SHOWN_FINDINGS
from ctxls.core.spans import Span
from ctxls.formats.shared_rules import LINKED_FILE, NEAR_BUDGET, OVER_BUDGET

_RANKS = {severity: rank for rank, severity in enumerate(Severity)}


def check(snapshot: DocumentSnapshot) -> Report:
    report = snapshot.format.check(snapshot.document, snapshot.facts)
    if report.read_only:
        return report
    findings = [*report.findings, *secret_findings(snapshot), *_budget(snapshot)]
    findings += snapshot.format.provider_findings(snapshot.document, snapshot.facts)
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


def _budget(snapshot: DocumentSnapshot) -> Iterator[Finding]:
    budget, tokens = snapshot.facts.budget, snapshot.tokens
    if budget.limit is None or budget.near_limit is None or tokens <= budget.near_limit:
        return
    sizes = snapshot.sizes
    index = sizes.index(max(sizes))
    entry = snapshot.document.blocks[index].entry
    place = entry.head.shifted(snapshot.document.starts[index]) if entry else Span(0, 0)
    largest = f"This {snapshot.format.noun} is the largest, at about {snapshot.tokens_of(index):,}."
    if tokens > budget.limit:
        compacts = budget.known_limit is not None and budget.known_limit.compacts
        fate = "the agent will compact or stop" if compacts else "it will fail"
        yield OVER_BUDGET.at(
            place,
            f"The request is about {tokens:,} tokens and only {budget.limit:,} fit, so {fate}. "
            f"{largest} Trim tool outputs, or delete what is no longer needed.",
        )
    else:
        yield NEAR_BUDGET.at(
            place,
            f"The request is about {tokens:,} of the {budget.limit:,} tokens that fit. {largest} "
            "Trim tool outputs to make room.",
        )
