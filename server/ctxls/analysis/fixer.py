"""Applies fixes until they settle."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

from ctxls.analysis.checker import check
from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.core.document import AnyDocument
from ctxls.core.findings import Finding, Fix, Report, Severity

# One fix may uncover another, as a repaired header does its misspelt role. Chains are short.
_MOST_PASSES = 20
_MOST_NAMED_FIXES = 3
_Choice = tuple[str, str]
"""A rule, and the title of a fix for it."""


class FixResult(NamedTuple):
    document: AnyDocument
    titles: tuple[str, ...] = ()
    """Of the fixes that led to it. One that a later fix took back is not among them."""

    @property
    def applied(self) -> int:
        return len(self.titles)

    @property
    def description(self) -> str:
        """Inert, such as `change the role to tool (3 times); add a note`."""
        uses = Counter(title[:1].lower() + title[1:] for title in self.titles)
        named = [title + f" ({count:,} times)" * (count > 1) for title, count in uses.items()]
        return "; ".join(named[:_MOST_NAMED_FIXES]) + "; and more" * bool(named[_MOST_NAMED_FIXES:])


class _Step(NamedTuple):
    result: FixResult
    report: Report
    choices: set[_Choice]


def automatic_fix(finding: Finding, *, unsafe: bool, futile: Container[_Choice] = ()) -> Fix | None:
    """Only the best fix counts: a lesser one that happens to be safe is not what was meant."""
    fix = next((fix for fix in finding.fixes() if (finding.rule, fix.title) not in futile), None)
    return fix if fix and fix.automatic and (fix.safe or unsafe) else None


def fix_all(
    snapshot: DocumentSnapshot, *, unsafe: bool = False, skipped: Container[str] = ()
) -> FixResult:
    """`skipped` names the rules whose findings are left."""
    steps = [_Step(FixResult(snapshot.document), check(snapshot), set())]
    futile: set[_Choice] = set()
    for _ in range(_MOST_PASSES):
        result, report, _ = steps[-1]
        offered = dict(_offered(report, unsafe, skipped, futile))
        # A safe fix may restore what an unsafe one would work around, so the safe go first.
        fixes = _compatible([fix for fix in offered if fix.safe] or offered)
        if not fixes:
            break
        choices = {(offered[fix], fix.title) for fix in fixes}
        document = result.document.with_edits(edit for fix in fixes for edit in fix.edits)
        earlier = (at for at, step in enumerate(steps) if step.result.document.equals(document))
        if (again := next(earlier, None)) is not None:
            # These fixes take earlier ones back, so it goes on from before both, without either.
            futile.update(choices, *(step.choices for step in steps[again + 1 :]))
            del steps[again + 1 :]
            continue
        fixed_report = check(snapshot.of(document))
        # Repairing the only line of a file into a header, for one, would leave no message.
        if fixed_report.errors and not report.errors:
            break
        titles = (*result.titles, *(fix.title for fix in fixes))
        steps.append(_Step(FixResult(document, titles), fixed_report, choices))
    return steps[-1].result


def _offered(
    report: Report, unsafe: bool, skipped: Container[str], futile: Container[_Choice]
) -> Iterator[tuple[Fix, str]]:
    """The fix to apply for each finding, with the finding's rule."""
    has_errors = bool(report.errors)
    for finding in report.findings:
        # A consequence of an error may go with it, so tidying up after one would lose text.
        is_premature = has_errors and finding.severity is Severity.INFORMATION
        if finding.rule not in skipped and not is_premature:
            fix = automatic_fix(finding, unsafe=unsafe, futile=futile)
            if fix and fix.edits:
                yield fix, finding.rule


def _compatible(fixes: Iterable[Fix]) -> list[Fix]:
    chosen, end, last_start = [], -1, -1
    for fix in sorted(fixes, key=lambda fix: min(fix.edits).start):
        start = min(fix.edits).start
        if start >= end and start > last_start:
            chosen.append(fix)
            end, last_start = max(edit.end for edit in fix.edits), start
    return chosen
