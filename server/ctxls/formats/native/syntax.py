"""The lines that stand for a message's parts. `grammar/` says the same for editors."""

import re

from ctxls.conversation.pieces import Piece, PieceKind

_WORD = r"[^\s\[\]]++"
MARKER = re.compile(
    rf"""\[\[CTX_(?:
        IMAGE[ ](?P<image>[0-9a-f]{{64}})
        | CALL[ ](?P<call>{_WORD})[ ](?P<tool>{_WORD})
        | RESULT[ ](?P<result>{_WORD})
        | PART[ ](?P<part>{_WORD})[ ](?P<kind>{_WORD})
        | TEXT
    )\]\]""",
    re.VERBOSE,
)
# The look-behind follows the literal, because a pattern that starts with a literal scans fastest.
MARKER_LINE = re.compile(
    MARKER.pattern.replace("CTX_", r"CTX_(?<![^\r\n]\[\[CTX_)", 1) + r"(?=[^\S\r\n]*+(?![^\r\n]))",
    re.VERBOSE,
)
NEAR_MARKER = re.compile(
    r"(?:\[\[++[ \t]*+|\[(?=ctx_.*\]\s*\Z))ctx[_ -]?(?:call|result|part|text)(?![a-z_])",
    re.IGNORECASE,
)
TEXT_LINE = "[[CTX_TEXT]]"
_ESCAPABLE = r"\\*+\[\[CTX_(?:IMAGE|TURN|CALL|RESULT|PART|TEXT)"
_BEFORE_ESCAPABLE = re.compile(rf"(?<![^\r\n])(?={_ESCAPABLE})")
_ESCAPE = re.compile(rf"(?<![^\r\n])\\(?={_ESCAPABLE})")


def piece_of(marker: re.Match[str]) -> Piece:
    """Without the text that follows the marker."""
    if marker["image"]:
        return Piece(PieceKind.IMAGE, marker["image"])
    if marker["call"]:
        return Piece(PieceKind.CALL, marker["call"], marker["tool"])
    if marker["result"]:
        return Piece(PieceKind.RESULT, marker["result"])
    if marker["part"]:
        return Piece(PieceKind.PART, marker["part"], marker["kind"])
    return Piece(PieceKind.TEXT)


def marker_line(piece: Piece) -> str:
    return f"[[CTX_{' '.join(filter(None, (piece.kind.upper(), piece.id, piece.name)))}]]"


def takes_text(piece: Piece) -> bool:
    """Whether the lines after its marker belong to it."""
    return piece.kind in (PieceKind.TEXT, PieceKind.CALL)


def escape(text: str) -> str:
    return _BEFORE_ESCAPABLE.sub(r"\\", text) if "[[CTX_" in text else text


def unescape(text: str) -> str:
    return _ESCAPE.sub("", text) if "\\[[CTX_" in text else text
