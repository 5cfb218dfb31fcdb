"""Which lines differ between two versions, and where a line of one stands in the other."""

from collections.abc import Iterable

from ctxls.core.alignment import Change, changes
from ctxls.core.document import AnyDocument
from ctxls.core.lines import with_lf


def lines_of(document: AnyDocument, start: int, end: int) -> list[str]:
    """Lines `start` to `end`, without their ends."""
    text = with_lf(document.slice(document.line_start(start), document.line_start(end)))
    return text.split("\n")[: end - start]


def line_changes(old: AnyDocument, new: AnyDocument) -> list[Change]:
    """Compares blocks first, so that only the lines of changed blocks are split."""
    stretches: list[Change] = []
    for blocks in changes(list(map(with_lf, old.texts())), list(map(with_lf, new.texts()))):
        old_start, old_end = (old.line_at(old.starts[index]) for index in blocks[:2])
        new_start, new_end = (new.line_at(new.starts[index]) for index in blocks[2:])
        # A block may end in the middle of a line, which the next stretch then shares.
        if stretches and stretches[-1].old_end > old_start:
            old_start, _, new_start, _ = stretches.pop()
        stretches.append(Change(old_start, old_end + 1, new_start, new_end + 1))
    return [
        change.shifted(stretch.old_start, stretch.new_start)
        for stretch in stretches
        for change in changes(lines_of(old, *stretch[:2]), lines_of(new, *stretch[2:]))
    ]


def surviving_line(differences: Iterable[Change], line: int) -> int | None:
    """The new number of an old line, or None if it was changed or removed."""
    growth = 0
    for change in differences:
        if line < change.old_start:
            break
        if line < change.old_end:
            return None
        growth = change.new_end - change.old_end
    return line + growth
