"""A segment as the live file spells it: a role and a row of pieces, one for each part.

The spelling is blind to what editors change by themselves. It has LF line ends, no blank lines
before a text and no white space after it. `respell` puts these back around an edit.
"""

import hashlib
import re
from enum import StrEnum
from typing import NamedTuple
from urllib.parse import quote, unquote

from ctxls.core.alignment import changes, pairs_around
from ctxls.core.encoding import first_undecodable
from ctxls.core.lines import split_lines, with_lf
from ctxls.core.parts import Call, Image, Opaque, Part, Result, Role, Segment, Text, Thinking

THINKING = "thinking"
UNPLACED = "unplaced-edit"
_EMPTY_NAME = '""'
_PLAIN_IN_A_NAME = "!#$&'()*+,/:;<=>?@^`{|}"
_BLANK_LINES = re.compile(r"(?:[^\S\r\n]*+(?:\r\n?|\n))*+")


class PieceKind(StrEnum):
    TEXT = "text"
    IMAGE = "image"
    CALL = "call"
    RESULT = "result"
    PART = "part"
    """Thinking or an opaque part, which a file can only keep or drop."""


class Piece(NamedTuple):
    kind: PieceKind
    id: str = ""
    name: str = ""
    """A call's tool, or what sort of part it is."""
    text: str = ""
    """A text, or a call's arguments."""


WITHOUT_ID = Piece(PieceKind.PART, "0", "without-id")
"""In a turn, it has the item sent without the ID that the provider gave it."""
WITHOUT_EXTRA_FIELDS = Piece(PieceKind.PART, "0", "without-extra-fields")
BLANK_THINKING = Piece(PieceKind.PART, "0", "blank-thinking")
DIRECTIVES = {
    WITHOUT_ID: "This item is sent without the provider's ID for it.",
    WITHOUT_EXTRA_FIELDS: "This message is sent with only what the file shows of it.",
    BLANK_THINKING: "This reply is sent with blank thinking, for a provider that requires some.",
}
"""The pieces that say how a turn is sent, each with its explanation."""


def unplaced_mark(source: int) -> Piece:
    """In a turn, it says that the turn holds what the edit of that item removed."""
    return Piece(PieceKind.PART, str(source), UNPLACED)


def is_unplaced_mark(piece: Piece) -> bool:
    return piece.kind is PieceKind.PART and piece.name == UNPLACED


class Spelling(NamedTuple):
    role: Role
    pieces: tuple[Piece, ...]


def spell(segment: Segment) -> Spelling:
    return Spelling(segment.role, tuple(map(spell_part, segment.parts)))


def spell_part(part: Part) -> Piece:
    match part:
        case Text():
            return Piece(PieceKind.TEXT, text=spell_text(part.text))
        case Image():
            return Piece(PieceKind.IMAGE, part.id)
        case Call():
            names = spell_name(part.id), spell_name(part.name)
            return Piece(PieceKind.CALL, *names, spell_text(part.arguments))
        case Result():
            return Piece(PieceKind.RESULT, spell_name(part.call_id))
        case Thinking():
            return Piece(PieceKind.PART, _hash(part.signature, part.text)[:8], THINKING)
        case Opaque():
            return Piece(PieceKind.PART, _hash(part.kind, part.content)[:8], spell_name(part.kind))


def spell_text(text: str) -> str:
    return trimmed(with_lf(_encodable(text)))


def trimmed(text: str) -> str:
    """Keeps the first line's indentation, which means something in code."""
    return text[blank_lines_before(text) :].rstrip()


def blank_lines_before(text: str, start: int = 0) -> int:
    """The offset after any blank lines."""
    found = _BLANK_LINES.match(text, start)
    return found.end() if found else start


def spell_name(name: str) -> str:
    """An ID or a tool's name as one word without brackets."""
    return quote(name, _PLAIN_IN_A_NAME, errors="surrogatepass") or _EMPTY_NAME


def read_name(word: str) -> str:
    return "" if word == _EMPTY_NAME else unquote(word)


def respell(original: str, edited: str) -> str:
    """An edited spelling of `original`, in which the untouched lines have their own bytes again."""
    spelled = spell_text(original)
    if edited == spelled or original == spelled:
        return original if edited == spelled else edited
    start = blank_lines_before(original)
    old, new = spelled.split("\n"), edited.split("\n")
    own_lines = split_lines(original[start:])
    own_lines[len(old) - 1 :] = ["".join(own_lines[len(old) - 1 :])]
    lines = [line + "\n" for line in new[:-1]] + new[-1:]
    for old_index, index in pairs_around(changes(old, new), len(old)):
        if (old_index == len(old) - 1) == (index == len(new) - 1):
            lines[index] = own_lines[old_index]
    return (original[:start] if old[0] == new[0] else "") + "".join(lines)


def _hash(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode("utf-8", "surrogatepass")).hexdigest()


def _encodable(text: str) -> str:
    """UTF-8 cannot hold half a surrogate pair, so it is written as JSON would write it."""
    is_whole = first_undecodable(text) is None
    return text if is_whole else text.encode("utf-8", "backslashreplace").decode()
