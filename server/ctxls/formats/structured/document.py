"""`CONTEXT.json` as a row of blocks. The unit at `position` has the block index `position + 1`."""

from collections.abc import Iterable
from functools import cached_property
from itertools import compress
from operator import not_
from typing import Self

from ctxls.core.columns import Columns
from ctxls.core.document import Document
from ctxls.core.spans import Edit
from ctxls.formats.structured import splitter
from ctxls.formats.structured.blocks import FrameBlock, UnitBlock
from ctxls.formats.structured.frame import Frame


class StructuredDocument(Document[FrameBlock | UnitBlock]):
    def __init__(
        self,
        head: FrameBlock,
        units: Iterable[UnitBlock],
        tail: FrameBlock,
        like: Self | None = None,
    ) -> None:
        self.head, self.units, self.tail = head, tuple(units), tail
        super().__init__((head, *self.units, tail), like)
        self.unit_columns: Columns = Columns(self.units, like.unit_columns if like else None)

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(FrameBlock(""), (), FrameBlock("")).edited(Edit(0, 0, text))

    def edited(self, edit: Edit) -> Self:
        """Splits anew from an untouched anchor before the edit to the second one after it."""
        first = self._next_piece(self.index_at(edit.start), -1)
        end = self._next_piece(self._next_piece(self.index_at(edit.end), 1), 1)
        return self._split_anew(edit, first, end) or self._split_to_end(edit, first)

    def with_text(self, text: str) -> Self:
        """Takes the head apart, or a new `revision` would hide all that an append has kept."""
        head = text[: splitter.head_end(text)]
        if head != self.head.text and self.frame.opens_units and splitter.opens_units(head):
            return type(self)(FrameBlock(head), self.units, self.tail, self).with_text(text)
        return super().with_text(text)

    def with_edits(self, edits: Iterable[Edit]) -> Self:
        listed = list(edits)
        return self.edited(listed[0]) if len(listed) == 1 else super().with_edits(listed)

    @cached_property
    def frame(self) -> Frame:
        return Frame(self.head.text, self.tail.text)

    @property
    def ids(self) -> list[str | None]:
        return self.unit_columns["id"]

    @cached_property
    def positions(self) -> dict[str | None, int]:
        """The position of the first unit with each ID."""
        return dict(zip(reversed(self.ids), reversed(range(len(self.ids))), strict=True))

    @property
    def fingerprints(self) -> list[int]:
        return self.unit_columns["fingerprint"]

    @cached_property
    def source_structures(self) -> frozenset[int]:
        is_source = map(not_, self.unit_columns["is_note"])
        return frozenset(compress(self.unit_columns["structure"], is_source))

    @cached_property
    def irregular(self) -> list[int]:
        """The positions of units that are broken, or whose comma is missing or out of place."""
        later = [position for position in self.unit_columns.where("cannot_follow") if position]
        first = self.units[:1]
        return [0, *later] if first and (first[0].has_comma or not first[0].is_sound) else later

    @property
    def is_readable(self) -> bool:
        """It is strict JSON, and says which publication it descends from."""
        frame = self.frame
        return (
            bool(frame.format and frame.generation and frame.revision and frame.opens_units)
            and isinstance(frame.fields.get("units"), list)
            and not frame.repeats_a_key
            and frame.undecodable is None
            and not self.irregular
        )

    def _next_piece(self, index: int, step: int) -> int:
        """The index of the next block that starts a piece, or else of the head or past the tail."""
        index += step
        while 0 < index < len(self.blocks):
            block = self.blocks[index]
            if isinstance(block, UnitBlock) and splitter.starts_piece(block):
                return index
            index += step
        return max(0, min(index, len(self.blocks)))

    def _split_anew(self, edit: Edit, first: int, end: int) -> Self | None:
        if end == len(self.blocks):
            return None
        head, text, known = self._region(edit, first, end)
        units = splitter.split_middle(text, known)
        if units is None:
            return None
        before, after = self.units[: max(first - 1, 0)], self.units[end - 1 :]
        return type(self)(head, (*before, *units, *after), self.tail, self)

    def _split_to_end(self, edit: Edit, first: int) -> Self:
        head, text, known = self._region(edit, first, len(self.blocks))
        units, tail = splitter.split_end(text, known)
        return type(self)(head, (*self.units[: max(first - 1, 0)], *units), FrameBlock(tail), self)

    def _region(self, edit: Edit, first: int, end: int) -> tuple[FrameBlock, str, splitter.Known]:
        """The head, the edited text of the other blocks in `first:end`, and their old units."""
        before = self.slice(self.starts[first], edit.start)
        text = before + edit.text + self.slice(edit.end, self.starts[end])
        known = {unit.text: unit for unit in self.units[max(first - 1, 0) : end - 1]}
        if first:
            return self.head, text, known
        cut = splitter.head_end(text)
        return FrameBlock(text[:cut]), text[cut:], known
