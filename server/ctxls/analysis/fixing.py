"""Applies fixes until they settle."""

from collections.abc import Container, Iterable
from typing import NamedTuple

from ctxls.analysis.checking import check
from ctxls.analysis.snapshot import Snapshot
from ctxls.core.document import AnyDocument
from ctxls.core.findings import Finding, Fix

# One fix may uncover another, as a repaired header does its misspelt role. Chains are short.
_MOST_PASSES = 20


class FixResult(NamedTuple):
    document: AnyDocument
    applied: int


def automatic_fix(finding: Finding, *, unsafe: bool) -> Fix | None:
    """Only the best fix counts: a lesser one that happens to be safe is not what was meant."""
    fix = next(iter(finding.fixes()), None)
    return fix if fix and fix.automatic and (fix.safe or unsafe) else None


def fix_all(snapshot: Snapshot, *, unsafe: bool = False, skipped: Container[str] = ()) -> FixResult:
    """`skipped` names the rules whose findings are left."""
    report, applied = check(snapshot), 0
    for _ in range(_MOST_PASSES):
        offered = (
            automatic_fix(finding, unsafe=unsafe)
            for finding in report.findings
            if finding.rule not in skipped
        )
        fixes = [fix for fix in offered if fix and fix.edits]
        # A safe fix may restore what an unsafe one would work around, so the safe go first.
        fixes = _compatible([fix for fix in fixes if fix.safe] or fixes)
        if not fixes:
            break
        edits = [edit for fix in fixes for edit in fix.edits]
        fixed = snapshot.of(snapshot.document.with_edits(edits))
        fixed_report = check(fixed)
        # Repairing the only line of a file into a header, for one, would leave no message.
        if fixed_report.errors and not report.errors:
            break
        snapshot, report, applied = fixed, fixed_report, applied + len(fixes)
    return FixResult(snapshot.document, applied)


def _compatible(fixes: Iterable[Fix]) -> list[Fix]:
    chosen, end, last_start = [], -1, -1
    for fix in sorted(fixes, key=lambda fix: min(fix.edits).start):
        start = min(fix.edits).start
        if start >= end and start > last_start:
            chosen.append(fix)
            end, last_start = max(edit.end for edit in fix.edits), start
    return chosen
