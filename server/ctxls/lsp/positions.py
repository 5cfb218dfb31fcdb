"""Converts between offsets and the protocol's positions, in the negotiated encoding."""

from typing import Any

from lsprotocol import types

from ctxls.core.document import AnyDocument
from ctxls.core.encoding import well_formed
from ctxls.core.spans import Edit, Span

Json = dict[str, Any]
"""Results are built as plain JSON: converting thousands of lsprotocol objects is slow."""

_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Positions:
    def __init__(self, document: AnyDocument, encoding: str) -> None:
        self._document = document
        self._codec, self._unit_bytes = _CODECS[encoding]
        self._last = (0, 0, 0)
        """A line, an offset and its column, so that walking along a giant line stays linear."""

    def width(self, text: str) -> int:
        if text.isascii():
            return len(text)
        return len(text.encode(self._codec, "surrogatepass")) // self._unit_bytes

    def offset(self, position: types.Position) -> int:
        """A column past the line's end means its end; one inside a character, its start."""
        line = self._document.line_span(position.line)
        text = self._document.slice(line.start, min(line.start + position.character, line.end))
        if text.isascii():
            return line.start + len(text)
        units = well_formed(text).encode(self._codec)[: position.character * self._unit_bytes]
        return line.start + len(units.decode(self._codec, "ignore"))

    def span(self, range: types.Range) -> Span:
        start = self.offset(range.start)
        return Span(*sorted((start, start if range.end == range.start else self.offset(range.end))))

    def line_and_column(self, offset: int) -> tuple[int, int]:
        line = self._document.line_at(offset)
        last_line, start, column = self._last
        if line != last_line:
            start, column = self._document.line_start(line), 0
        if offset >= start:
            column += self.width(self._document.slice(start, offset))
        else:
            column -= self.width(self._document.slice(offset, start))
        self._last = (line, offset, column)
        return line, column

    def position(self, offset: int) -> Json:
        line, column = self.line_and_column(offset)
        return {"line": line, "character": column}

    def range(self, span: Span) -> Json:
        return {"start": self.position(span.start), "end": self.position(span.end)}

    def text_edit(self, edit: Edit) -> Json:
        return {"range": self.range(Span(edit.start, edit.end)), "newText": well_formed(edit.text)}
