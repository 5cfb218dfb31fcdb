"""Says what an old version held in the terms of the current generation and revision."""

import re
from collections.abc import Iterator

from ctxls.formats.structured import edits
from ctxls.formats.structured.blocks import UnitBlock
from ctxls.formats.structured.document import StructuredDocument
from ctxls.formats.structured.matching import Matching
from ctxls.formats.structured.units import note

_GENERATION = re.compile(r'"generation"\s*:\s*"([^"]+)"')


def restore(old: StructuredDocument, current: StructuredDocument) -> StructuredDocument:
    """Gives `old` as it is if `current` is unreadable, and so names no generation to move to."""
    if not current.is_readable:
        return old
    return edits.with_units(current, _old_units(old, current, _pairs(old, current)))


def bring_forward(old: StructuredDocument, current: StructuredDocument) -> StructuredDocument:
    """As `restore`, but keeps the units that follow the last one that `old` still holds."""
    if not current.is_readable:
        return old
    pairs = _pairs(old, current)
    newer = current.units[max(pairs.values(), default=-1) + 1 :]
    return edits.with_units(current, [*_old_units(old, current, pairs), *newer])


def names_another_generation(broken: StructuredDocument, published: StructuredDocument) -> bool:
    named = _GENERATION.search(broken.frame.text)
    return named is not None and named[1] != published.frame.generation


def as_notes(unit: UnitBlock, document: StructuredDocument, ids: Iterator[str]) -> list[UnitBlock]:
    """A note for each message with a text: all that can come back of a unit that the host lost."""
    texts = [edits.note_text(message.plain()) for message in unit.messages()]
    kept = texts if len(texts) == 1 else filter(None, texts)
    return [edits.new_block(document, note(next(ids), text)) for text in kept]


def _pairs(old: StructuredDocument, current: StructuredDocument) -> dict[int, int]:
    matching = Matching(old.units, current.units)
    if old.frame.generation == current.frame.generation:
        matching.add(
            (position, at)
            for position, unit in enumerate(old.units)
            if (at := current.positions.get(unit.id)) is not None
            and current.units[at].shape == unit.shape
        )
    else:
        matching.pair_equal_content()
        matching.pair_tool_calls()
        matching.pair_reworded(new_has_all=True)
    return matching.pairs


def _old_units(
    old: StructuredDocument, current: StructuredDocument, pairs: dict[int, int]
) -> Iterator[UnitBlock]:
    note_ids = edits.free_note_ids(current.positions, "restored")
    for position, unit in enumerate(old.units):
        if position not in pairs:
            yield from as_notes(unit, current, note_ids)
        elif (native := current.units[pairs[position]]).content == unit.content:
            yield native
        else:
            yield edits.with_texts(native, [slot.text for slot in unit.slots()])
