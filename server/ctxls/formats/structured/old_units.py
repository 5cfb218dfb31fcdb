"""Says what an old version held in the terms of the current generation and revision."""

from collections.abc import Iterator, Sequence

from ctxls.core.succession import after_last
from ctxls.formats.structured import edits
from ctxls.formats.structured.blocks import UnitBlock
from ctxls.formats.structured.document import StructuredDocument
from ctxls.formats.structured.matcher import Matching
from ctxls.formats.structured.units import note

RESTORED_ID = "new:restored"


def compose(
    current: StructuredDocument, pairs: Sequence[tuple[UnitBlock | None, UnitBlock | None]]
) -> StructuredDocument:
    note_ids, units = edits.free_note_ids(current.positions, RESTORED_ID), []
    for old, new in pairs:
        if new:
            units.append(saying(new, old, current, note_ids) if old else new)
        elif old:
            units.append(as_note(old, current, note_ids))
    return edits.with_units(current, units)


def bring_forward(old: StructuredDocument, current: StructuredDocument) -> StructuredDocument:
    """For a text of a stale generation, with no record to go by. Newer units are kept."""
    if not current.is_readable:
        return old
    matching = Matching(old.units, current.units)
    matching.pair_all(new_has_all=True)
    partners = {was: current.units[now] for was, now in matching.pairs.items()}
    newer = current.units[after_last(matching.pairs, len(current.units)).start :]
    kept = [(unit, partners.get(position)) for position, unit in enumerate(old.units)]
    return compose(current, [*kept, *((None, unit) for unit in newer)])


def words_of(unit: UnitBlock) -> str:
    return "\n\n".join(slot.text for slot in unit.slots() if slot.text)


def as_note(unit: UnitBlock, document: StructuredDocument, ids: Iterator[str]) -> UnitBlock:
    """A note with the unit's words, since a unit that the host no longer has cannot be restored."""
    return edits.new_block(document, note(next(ids), words_of(unit)))


def saying(
    unit: UnitBlock, wanted: UnitBlock, document: StructuredDocument, ids: Iterator[str]
) -> UnitBlock:
    """`unit` of `document`, with the texts of `wanted`; or a note, if they do not fit its slots."""
    if unit.content == wanted.content:
        return unit
    if unit.shape == wanted.shape:
        return edits.with_texts(unit, [slot.text for slot in wanted.slots()])
    if words_of(unit) == words_of(wanted):
        return unit
    if len(unit.slots()) == 1:
        return edits.with_texts(unit, [words_of(wanted)])
    return as_note(wanted, document, ids)
