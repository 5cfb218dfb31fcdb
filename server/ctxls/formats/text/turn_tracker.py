"""Follows turns through the versions of a file, and puts old ones back."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import count

from ctxls.core.spans import Edit
from ctxls.core.succession import Author, Succession
from ctxls.core.tracker import Tracker
from ctxls.formats.text import lineage, syntax, turn_edits
from ctxls.formats.text.assembly import assemble, padded, renumbered
from ctxls.formats.text.document import TextDocument
from ctxls.formats.text.turn import Turn


class TurnTracker(Tracker[TextDocument, Turn]):
    def items(self, document: TextDocument) -> Sequence[Turn]:
        return document.blocks

    def follow(self, old: Sequence[Turn], new: Sequence[Turn], author: Author) -> Succession:
        return lineage.follow(old, new, author)

    def words(self, item: Turn) -> Hashable:
        return item.content

    def label(self, item: Turn) -> Hashable:
        return item.number

    def is_put_back(self, old: Turn, new: Turn, document: TextDocument) -> bool:
        had_to_change = old.number is None or old.number in document.number_counts
        return old.content == new.content and (old.number == new.number or had_to_change)

    def compose(
        self, current: TextDocument, items: Sequence[tuple[Turn | None, Turn | None]]
    ) -> TextDocument:
        """An old turn keeps its bytes. A newer one gives up its number if an old one has it."""
        turns = [turn for old, new in items if (turn := old or new)]
        taken = {old.number for old, _ in items if old}
        numbers = count(type(current)(turns or current.blocks).next_number)
        for position, (old, new) in enumerate(items):
            if new and not old:
                turn = _without_bom(new)
                turns[position] = renumbered(turn, next(numbers)) if new.number in taken else turn
                if position:
                    turns[position - 1] = padded(turns[position - 1])
        return assemble(turns, current)

    def put_back(
        self, document: TextDocument, before: int | None, items: Sequence[Turn]
    ) -> list[Edit]:
        *first, last = _with_free_numbers(document, map(_without_bom, items))
        text = "".join(turn.text for turn in (*map(padded, first), last))
        return [turn_edits.place(document, before, text)]


def _without_bom(turn: Turn) -> Turn:
    return type(turn)(turn.text[turn.start :]) if turn.start else turn


def _with_free_numbers(document: TextDocument, turns: Iterable[Turn]) -> Iterator[Turn]:
    listed = list(turns)
    numbers = count(max(document.next_number, type(document)(listed).next_number))
    for turn in listed:
        if turn.header is None:
            header = syntax.header_line(next(numbers), "user") + document.line_end
            yield type(turn)(header + turn.text)
        else:
            yield renumbered(turn, next(numbers)) if turn.number in document.number_counts else turn
