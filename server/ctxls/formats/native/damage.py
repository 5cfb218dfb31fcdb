"""Finds the change that broke a turn, so that a fix can take just that change back.

It compares lines with the accepted revision, and only when a fix is asked for.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from ctxls.core.alignment import Change, changes, differing_middle
from ctxls.core.findings import Fix
from ctxls.core.lines import split_lines, with_lf
from ctxls.core.spans import Edit, Span
from ctxls.formats.native.document import NativeDocument
from ctxls.formats.text.syntax import HEADER

_MARKER = re.compile(r"\[\[CTX_[^\[\]\r\n]+ [^\[\]\r\n]+\]\]")


@dataclass(frozen=True, eq=False)
class Hunk:
    """A run of changed lines. Both texts have LF."""

    span: Span
    old: str
    new: str
    old_span: Span

    @cached_property
    def is_addition(self) -> bool:
        """Nothing of the old text is gone."""
        middle = differing_middle(self.old, self.new)
        return middle.old_start == middle.old_end

    @property
    def is_added_turn(self) -> bool:
        return not self.old.strip() and any(map(HEADER.fullmatch, self.new.split("\n")))

    @property
    def was_one_line(self) -> bool:
        return self.old.count("\n") <= 1

    def cut_short(self, words: str) -> bool:
        """Whether these words are what is left of a longer line."""
        lines = self.old.split("\n")
        return words not in lines and any(line.startswith(words) for line in lines)

    @property
    def lost_a_marker(self) -> bool:
        return any(marker not in self.new for marker in _MARKER.findall(self.old))

    @property
    def lost_only_markers(self) -> bool:
        return not self.new.strip() and not _MARKER.sub("", self.old).strip()

    @cached_property
    def traffic(self) -> tuple[set[Hashable], set[Hashable]]:
        """Fingerprints of the removed and of the added text, which pair the two ends of a move."""
        old, new = set(_MARKER.findall(self.old)), set(_MARKER.findall(self.new))
        before, after = (Counter("".join(text.split())) for text in (self.old, self.new))
        lost, gained = frozenset((before - after).items()), frozenset((after - before).items())
        return {*(old - new), lost} - {frozenset()}, {*(new - old), gained} - {frozenset()}


class Damage:
    def __init__(
        self, accepted: NativeDocument, document: NativeDocument, changed_turns: Iterable[Change]
    ) -> None:
        self._accepted, self._document, self._changed_turns = accepted, document, changed_turns

    @cached_property
    def _hunks(self) -> list[Hunk]:
        return [hunk for change in self._changed_turns for hunk in self._compare(change)]

    def _compare(self, turns: Change) -> Iterator[Hunk]:
        old, old_at = _lines(self._accepted, turns.old_start, turns.old_end)
        new, new_at = _lines(self._document, turns.new_start, turns.new_end)
        for old_start, old_end, start, end in changes(old, new):
            yield Hunk(
                Span(new_at[start], new_at[end]),
                "".join(old[old_start:old_end]),
                "".join(new[start:end]),
                Span(old_at[old_start], old_at[old_end]),
            )

    @cached_property
    def _by_turn(self) -> dict[int, list[Hunk]]:
        """A hunk on the border of two turns counts for both."""
        found, index_at = defaultdict(list), self._document.index_at
        for hunk in self._hunks:
            for index in range(index_at(max(hunk.span.start - 1, 0)), index_at(hunk.span.end) + 1):
                found[index].append(hunk)
        return found

    def in_turn(self, index: int) -> list[Hunk]:
        """The turn's changes, or else the nearest one, since a change can break a neighbour."""
        start = self._document.starts[index]
        return (
            self._by_turn.get(index)
            or sorted(self._hunks, key=lambda hunk: min(abs(end - start) for end in hunk.span))[:1]
        )

    def behind(self, error: Span) -> list[Hunk]:
        """The likeliest cause: a change on the error's line, or else the last one above it."""
        hunks = self.in_turn(self._document.index_at(error.start))
        above = [hunk for hunk in hunks if hunk.span.start <= error.start]
        return above[-1:] or hunks[:1]

    @cached_property
    def _ends_of_moves(self) -> dict[tuple[int, Hashable], list[Hunk]]:
        found = defaultdict(list)
        for hunk in self._hunks:
            for side, signs in enumerate(hunk.traffic):
                for sign in signs:
                    found[side, sign].append(hunk)
        return found

    def with_other_ends(self, hunks: list[Hunk]) -> list[Hunk]:
        """To take back one end of a move alone would lose its text, or double it."""
        found, known = list(hunks), set(hunks)
        for hunk in found:
            for side, signs in enumerate(hunk.traffic):
                others = (
                    o for sign in signs for o in self._ends_of_moves.get((1 - side, sign), ())
                )
                found += (new := [other for other in dict.fromkeys(others) if other not in known])
                known.update(new)
        return sorted(found, key=lambda hunk: hunk.span)

    def undoing(self, hunks: list[Hunk]) -> Fix:
        line_end = self._document.line_end
        edits = (Edit(*hunk.span, hunk.old.replace("\n", line_end)) for hunk in hunks)
        is_safe = all(hunk.lost_only_markers for hunk in hunks)
        return Fix(self._title(hunks), tuple(edits), is_safe)

    def _title(self, hunks: list[Hunk]) -> str:
        accepted = self._accepted
        spans = [hunk.old_span for hunk in hunks if hunk.old.strip()]
        if not spans:
            return "Remove the added lines" if hunks[0].new.strip() else "Put back the blank lines"
        first, last = (
            accepted.blocks[accepted.index_at(offset)].label
            for offset in (spans[0].start, spans[-1].end - 1)
        )
        if (
            len(hunks) == 1
            and hunks[0].lost_only_markers
            and HEADER.fullmatch(hunks[0].old.strip())
        ):
            return f"Put back the header of {last}"
        return (
            f"Undo the change to {first}"
            if first == last
            else f"Undo the change from {first} to {last}"
        )


def _lines(document: NativeDocument, start: int, end: int) -> tuple[list[str], list[int]]:
    """The lines of some blocks with LF, and the offset of each and of their end."""
    lines = split_lines("".join(document.texts()[start:end]))
    offsets = accumulate(map(len, lines), initial=document.starts[start])
    return list(map(with_lf, lines)), list(offsets)
