"""How two versions differ: as edits for an editor, as a diff for a person, and in tokens."""

from collections.abc import Iterator, Sequence

from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.core.alignment import Change, changes, differing_middle
from ctxls.core.document import AnyDocument
from ctxls.core.line_merge import join_lines
from ctxls.core.lines import split_lines, with_lf
from ctxls.core.spans import Edit

_CONTEXT_LINES = 3


def edits_between(old: AnyDocument, new: AnyDocument) -> list[Edit]:
    """Small edits, so that cursors stay put. A difference of line ends alone makes none."""
    edits = []
    for change in changes(list(map(with_lf, old.texts())), list(map(with_lf, new.texts()))):
        start = old.starts[change.old_start]
        before = split_lines(old.slice(start, old.starts[change.old_end]))
        after = split_lines(new.slice(new.starts[change.new_start], new.starts[change.new_end]))
        middle = differing_middle(*([with_lf(line) for line in each] for each in (before, after)))
        start += sum(map(len, before[: middle.old_start]))
        end = start + sum(map(len, before[middle.old_start : middle.old_end]))
        text = "".join(after[middle.new_start : middle.new_end])
        if text or start < end:
            edits.append(_without_fusing(old, Edit(start, end, text)))
    return [*edits[:-1], *(_inside_the_last_line(old, edit) for edit in edits[-1:])]


def _inside_the_last_line(old: AnyDocument, edit: Edit) -> Edit:
    """Neovim has no place after the final line end, and adds a blank line for an edit there."""
    before = old.slice(max(edit.start - 2, 0), edit.start)
    is_plain = before.endswith("\n") and before != "\r\n" and "\r" not in edit.text[-2:]
    if edit.start == old.length and is_plain and edit.text.endswith("\n"):
        return Edit(edit.start - 1, edit.end - 1, "\n" + edit.text[:-1])
    return edit


def _without_fusing(old: AnyDocument, edit: Edit) -> Edit:
    """A lone CR and an LF that meet at either end of the edit would become one line end."""
    before, after = old.slice(max(edit.start - 1, 0), edit.start), old.slice(edit.end, edit.end + 1)
    joined = join_lines([before, edit.text, after])
    return edit._replace(text=joined[len(before) : len(joined) - len(after)])


def unified_diff(old: str, new: str, context: int = _CONTEXT_LINES) -> Iterator[str]:
    """The hunks' lines. `difflib` would take quadratic time on a repetitive log."""
    before, after = (
        with_lf(text).removesuffix("\n").split("\n") if text else [] for text in (old, new)
    )
    for hunk in _hunks(changes(before, after), context):
        lead = min(hunk[0].old_start, context)
        trail = min(len(before) - hunk[-1].old_end, context)
        old_range = _range(hunk[0].old_start - lead, hunk[-1].old_end + trail)
        yield f"@@ -{old_range} +{_range(hunk[0].new_start - lead, hunk[-1].new_end + trail)} @@"
        position = hunk[0].old_start - lead
        for change in hunk:
            yield from (" " + line for line in before[position : change.old_start])
            yield from ("-" + line for line in before[change.old_start : change.old_end])
            yield from ("+" + line for line in after[change.new_start : change.new_end])
            position = change.old_end
        yield from (" " + line for line in before[position : position + trail])


def _range(start: int, end: int) -> str:
    return f"{start + 1 if end > start else start},{end - start}"


def _hunks(differences: Sequence[Change], context: int) -> list[list[Change]]:
    hunks: list[list[Change]] = []
    for change in differences:
        if not hunks or change.old_start - hunks[-1][-1].old_end > 2 * context:
            hunks.append([])
        hunks[-1].append(change)
    return hunks


def first_change(snapshot: DocumentSnapshot) -> tuple[int, int] | None:
    """The first block that differs from the accepted revision, and the tokens from there on.

    A provider caches a request's prefix, so those tokens are paid for again.
    """
    cost = snapshot.format.cost(snapshot.document, snapshot.facts)
    return cost and (cost.first_block, snapshot.facts.budget.tokens_of(cost.uncached))
