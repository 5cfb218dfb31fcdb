"""Changes to a document, in its own layout. An `index` is that of a block."""

import re
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from itertools import count

from ctxls.core.format import PlainMessage
from ctxls.core.outline import Part
from ctxls.core.spans import Edit, apply_edits
from ctxls.formats.json_text.decoder import value_at
from ctxls.formats.json_text.source import rewrite_string
from ctxls.formats.structured.blocks import UnitBlock
from ctxls.formats.structured.document import StructuredDocument
from ctxls.formats.structured.units import note

_NOT_IN_A_NOTE_ID = re.compile("[^A-Za-z0-9_-]+")


def read_part(document: StructuredDocument, index: int, part: Part) -> str:
    """A string is decoded. Anything else, such as a call's arguments, stays JSON."""
    text = document.blocks[index].text
    value, end = value_at(text, part.span.start)
    return value if isinstance(value, str) else text[part.span.start : end]


def replace_part(document: StructuredDocument, index: int, part: Part, text: str) -> list[Edit]:
    edits = rewrite_string(document.blocks[index].text, part.span.start, text)
    return [edit.shifted(document.starts[index]) for edit in edits]


def delete(document: StructuredDocument, indexes: Collection[int]) -> list[Edit]:
    going = {index for index in indexes if 1 <= index <= len(document.units)}
    edits = [Edit(*document.span_of(index), "") for index in sorted(going)]
    new_first = next(index for index in count(1) if index not in going)
    if 1 < new_first <= len(document.units):
        # The unit that becomes the first takes the place of the old first one, without a comma.
        edits[: new_first - 1] = [
            Edit(_body_start(document, 1), _body_start(document, new_first), "")
        ]
    return edits


def move(document: StructuredDocument, index: int, before: int | None) -> list[Edit]:
    target = _target(document, before)
    if not 1 <= index <= len(document.units) or target in (index, index + 1):
        return []
    body = document.units[index - 1].body
    return sorted([*delete(document, [index]), insert_body(document, target, body)])


def insert(document: StructuredDocument, before: int | None, message: PlainMessage) -> list[Edit]:
    note_id = next(free_note_ids(document.positions))
    return [insert_unit(document, before, note(note_id, note_text(message)))]


def exchange(document: StructuredDocument, index: int) -> Sequence[int]:
    """A tool exchange is one unit."""
    return (index,)


def insert_unit(document: StructuredDocument, before: int | None, unit: object) -> Edit:
    return insert_body(document, before, unit_body(document, unit))


def insert_body(document: StructuredDocument, before: int | None, body: str) -> Edit:
    target = _target(document, before)
    if target <= len(document.units):
        start = _body_start(document, target)
        return Edit(start, start, body + separator(document))
    end = document.starts[target]
    if document.units:
        return Edit(end, end, separator(document) + body)
    layout = document.frame.layout
    closing = layout.new_line(layout.indent) if document.tail.text.startswith("]") else ""
    return Edit(end, end, separator(document, first=True) + body + closing)


def separator(document: StructuredDocument, *, first: bool = False) -> str:
    layout = document.frame.layout
    return (layout.new_line if first else layout.separator)(layout.indent * 2)


def unit_body(document: StructuredDocument, unit: object) -> str:
    layout = document.frame.layout
    return layout.write(unit, layout.indent * 2)


def new_block(document: StructuredDocument, unit: object) -> UnitBlock:
    return UnitBlock(separator(document) + unit_body(document, unit))


def with_units(document: StructuredDocument, units: Iterable[UnitBlock]) -> StructuredDocument:
    """The document's frame around other units, all of which must decode."""
    placed = [
        unit
        if unit.has_comma == bool(position)
        else UnitBlock(separator(document, first=not position) + unit.body)
        for position, unit in enumerate(units)
    ]
    return StructuredDocument(document.head, placed, document.tail, document)


def with_texts(unit: UnitBlock, texts: Sequence[str]) -> UnitBlock:
    """The unit with these texts in its slots."""
    edits = [
        edit
        for part, text in zip(unit.entry.parts, texts, strict=True)
        for edit in rewrite_string(unit.text, part.span.start, text)
    ]
    return UnitBlock(apply_edits(unit.text, edits)) if edits else unit


def note_text(message: PlainMessage) -> str:
    return "\n\n".join(filter(None, message.texts))


def free_note_ids(taken: Container[str | None], wish: str = "note") -> Iterator[str]:
    """Valid IDs that are as close to `wish` as they can be."""
    stem = "new:" + (_NOT_IN_A_NOTE_ID.sub("-", wish.removeprefix("new:")).strip("-") or "note")
    candidates = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return (candidate for candidate in candidates if candidate not in taken)


def _target(document: StructuredDocument, before: int | None) -> int:
    end = len(document.units) + 1
    return end if before is None else min(max(before, 1), end)


def _body_start(document: StructuredDocument, index: int) -> int:
    return document.starts[index] + document.units[index - 1].start
