"""An immutable text, held as a row of blocks that each know their own structure.

An edit builds a new document that shares every untouched block with the old one. Whatever a
block has computed about itself is therefore kept, and buffer, base and accepted revision take
the memory of one text. Blocks know nothing of their position: spans in them are relative.

A block may begin in the middle of a line, but never between the CR and LF of one line end.
"""

from abc import ABC, abstractmethod
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate, takewhile
from operator import eq
from typing import Generic, Self, TypeVar

from ctxls.core.alignment import changes, differing_middle
from ctxls.core.columns import Columns
from ctxls.core.lines import BOM, LINE_END, with_lf
from ctxls.core.moved_files import Pointer, find_pointers
from ctxls.core.outline import Entry
from ctxls.core.reminders import find_reminders
from ctxls.core.secrets import Secret, find_secrets
from ctxls.core.spans import Edit, Span, apply_edits

_MOST_SEPARATE_EDITS = 8


class Block(ABC):
    def __init__(self, text: str) -> None:
        self.text = text
        self.length = len(text)
        with_plain_ends = with_lf(text)
        self.length_with_lf = len(with_plain_ends)
        self.has_carriage_return = "\r" in text
        self.line_ends = with_plain_ends.count("\n")

    @cached_property
    @abstractmethod
    def size(self) -> int:
        """How much of a request this block fills: see `ctxls.core.tokens.size_of`."""

    @cached_property
    @abstractmethod
    def entry(self) -> Entry | None:
        """None for a block that is neither a turn nor a unit."""

    @cached_property
    def secrets(self) -> tuple[Secret, ...]:
        return find_secrets(self.text)

    @cached_property
    def pointers(self) -> tuple[Pointer, ...]:
        return find_pointers(self.text)

    @cached_property
    def reminders(self) -> tuple[Span, ...]:
        return tuple(find_reminders(self.text))

    @cached_property
    def line_starts(self) -> "array[int]":
        """The offset after each line end."""
        return array("l", [found.end() for found in LINE_END.finditer(self.text)])


BlockT_co = TypeVar("BlockT_co", bound=Block, covariant=True)


class Document(ABC, Generic[BlockT_co]):
    """Always holds at least one block, which may be empty."""

    def __init__(self, blocks: Iterable[BlockT_co], like: Self | None = None) -> None:
        """`like` is a version that shares most of the blocks."""
        self.blocks = tuple(blocks)
        self.columns: Columns = Columns(self.blocks, like.columns if like else None)

    @abstractmethod
    def edited(self, edit: Edit) -> Self:
        """The document after `edit`. Only the touched blocks are parsed again."""

    @property
    def text(self) -> str:
        """Joined anew at each call, so keep it off the keystroke path."""
        return "".join(self.texts())

    def texts(self) -> list[str]:
        return self.columns["text"]

    @cached_property
    def starts(self) -> list[int]:
        """The offset of each block, and then the document's length."""
        return list(accumulate(self.columns["length"], initial=0))

    @cached_property
    def _first_lines(self) -> list[int]:
        return list(accumulate(self.columns["line_ends"], initial=0))

    @cached_property
    def size(self) -> int:
        return sum(self.columns["size"])

    @property
    def length(self) -> int:
        return self.starts[-1]

    @property
    def last_line(self) -> int:
        return self._first_lines[-1]

    @property
    def has_bom(self) -> bool:
        return self.blocks[0].text.startswith(BOM)

    @property
    def has_carriage_return(self) -> bool:
        return any(self.columns["has_carriage_return"])

    def without_bom(self) -> Self:
        return self.edited(Edit(0, 1, "")) if self.has_bom else self

    def entries(self) -> Iterator[tuple[int, Entry]]:
        """Each turn or unit, with the index of its block."""
        for index, block in enumerate(self.blocks):
            if block.entry is not None:
                yield index, block.entry

    def index_at(self, offset: int) -> int:
        return min(bisect_right(self.starts, offset), len(self.blocks)) - 1

    def span_of(self, index: int) -> Span:
        return Span(self.starts[index], self.starts[index + 1])

    def slice(self, start: int, end: int) -> str:
        return "".join(
            self.blocks[index].text[max(start - self.starts[index], 0) : end - self.starts[index]]
            for index in range(self.index_at(start), self.index_at(end) + 1)
        )

    def line_at(self, offset: int) -> int:
        """Counts from 0."""
        index = self.index_at(offset)
        inside = offset - self.starts[index]
        ends_before = bisect_right(self.blocks[index].line_starts, inside) if inside else 0
        return self._first_lines[index] + ends_before

    def line_start(self, line: int) -> int:
        if line <= 0:
            return 0
        if line > self.last_line:
            return self.length
        index = bisect_left(self._first_lines, line) - 1
        block, inside = self.blocks[index], line - self._first_lines[index]
        if inside == block.line_ends and block.text.endswith("\n"):
            return self.starts[index + 1]
        return self.starts[index] + block.line_starts[inside - 1]

    def line_span(self, line: int) -> Span:
        """The line without its end."""
        start, end = self.line_start(line), self.line_start(line + 1)
        tail = self.slice(max(start, end - 2), end)
        return Span(start, end - len(tail) + len(tail.rstrip("\r\n")))

    def with_text(self, text: str) -> Self:
        """Parses another version of this document, sharing the blocks at both its ends."""
        edit = self.edit_towards(text)
        return self if edit is None else self.edited(edit)

    def with_texts(self, texts: list[str]) -> Self:
        """As `with_text`, for a version whose blocks were stored."""
        differences = changes(self.texts(), texts)
        if len(differences) > _MOST_SEPARATE_EDITS:
            return self.with_text("".join(texts))
        document = self
        for old_start, old_end, start, end in reversed(differences):
            edit = Edit(self.starts[old_start], self.starts[old_end], "".join(texts[start:end]))
            document = document.edited(edit)
        return document

    def with_edits(self, edits: Iterable[Edit]) -> Self:
        return self.with_text(apply_edits(self.text, edits))

    def edit_towards(self, text: str) -> Edit | None:
        """One edit of whole blocks that turns this document into `text`."""
        texts = self.texts()
        first = len(list(takewhile(bool, map(text.startswith, texts, self.starts))))
        start = self.starts[first]
        if start == len(text) == self.length:
            return None
        last, end = len(texts), len(text)
        while last > first and text.endswith(texts[last - 1], start, end):
            last -= 1
            end -= len(texts[last])
        return Edit(start, self.starts[last], text[start:end])

    def equals(self, other: "Document[Block]") -> bool:
        return self is other or (self.length == other.length and eq(*self._differences(other)))

    @cached_property
    def _length_with_lf(self) -> int:
        return sum(self.columns["length_with_lf"])

    def equals_but_for_line_ends(self, other: "Document[Block]") -> bool:
        if self.last_line != other.last_line or self._length_with_lf != other._length_with_lf:
            return False
        return self is other or eq(*map(with_lf, self._differences(other)))

    def _differences(self, other: "Document[Block]") -> tuple[str, str]:
        """The two texts, without the blocks that they share at both ends."""
        mine, theirs = self.texts(), other.texts()
        start, my_end, _, their_end = differing_middle(mine, theirs)
        return "".join(mine[start:my_end]), "".join(theirs[start:their_end])


AnyDocument = Document[Block]
