"""A parsed `context.txt` whose turns spell out typed parts."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from ctxls.conversation.pieces import (
    THINKING,
    Piece,
    PieceKind,
    Spelling,
    blank_lines_before,
    read_name,
)
from ctxls.conversation.turn_matcher import LabelledTurn
from ctxls.core.calls import read_call
from ctxls.core.inert import excerpt
from ctxls.core.lines import with_lf
from ctxls.core.outline import Entry, Part, PartEditing, PartKind, summary_of_calls
from ctxls.core.parts import Role
from ctxls.core.reminders import own_words
from ctxls.core.spans import Span
from ctxls.core.tokens import USUAL_IMAGE_SIZE
from ctxls.formats.native import syntax
from ctxls.formats.text.document import TextDocument
from ctxls.formats.text.marks import lines_with
from ctxls.formats.text.syntax import SYSTEM_ROLES
from ctxls.formats.text.turn import Turn

_MARKER_CLUE = re.compile(r"\[(?:\[[ \t]*)?(?i:ctx[_ -]?(?:call|result|part|text))")


class PlacedPiece(NamedTuple):
    piece: Piece
    marker: Span | None
    """None for a text that needs no marker."""
    text: Span

    @property
    def head(self) -> Span:
        return self.marker or self.text

    @property
    def extent(self) -> Span:
        return Span(self.head.start, self.text.end)


class NativeTurn(Turn):
    composed: Any = None
    """What the last review made of this turn, which the next keystroke may use again."""

    @cached_property
    def placed(self) -> tuple[PlacedPiece, ...]:
        placed: list[PlacedPiece] = []
        markers = list(syntax.MARKER_LINE.finditer(self.text, self.body_start))
        ends = [*(marker.start() for marker in markers), self.length]
        for marker, end in zip([None, *markers], ends, strict=True):
            span = self._trimmed(marker.end() if marker else self.body_start, end)
            text = with_lf(syntax.unescape(self.text[span.start : span.end]))
            if marker:
                piece, line = syntax.piece_of(marker), Span(*marker.span())
                if syntax.takes_text(piece):
                    placed.append(PlacedPiece(piece._replace(text=text), line, span))
                    continue
                placed.append(PlacedPiece(piece, line, Span(line.end, line.end)))
            if text:
                placed.append(PlacedPiece(Piece(PieceKind.TEXT, text=text), None, span))
        return tuple(placed)

    def _trimmed(self, start: int, end: int) -> Span:
        length = len(self.text[start:end].rstrip())
        return Span(blank_lines_before(self.text, start) if length else start, start + length)

    @property
    def spelled_role(self) -> Role:
        if self.role in SYSTEM_ROLES:
            return "system"
        return "tool" if self.is_tool else "assistant" if self.role == "assistant" else "user"

    @property
    def implied_role(self) -> str | None:
        kinds = [each.piece.kind for each in self.placed]
        if kinds[:1] == [PieceKind.RESULT]:
            return "tool"
        return "assistant" if PieceKind.CALL in kinds else None

    @cached_property
    def spelling(self) -> Spelling:
        return Spelling(self.spelled_role, tuple(each.piece for each in self.placed))

    @property
    def labelled(self) -> LabelledTurn:
        return LabelledTurn(self.number, self.spelling)

    @cached_property
    def marker_like_lines(self) -> list[Span]:
        """Live or not. Headers and images are left to `marks`."""
        return list(lines_with(_MARKER_CLUE, self.text, self.body_start))

    def source(self, span: Span) -> str:
        return self.text[span.start : span.end]

    def piece_at(self, offset: int) -> int | None:
        """The index of the piece whose marker or text is at this offset of the turn."""
        here = Span(offset, offset)
        return next((i for i, each in enumerate(self.placed) if each.extent.touches(here)), None)

    @cached_property
    def parts(self) -> dict[int, Part]:
        """By the index of the piece. Sizes and kinds are as far as the text alone can tell."""
        return dict(self._parts())

    def _parts(self) -> Iterator[tuple[int, Part]]:
        is_output = any(each.piece.kind is PieceKind.RESULT for each in self.placed[:1])
        for index, each in enumerate(self.placed):
            piece, span, tool = each.piece, each.text, None
            size, editing = len(piece.text), PartEditing.ANY_TEXT
            if piece.kind is PieceKind.TEXT:
                kind = PartKind.OUTPUT if is_output else PartKind.TEXT
            elif piece.kind is PieceKind.CALL:
                kind, tool, editing = (
                    PartKind.ARGUMENTS,
                    read_name(piece.name),
                    PartEditing.JSON_OBJECT,
                )
            elif piece.kind is PieceKind.IMAGE:
                kind, span, size = PartKind.IMAGE, each.head, USUAL_IMAGE_SIZE
                editing = PartEditing.REMOVAL
            elif piece.kind is PieceKind.PART:
                kind = PartKind.THINKING if piece.name == THINKING else PartKind.ATTACHMENT
                span, editing = each.head, PartEditing.REMOVAL
            else:
                continue
            yield index, Part(kind.value, self.role, span, size, kind, tool, editing)

    @cached_property
    def entry(self) -> Entry | None:
        if not self.header and not self.size:
            return None
        pieces = self.spelling.pieces
        calls = tuple(
            read_call(read_name(piece.name), piece.text).outline(piece.id)
            for piece in pieces
            if piece.kind is PieceKind.CALL
        )
        texts = [piece.text for piece in pieces if piece.kind is PieceKind.TEXT and piece.text]
        is_user = self.spelled_role == "user"
        words = next(filter(None, map(own_words, texts)), "") if is_user else ""
        named = (p for p in pieces if p.id and p.kind is not PieceKind.RESULT)
        nothing = next((f"({piece.name or piece.kind})" for piece in named), "(empty)")
        return Entry(
            label=self.label,
            role=self.header["role"] if self.header else "user",
            head=self.head,
            summary=summary_of_calls(calls) or excerpt(words or next(iter(texts), nothing)),
            parts=tuple(self.parts.values()),
            tools=tuple(read_name(p.name) for p in pieces if p.kind is PieceKind.CALL),
            images=self.images,
            calls=calls,
            answers=next((p.id for p in pieces[:1] if p.kind is PieceKind.RESULT), None),
            is_prompt=is_user and bool(words or (self.images and not texts)),
        )


class NativeDocument(TextDocument):
    turn_type = NativeTurn
    blocks: tuple[NativeTurn, ...]
    last_review: Any = None
    """Several features ask for the review of one version."""

    def line_of_piece(self, index: int, piece: int | None) -> Span:
        """Its first line, or else the turn's header."""
        turn = self.blocks[index]
        span = turn.head if piece is None or piece >= len(turn.placed) else turn.placed[piece].head
        start, end = span.shifted(self.starts[index])
        return Span(start, min(end, self.line_span(self.line_at(start)).end))
