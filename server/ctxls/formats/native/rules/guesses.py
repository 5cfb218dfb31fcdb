"""What a turn becomes on each rung of the ladder. None of this takes away the user's own words."""

import re
from collections.abc import Container, Iterator

from ctxls.conversation.edited_item import QUOTATION_LABEL
from ctxls.conversation.items import Item
from ctxls.conversation.pieces import (
    DIRECTIVES,
    WITHOUT_EXTRA_FIELDS,
    Piece,
    PieceKind,
    Spelling,
    spell_part,
    spell_text,
)
from ctxls.core import pictures
from ctxls.core.encoding import well_formed
from ctxls.core.parts import Call, Image, Opaque, Part, Result, Text, Thinking
from ctxls.core.reminders import ERROR_LABEL, RESULT_LABEL, is_quoted_result, relays_the_user
from ctxls.dialects.dialect import Dialect
from ctxls.dialects.extra_fields import extra_fields
from ctxls.dialects.providers.mends import is_portable_id, with_portable_name, with_valid_arguments

_LEFT_BY_A_FIX = re.compile(r"^\[(?:Tool result:|Tool error:|Called |Thought:|Removed, )", re.M)


def parts_of(item: Item) -> Iterator[tuple[int, Part]]:
    """Each with the index of its piece."""
    found = ((at, item.part_at(at)) for at in range(len(item.spelling.pieces)))
    return ((at, part) for at, part in found if part)


def has_users_words(item: Item) -> bool:
    return any(_is_users_own(part, item) for part in item.segment.parts)


def _is_users_own(part: Part, item: Item) -> bool:
    """An agent may join a result that became text to the prompt after it."""
    if not isinstance(part, Text):
        return False
    return (item.role == "user" and not is_quoted_result(part.text)) or relays_the_user(part.text)


def is_plain(item: Item) -> bool:
    return item.role != "system" and all(isinstance(part, Text) for part in item.segment.parts)


def is_left_by_a_fix(text: str) -> bool:
    return bool(_LEFT_BY_A_FIX.search(text))


def mended_piece(part: Part) -> Piece:
    """As every provider takes it, but for a call's ID."""
    if isinstance(part, Call):
        part = with_valid_arguments(with_portable_name(part))
    if isinstance(part, Image):
        return Piece(PieceKind.IMAGE, pictures.repaired_id(part.id, pictures.ImageRepair.SCALE))
    return _text(part.text) if isinstance(part, Text) else spell_part(part)


def noun_for(part: Part) -> str:
    return spell_part(part).name if isinstance(part, Opaque) else type(part).__name__.lower()


def removal_line(noun: str) -> Piece:
    return _text(f"[Removed, since the provider refused the request: {noun}]")


def with_dropped(item: Item, pieces: Container[int]) -> Spelling:
    lines = {at: removal_line(noun_for(part)) for at, part in parts_of(item) if at in pieces}
    spelled = (lines.get(at, piece) for at, piece in enumerate(item.spelling.pieces))
    return item.spelling._replace(pieces=tuple(spelled))


def as_plain_text(item: Item, dialect: Dialect) -> Spelling:
    """A turn that is plain already stays as it is."""
    parts = item.segment.parts
    texts = list(filter(None, map(spell_text, map(_readable, parts)))) or ["(empty)"]
    if item.role == "system":
        texts.insert(0, QUOTATION_LABEL)
    # The user's texts stay apart, so that each is still found when the agent adds to the message.
    texts = texts if item.role == "user" else ["\n".join(texts)]
    return _spelled(item, list(map(_text, texts)), dialect)


def as_users_words(item: Item, dialect: Dialect) -> Spelling:
    """With a line for all else."""
    if item.role == "assistant":
        return _spelled(item, [removal_line("reply")], dialect)
    parts = item.segment.parts
    own = [mended_piece(part) for part in parts if _is_users_own(part, item)]
    line = _text(f"{RESULT_LABEL}\n{removal_line('output').text}")
    return _spelled(item, [line] * (len(own) < len(parts)) + own, dialect)


def is_guess(item: Item, original: Item, dialect: Dialect) -> bool:
    """Whether a rung made all of the difference, so that none of it is the person's own edit."""
    if item.spelling in (as_plain_text(original, dialect), as_users_words(original, dialect)):
        return True
    pieces = [piece for piece in item.spelling.pieces if piece not in DIRECTIVES]
    own = original.segment.parts
    is_alike = item.role == original.role and len(pieces) == len(own)
    return is_alike and all(map(_is_made_from, pieces, own))


def _is_made_from(piece: Piece, part: Part) -> bool:
    own = spell_part(part)
    if isinstance(part, Call | Result) and is_portable_id(piece.id):
        piece = piece._replace(id=own.id)
    return piece in (own, mended_piece(part), removal_line(noun_for(part)))


def _spelled(item: Item, pieces: list[Piece], dialect: Dialect) -> Spelling:
    if WITHOUT_EXTRA_FIELDS in item.spelling.pieces or extra_fields(item.segment, dialect):
        pieces.append(WITHOUT_EXTRA_FIELDS)
    return Spelling("assistant" if item.role == "assistant" else "user", tuple(pieces))


def _readable(part: Part) -> str:
    match part:
        case Text():
            return well_formed(part.text)
        case Call():
            return f"[Called {well_formed(part.name)} with:]\n{well_formed(part.arguments)}"
        case Result():
            return ERROR_LABEL if part.is_error else RESULT_LABEL
        case Thinking() if part.text.strip():
            return f"[Thought:]\n{well_formed(part.text)}\n[End of the thought.]"
        case Opaque():
            return f"{removal_line(noun_for(part)).text}\n{well_formed(part.text)}"
    return removal_line(noun_for(part)).text


def _text(text: str) -> Piece:
    return Piece(PieceKind.TEXT, text=spell_text(well_formed(text)))
