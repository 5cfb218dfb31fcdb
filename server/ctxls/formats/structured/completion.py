"""Completions: a new note between units, and the published values of a unit's fixed keys."""

import re
from collections.abc import Iterator

from ctxls.core.facts import Facts
from ctxls.core.format import Completion
from ctxls.core.spans import Edit
from ctxls.formats.json_text.decoder import GAP, WHITESPACE, decode_rest
from ctxls.formats.json_text.writer import quote
from ctxls.formats.structured import edits, units
from ctxls.formats.structured.baseline import of_generation
from ctxls.formats.structured.blocks import UnitBlock, skip_separator
from ctxls.formats.structured.document import StructuredDocument

_LOOK_AROUND = 200
_VALUE_SO_FAR = re.compile(rf'"(kind|id|role|slot|toolName)"{GAP}:[ \t]*+("?[\w:-]*+)\Z')
_REST_OF_VALUE = re.compile(r'[\w:-]*+"?')
_NOTE_SO_FAR = re.compile(r'\{?"?[a-z]{0,4}\Z')
_REST_OF_NOTE = re.compile(r'"?\}?')


def complete(document: StructuredDocument, offset: int, facts: Facts) -> list[Completion]:
    before = document.slice(max(offset - _LOOK_AROUND, 0), offset)
    after = document.slice(offset, min(offset + _LOOK_AROUND, document.length))
    block = document.blocks[document.index_at(max(offset - 1, 0))]
    if isinstance(block, UnitBlock) and (typed := _VALUE_SO_FAR.search(before)):
        start, end = offset - len(typed[2]), offset + _matched(_REST_OF_VALUE, after)
        return [
            Completion(quote(value), detail, Edit(start, end, quote(value)))
            for value, detail in dict(_values(typed[1], block, document, facts)).items()
        ]
    typed = _NOTE_SO_FAR.search(before)
    start = offset - (len(typed[0]) if typed else 0)
    end = offset + (_matched(_REST_OF_NOTE, after) if start < offset else 0)
    return list(_note(document, start, end))


def _values(
    key: str, unit: UnitBlock, document: StructuredDocument, facts: Facts
) -> Iterator[tuple[str, str]]:
    if key == "kind":
        yield from (("note", "New text of your own"), ("source", "A unit that the host published"))
        return
    published = of_generation(facts.accepted, document)
    if published and unit.id in published.positions:
        original = published.units[published.positions[unit.id]]
        for message in original.messages():
            values: dict[str, list[str | None]] = {
                "id": [unit.id, message.id],
                "role": [message.role],
                "slot": [slot.name for slot in message.slots],
                "toolName": [message.tool],
            }
            yield from ((value, "As published") for value in values[key] if value)
    elif key == "id" and unit.entry.role == "note":
        yield next(edits.free_note_ids(document.positions)), "A free ID for a note"
    elif key == "role":
        yield from ((role, "It must be the published one") for role in units.ROLES)


def _note(document: StructuredDocument, start: int, end: int) -> Iterator[Completion]:
    """Offers a note in place of `start:end`, if that lies between units."""
    if not document.frame.opens_units or start < document.head.length:
        return
    index = max(document.index_at(start - 1), 1)
    before = document.slice(document.starts[index], start)
    preceding = before[skip_separator(before, 0) :].rstrip(WHITESPACE).removesuffix(",")
    if preceding and (index > len(document.units) or decode_rest(preceding, 0) is None):
        return
    last = before.rstrip(WHITESPACE)[-1:] or ("[" if index == 1 else "}")
    following = document.slice(end, min(end + _LOOK_AROUND, document.length)).lstrip(WHITESPACE)
    body = edits.unit_body(document, units.note(next(edits.free_note_ids(document.positions)), ""))
    text = ("" if last in "[," else edits.separator(document)) + body
    if not following.startswith((",", "]")):
        text += ","
    detail = "New text, which the model reads as the user's"
    yield Completion("note", detail, Edit(start, end, text), cursor=text.rindex('""') + 1)


def _matched(pattern: re.Pattern[str], text: str) -> int:
    found = pattern.match(text)
    return found.end() if found else 0
