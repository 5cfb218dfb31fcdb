"""The checks of each unit, in the host's order, with the fixes that need the whole document."""

from collections.abc import Iterator
from functools import cached_property, partial

from ctxls.core.findings import Fix
from ctxls.core.inert import excerpt
from ctxls.core.spans import Edit
from ctxls.formats.json_text.writer import quote
from ctxls.formats.structured import edits, rules
from ctxls.formats.structured.blocks import UnitBlock
from ctxls.formats.structured.document import StructuredDocument
from ctxls.formats.structured.faults import JsonFault, shown
from ctxls.formats.structured.rules import Reason
from ctxls.formats.structured.units import NOTE_ID

_MENDED_BY_DELETING = (
    Reason.INVALID_STRUCTURE,
    Reason.INVALID_UNIT_ID,
    Reason.UNKNOWN_SOURCE,
    Reason.INCOMPLETE_UNIT,
)


class UnitChecker:
    def __init__(
        self, document: StructuredDocument, published: StructuredDocument | None, trusted: bool
    ) -> None:
        self._document = document
        self._published = published
        self._trusted = trusted and published is not None

    def faults(self) -> Iterator[JsonFault]:
        for position in self._suspects():
            start = self._document.starts[position + 1]
            for fault in self._check(position):
                yield fault.shifted(start).also_fixed_by(partial(self._fixes, position, fault))

    def _suspects(self) -> list[int]:
        """Leaves out, at little cost for each, the units that can have no fault."""
        document, units = self._document, self._document.units
        suspects: set[int] = set()
        if self._published:
            known = self._published.source_structures
            structures = enumerate(document.unit_columns["structure"])
            suspects.update([at for at, structure in structures if structure not in known])
        if not self._trusted:
            suspects.update(document.unit_columns.where("form_faults"))
        if len(set(document.ids)) < len(units):
            suspects.update(filter(self._repeats_an_id, range(len(units))))
        return [position for position in sorted(suspects) if units[position].decodes]

    def _repeats_an_id(self, position: int) -> bool:
        unit_id = self._document.ids[position]
        return unit_id is not None and self._document.positions[unit_id] != position

    def _check(self, position: int) -> Iterator[JsonFault]:
        unit = self._document.units[position]
        if self._has_repeated_ids and self._repeats_an_id(position):
            cause = f"An earlier unit has the ID {shown(unit.id)} too. No two may share one."
            yield JsonFault(Reason.INVALID_UNIT_ID, unit.id_span, cause)
        elif unit.id is None or unit.is_note or not self._published:
            yield from unit.form_faults
        elif self._trusted:
            yield from self._compare(unit, self._published)
        else:
            doubts = {fault.span: fault for fault in self._compare(unit, self._published)}
            for fault in unit.form_faults:
                doubt = doubts.pop(fault.span, None)
                yield fault._replace(fixes=doubt.fixes) if doubt else fault
            yield from (doubt._replace(is_certain=False) for doubt in doubts.values())

    def _compare(self, unit: UnitBlock, published: StructuredDocument) -> tuple[JsonFault, ...]:
        at = published.positions.get(unit.id)
        if at is None or published.units[at].is_note:
            cause = f'The host published no unit {shown(unit.id)}. A new unit needs "kind": "note".'
            faults: tuple[JsonFault, ...] = (JsonFault(Reason.UNKNOWN_SOURCE, unit.id_span, cause),)
        else:
            faults = unit.faults_against(published.units[at])
        original = self._original_id(unit) if faults else unit.id
        if original == unit.id:
            return faults
        cause = f"This unit was published as {shown(original)}, and IDs must not be renumbered."
        return (JsonFault(faults[0].reason, unit.id_span, cause, rule=rules.UNKNOWN_UNIT),)

    @cached_property
    def _has_repeated_ids(self) -> bool:
        return len(set(self._document.ids)) < len(self._document.ids)

    @cached_property
    def _owners(self) -> dict[tuple[str, ...], UnitBlock]:
        return {unit.message_ids: unit for unit in self._published.units} if self._published else {}

    def _original_id(self, unit: UnitBlock) -> str | None:
        """The ID under which these very messages were published."""
        published = self._published
        at = published.positions.get(unit.id) if published else None
        if published and at is not None and published.units[at].message_ids == unit.message_ids:
            return unit.id
        owner = self._owners.get(unit.message_ids)
        return owner.id if owner and owner.shape == unit.shape and not unit.is_note else unit.id

    def _fixes(self, position: int, fault: JsonFault) -> Iterator[Fix]:
        document = self._document
        unit = document.units[position]
        if not unit.is_sound:
            return  # With a repeated key, the ID that counts may not be the one at `id_span`.
        if unit.is_note:
            if unit.id is not None and fault.span == unit.id_span:
                new_id = self._mended_note_ids[position]
                yield Fix(
                    f"Change the ID to {new_id}", (self._renaming(position, new_id),), safe=True
                )
            return
        if fault.span == unit.id_span and self._original_id(unit) != unit.id:
            yield from self._restore_ids()
        elif fault.reason in _MENDED_BY_DELETING and len(document.units) > 1:
            title = f"Delete the whole {excerpt(unit.entry.label)}"
            is_automatic = fault.reason is Reason.INCOMPLETE_UNIT
            yield Fix(title, tuple(edits.delete(document, [position + 1])), automatic=is_automatic)

    @cached_property
    def _mended_note_ids(self) -> dict[int, str]:
        """Chosen together, so that the fixes of several notes can be applied at once."""
        taken = set(self._document.ids)
        offers: dict[str, Iterator[str]] = {}
        mended = {}
        for position, unit in enumerate(self._document.units):
            if not unit.is_note or unit.id is None:
                continue
            if not NOTE_ID.fullmatch(unit.id) or self._repeats_an_id(position):
                free = offers.setdefault(unit.id, edits.free_note_ids(taken, unit.id))
                mended[position] = next(free)
                taken.add(mended[position])
        return mended

    def _restore_ids(self) -> Iterator[Fix]:
        originals = [self._original_id(unit) for unit in self._document.units]
        if len(set(originals)) == len(originals):
            renamings = tuple(
                self._renaming(position, original)
                for position, original in enumerate(originals)
                if original and self._document.ids[position] not in (None, original)
            )
            yield Fix("Restore the published IDs", renamings, safe=True)

    def _renaming(self, position: int, new_id: str) -> Edit:
        span = self._document.units[position].id_span
        return Edit(*span.shifted(self._document.starts[position + 1]), quote(new_id))
