"""Three-way merge by lines, for the inside of a turn or a slot."""

from ctxls.core.alignment import Change, changes, common_prefix, pairs_around
from ctxls.core.format import Side
from ctxls.core.lines import first_line_end, split_lines, with_lf


def keep_line_ends(original: str, edited: str) -> str:
    """`edited`, with the original bytes of every line that differs only in its line end."""
    if "\r" not in original and "\r" not in edited:
        return edited
    old, new = split_lines(original), split_lines(with_lf(edited))
    line_end = "\r\n" if original.count("\r\n") * 2 > len(old) else "\n"
    kept = [line.replace("\n", line_end) for line in new]
    for old_index, new_index in pairs_around(changes(_keys(old), new), len(old)):
        kept[new_index] = old[old_index]
    return join_lines(kept)


def join_lines(pieces: list[str]) -> str:
    """Joins runs of whole lines, without letting a lone CR fuse with the LF of an empty line."""
    joined: list[str] = []
    for piece in filter(None, pieces):
        fuses = joined and joined[-1].endswith("\r") and piece.startswith("\n")
        joined.append("\n" + piece if fuses else piece)
    return "".join(joined)


def merge_lines(base: str, mine: str, theirs: str, prefer: Side) -> tuple[str, bool]:
    """Returns the merged text and whether it was free of conflicts.

    Changes to neighbouring lines merge. Lines that both sides add at the very end are both
    kept, mine first, since that is where a host appends.
    """
    line_end = first_line_end(theirs)
    base_lines, my_lines, their_lines = (
        _ended_lines(text, line_end) for text in (base, keep_line_ends(base, mine), theirs)
    )
    base_keys, my_keys, their_keys = _keys(base_lines), _keys(my_lines), _keys(their_lines)
    merged: list[str] = []
    clean, copied = True, 0
    for at_base, at_mine, at_theirs in _regions(
        changes(base_keys, my_keys), changes(base_keys, their_keys)
    ):
        merged += their_lines[copied : at_theirs.start]
        copied = at_theirs.stop
        old, my_new, their_new = base_keys[at_base], my_keys[at_mine], their_keys[at_theirs]
        if my_new in (old, their_new):
            merged += their_lines[at_theirs]
        elif their_new == old:
            merged += my_lines[at_mine]
        elif at_base.start == len(base_keys):
            merged += my_lines[at_mine] + their_lines[at_theirs][common_prefix(my_new, their_new) :]
        else:
            clean = False
            merged += my_lines[at_mine] if prefer is Side.MINE else their_lines[at_theirs]
    merged += their_lines[copied:]
    merged[-1:] = [line.rstrip("\r\n") for line in merged[-1:]]
    return join_lines(merged), clean


def _ended_lines(text: str, line_end: str) -> list[str]:
    """Gives the last line an end too, so that it compares equal once lines follow it."""
    *lines, last = split_lines(text + ".")
    return [*lines, last[:-1] + line_end]


def _keys(lines: list[str]) -> list[str]:
    return [line.rstrip("\r\n") + "\n" if "\r" in line else line for line in lines]


def _regions(mine: list[Change], theirs: list[Change]) -> list[tuple[slice, slice, slice]]:
    """Groups changes that overlap. Each region is a slice of base, of mine and of theirs."""
    tagged = sorted(
        [(change, 0) for change in mine] + [(change, 1) for change in theirs],
        key=lambda item: item[0][:2],
    )
    regions: list[tuple[slice, slice, slice]] = []
    growth = [0, 0]
    start, end, starts = -1, -1, (0, 0)
    for change, side in tagged:
        if change.old_start < end or change[:2] == (start, end):
            regions.pop()
        else:
            start = change.old_start
            starts = (start + growth[0], start + growth[1])
        end = max(end, change.old_end)
        growth[side] = change.new_end - change.old_end
        regions.append(
            (
                slice(start, end),
                slice(starts[0], end + growth[0]),
                slice(starts[1], end + growth[1]),
            )
        )
    return regions
