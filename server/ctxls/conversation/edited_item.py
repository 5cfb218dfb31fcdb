"""Makes the item that a change describes, out of the original's parts and the person's words."""

from collections.abc import Callable
from dataclasses import replace

from ctxls.conversation.changes import MessageChange, rebased
from ctxls.conversation.items import Item
from ctxls.conversation.measures import segment_digest
from ctxls.conversation.pieces import (
    BLANK_THINKING,
    WITHOUT_EXTRA_FIELDS,
    WITHOUT_ID,
    Piece,
    PieceKind,
    Spelling,
    read_name,
    respell,
    spell_name,
)
from ctxls.conversation.remedies import EMPTY_THINKING
from ctxls.core.parts import Call, Image, Part, Result, Segment, Text, Thinking
from ctxls.core.redaction import Redactions
from ctxls.dialects.extra_fields import without_extra_fields

QUOTATION_LABEL = "[Quoted from a system message, and edited:]"

FindPart = Callable[[Piece], Part | None]
"""Finds the image or opaque part that a piece names, wherever it first stood."""


def compose(
    item_id: int,
    original: Item | None,
    change: MessageChange,
    find_part: FindPart,
    key: bytes,
    redactions: Redactions,
) -> Item:
    """`original` is None for a note."""
    old_pieces = original.spelling.pieces if original else ()
    old_parts = original.segment.parts if original else ()
    pieces: list[Piece] = []
    parts: dict[int, Part] = {}
    for source, piece in rebased(change, old_pieces):
        old = None if source is None else old_parts[source]
        if piece is None:
            assert source is not None
            piece, part = old_pieces[source], old
        else:
            piece = piece._replace(text=redactions.value(piece.text))
            part = _part(piece, old, find_part)
        if part:
            parts[len(pieces)] = part
        pieces.append(piece)
    has_result = isinstance(next(iter(parts.values()), None), Result)
    role = "tool" if has_result else "user" if change.role == "tool" else change.role
    if role == "system" and tuple(parts.values()) != old_parts:
        role, parts = "user", _quoted(parts)
    segment = Segment(role, tuple(parts.values()))
    if original:
        keeps_id = role == original.role and WITHOUT_ID not in pieces
        wire_id = original.segment.wire_id if keeps_id else ""
        segment = replace(original.segment, role=role, parts=segment.parts, wire_id=wire_id)
    if WITHOUT_EXTRA_FIELDS in pieces:
        segment = without_extra_fields(segment)
    return Item(
        item_id,
        segment,
        segment_digest(segment, key),
        is_redacted=bool(original and original.is_redacted),
        spelling=Spelling(change.role, tuple(pieces)),
        piece_indexes=list(parts),
    )


def _quoted(parts: dict[int, Part]) -> dict[int, Part]:
    """A model trusts a system message above its user, so no edit may put words in one."""
    for index, part in parts.items():
        if isinstance(part, Text):
            return parts | {index: replace(part, text=f"{QUOTATION_LABEL}\n{part.text}")}
    return parts


def _part(piece: Piece, old: Part | None, find_part: FindPart) -> Part | None:
    """None for what cannot be sent: a blank text, moved thinking, or a part that is gone."""
    if piece.kind is PieceKind.TEXT:
        if isinstance(old, Text) and piece.text:
            return replace(old, text=respell(old.text, piece.text))
        return Text(piece.text) if piece.text else None
    if piece.kind is PieceKind.CALL:
        call = old if isinstance(old, Call) else Call("", "", "")
        names = _name(piece.id, call.id), _name(piece.name, call.name)
        arguments = respell(call.arguments, piece.text)
        return replace(call, id=names[0], name=names[1], arguments=arguments)
    if piece.kind is PieceKind.RESULT:
        result = old if isinstance(old, Result) else Result("")
        return replace(result, call_id=_name(piece.id, result.call_id))
    if piece == BLANK_THINKING:
        return EMPTY_THINKING
    found = find_part(piece)
    if isinstance(found, Image) and isinstance(old, Image):
        return replace(old, media_type=found.media_type, data=found.data)
    if isinstance(found, Image):
        return Image(found.media_type, found.data)
    return None if found is None or isinstance(found, Thinking) else replace(found, cache=None)


def _name(word: str, old: str) -> str:
    return old if spell_name(old) == word else read_name(word)
