"""Edits of a turn's pieces, and of whole exchanges."""

from collections.abc import Sequence

from ctxls.conversation.pieces import Piece, PieceKind, Spelling, spell_text
from ctxls.core.format import PlainMessage
from ctxls.core.lines import LINE_END
from ctxls.core.outline import Part, PartEditing
from ctxls.core.spans import Edit
from ctxls.formats.native import syntax
from ctxls.formats.native.document import NativeDocument, NativeTurn
from ctxls.formats.native.renderer import piece_lines, render_turn
from ctxls.formats.text import turn_edits
from ctxls.formats.text.turn_edits import without_line


def insert(document: NativeDocument, before: int | None, message: PlainMessage) -> list[Edit]:
    pieces = [Piece(PieceKind.TEXT, text=_as_typed(text)) for text in message.texts]
    pieces += (Piece(PieceKind.IMAGE, image) for image in message.images)
    spelling = Spelling("assistant" if message.role == "assistant" else "user", tuple(pieces))
    return [insert_turn(document, before, spelling)]


def _as_typed(text: str) -> str:
    """A note's placeholder ends in a space, after which the person types."""
    return spell_text(text) + " " * text.endswith(" ")


def insert_turn(document: NativeDocument, before: int | None, spelling: Spelling) -> Edit:
    turn = render_turn(document.next_number, spelling)
    return turn_edits.place(document, before, LINE_END.sub(document.line_end, turn))


def replace_turn(document: NativeDocument, index: int, spelling: Spelling) -> Edit:
    turn = document.blocks[index]
    text = LINE_END.sub(
        document.line_end, render_turn(turn.number or document.next_number, spelling)
    )
    return Edit(turn.start, turn.length, text).shifted(document.starts[index])


def read_part(document: NativeDocument, index: int, part: Part) -> str:
    return syntax.unescape(document.blocks[index].source(part.span))


def replace_part(document: NativeDocument, index: int, part: Part, text: str) -> list[Edit]:
    turn = document.blocks[index]
    piece = next(i for i, own in turn.parts.items() if own.span == part.span)
    if part.editing is PartEditing.REMOVAL and not text:
        return [remove_piece(document, index, piece)]
    if part.editing is PartEditing.REMOVAL:
        return [replace_piece(document, index, piece, Piece(PieceKind.TEXT, text=text))]
    opening = "" if turn.placed[piece].piece.text else document.line_end
    return [Edit(*part.span, opening + syntax.escape(text)).shifted(document.starts[index])]


def replace_piece(document: NativeDocument, index: int, piece: int, new: Piece) -> Edit:
    turn = document.blocks[index]
    previous = turn.placed[piece - 1].piece if piece else None
    lines = list(piece_lines([new], previous))
    if syntax.takes_text(new) and _is_followed_by_bare_text(turn, piece):
        lines.append(syntax.TEXT_LINE)
    text = LINE_END.sub(document.line_end, "\n".join(lines))
    return Edit(*turn.placed[piece].extent, text).shifted(document.starts[index])


def remove_piece(document: NativeDocument, index: int, piece: int) -> Edit:
    """The texts on either side stay two texts."""
    turn = document.blocks[index]
    extent = turn.placed[piece].extent
    follows_text = any(syntax.takes_text(each.piece) for each in turn.placed[:piece])
    if follows_text and _is_followed_by_bare_text(turn, piece):
        return Edit(*extent, syntax.TEXT_LINE).shifted(document.starts[index])
    return without_line(turn.text, extent).shifted(document.starts[index])


def _is_followed_by_bare_text(turn: NativeTurn, piece: int) -> bool:
    return any(each.marker is None for each in turn.placed[piece + 1 : piece + 2])


def exchange(document: NativeDocument, index: int) -> Sequence[int]:
    """A reply may take several turns, as its reasoning and each of its calls do with OpenAI."""
    voices = document.voices
    if voices[index] == "u" or index in document.orphans:
        return [index]
    reply_end = voices.rfind("a", 0, index + 1) + 1
    reply_end = len(voices) - len(voices[reply_end:].lstrip("a"))
    return range(len(voices[:reply_end].rstrip("a")), document.results_from(reply_end).stop)
