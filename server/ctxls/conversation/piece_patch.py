"""Applies the change of one piece to other messages, each given as a row of pieces."""

from collections.abc import Sequence

from ctxls.conversation.changes import MessageChange
from ctxls.conversation.pieces import Piece, PieceKind
from ctxls.conversation.removals import DISTINCTIVE_LENGTH, excerpts_of, spans_holding
from ctxls.conversation.text_patch import holds_all_removed, patch
from ctxls.core.spans import Edit, apply_edits

Row = tuple[Piece, ...]
_REMOVED = "[removed]"


def share_held(original: Piece, rows: Sequence[Row]) -> float:
    """How much of a piece they hold, from 0 to 1."""
    if original.kind is not PieceKind.TEXT:
        return float(any(original in row for row in rows))
    found = patch(original.text, original.text, _texts(rows)).found
    return min(found / max(len(original.text), 1), 1)


def holds_removal(original: Piece, edited: Piece | None, rows: Sequence[Row]) -> bool:
    is_text = original.kind is PieceKind.TEXT
    words = edited.text if edited else ""
    return not is_text or holds_all_removed(original.text, words, _texts(rows))


def carried(
    original: Piece, edited: Piece | None, rows: Sequence[Row], *, adds_words: bool = True
) -> list[Row]:
    if original.kind is not PieceKind.TEXT:
        return [tuple(filter(None, (edited if p == original else p for p in row))) for row in rows]
    words = edited.text if edited else ""
    texts = iter(patch(original.text, words, _texts(rows), adds_words=adds_words).texts)

    def patched(piece: Piece) -> Piece | None:
        text = next(texts) if piece.kind is PieceKind.TEXT else piece.text
        return piece._replace(text=text) if text or text == piece.text else None

    return [tuple(filter(None, map(patched, row))) for row in rows]


def forced(change: MessageChange, row: Row) -> Row:
    """The message without anything that the change removed, however little of it is there."""
    for original, edited in change.replacements:
        held = share_held(original, [row]) * len(original.text)
        if original.kind is not PieceKind.TEXT or held >= min(
            DISTINCTIVE_LENGTH, len(original.text)
        ):
            (row,) = carried(original, edited, [row])
    pieces = (_without(piece, change.withheld_excerpts) for piece in row)
    return tuple(filter(None, pieces))


def _without(piece: Piece, excerpts: frozenset[str]) -> Piece | None:
    if excerpts.isdisjoint(excerpts_of([piece])):
        return piece
    if piece.kind is PieceKind.CALL:
        return piece._replace(text="{}")
    if piece.kind is not PieceKind.TEXT:
        return None
    edits = (Edit(*span, _REMOVED) for span in spans_holding(piece.text, excerpts))
    return piece._replace(text=apply_edits(piece.text, edits))


def _texts(rows: Sequence[Row]) -> list[str]:
    return [piece.text for row in rows for piece in row if piece.kind is PieceKind.TEXT]
