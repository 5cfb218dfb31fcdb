"""Applies to the units of theirs what mine changed in those of base. All three must be readable.

Mine has the generation of base, so IDs pair those two. They pair base with theirs only within
one generation; across generations `Matching` does.
"""

from collections import ChainMap, defaultdict
from collections.abc import Sequence

from ctxls.core.alignment import longest_ordered
from ctxls.core.format import Merge, Side
from ctxls.core.inert import excerpt
from ctxls.core.line_merge import merge_lines
from ctxls.core.lines import LINE_END
from ctxls.core.spans import apply_edits
from ctxls.formats.structured import edits
from ctxls.formats.structured.blocks import UnitBlock
from ctxls.formats.structured.document import StructuredDocument
from ctxls.formats.structured.pairing import pair_units
from ctxls.formats.structured.restoring import as_notes
from ctxls.formats.structured.units import NOTE_ID


class UnitMerge:
    def __init__(
        self,
        base: StructuredDocument,
        mine: StructuredDocument,
        theirs: StructuredDocument,
        prefer: Side,
    ) -> None:
        self._base, self._mine, self._theirs, self._prefer = base, mine, theirs, prefer
        self._shares_ids = base.frame.generation == theirs.frame.generation
        self._pairing = pair_units(base, mine, theirs)
        self._note_ids = edits.free_note_ids(ChainMap(mine.positions, theirs.positions))
        self._conflicts: list[str] = []

    def result(self) -> Merge[StructuredDocument]:
        pairing = self._pairing
        kept: list[UnitBlock | None] = list(self._theirs.units)
        for was, now in pairing.deleted:
            if self._deletes(self._base.units[was], self._theirs.units[now]):
                kept[now] = None
        moved = self._moved()
        # What mine added or moved goes after the nearest unit before it that keeps its place.
        followers: defaultdict[int, list[UnitBlock]] = defaultdict(list)
        anchor = -1
        for unit, at_base, at_theirs in zip(
            self._mine.units, pairing.in_base, pairing.in_theirs, strict=True
        ):
            old = None if at_base is None else self._base.units[at_base]
            if at_theirs is None:
                followers[anchor] += self._without_partner(old, unit)
                continue
            merged = self._theirs.units[at_theirs]
            is_new_to_both = old is None and (unit.is_note or not self._shares_ids)
            if not is_new_to_both and (old or merged).fingerprint != unit.fingerprint:
                merged = self._merge_unit(old or merged, unit, merged)
            if at_theirs in moved:
                followers[anchor].append(merged)
                kept[at_theirs] = None
            else:
                kept[at_theirs], anchor = merged, at_theirs
        units = edits.with_units(self._theirs, _interleave(kept, followers))
        return Merge(units, tuple(self._conflicts))

    def _deletes(self, old: UnitBlock, theirs: UnitBlock) -> bool:
        return old.content == theirs.content or self._mine_wins(
            old, "was deleted here, but changed on disk"
        )

    def _moved(self) -> set[int]:
        """The positions in theirs of the units that have to move to give mine's order."""
        shared = [
            (at_base, at_theirs)
            for at_base, at_theirs in zip(
                self._pairing.in_base, self._pairing.in_theirs, strict=True
            )
            if at_base is not None and at_theirs is not None
        ]
        in_base_order = sorted(shared)
        if shared == in_base_order:
            return set()
        my_order = [at_theirs for _, at_theirs in shared]
        their_order = sorted(my_order)
        if their_order not in (my_order, [at_theirs for _, at_theirs in in_base_order]):
            self._conflicts.append("the order of the units was changed on both sides")
            if self._prefer is Side.THEIRS:
                return set()
        return set(my_order) - {at for _, at in longest_ordered(list(enumerate(my_order)))}

    def _merge_unit(self, old: UnitBlock, mine: UnitBlock, theirs: UnitBlock) -> UnitBlock:
        if self._shares_ids:
            fits = mine.structure == theirs.structure
        else:
            fits = mine.shape == theirs.shape and mine.message_ids == old.message_ids
        if fits:
            return self._merge_texts(old, mine, theirs)
        if self._shares_ids and old.fingerprint == theirs.fingerprint:
            return self._adopted(mine)
        wins = self._mine_wins(mine, "differs from the one on disk in more than its texts")
        return self._adopted(mine) if wins else theirs

    def _merge_texts(self, old: UnitBlock, mine: UnitBlock, theirs: UnitBlock) -> UnitBlock:
        olds, mines, theirs_now = (
            [slot.text for slot in unit.slots()] for unit in (old, mine, theirs)
        )
        if len(olds) != len(mines):
            olds = theirs_now
        merged = [
            _merge_text(*texts, self._prefer) for texts in zip(olds, mines, theirs_now, strict=True)
        ]
        if not all(is_clean for _, is_clean in merged):
            self._mine_wins(mine, "was changed on both sides")
        return edits.with_texts(theirs, [text for text, _ in merged])

    def _without_partner(self, old: UnitBlock | None, mine: UnitBlock) -> list[UnitBlock]:
        if old and (
            old.fingerprint == mine.fingerprint
            or not self._mine_wins(mine, "was changed here, but is gone on disk")
        ):
            return []
        if mine.is_note:
            return [self._with_free_id(self._adopted(mine))]
        if self._shares_ids:
            return [self._adopted(mine)]
        if old or self._mine_wins(mine, "is not in the host's new generation"):
            return as_notes(mine, self._theirs, self._note_ids)
        return []

    def _with_free_id(self, note: UnitBlock) -> UnitBlock:
        """An ID that is wrong in mine already stays wrong, so that the person is told."""
        is_first = self._mine.units[self._mine.positions[note.id]].fingerprint == note.fingerprint
        if (
            note.id not in self._theirs.positions
            or not is_first
            or not NOTE_ID.fullmatch(note.id or "")
        ):
            return note
        renaming = note.source().replace(("id",), next(self._note_ids))
        return UnitBlock(apply_edits(note.text, [renaming]))

    def _adopted(self, mine: UnitBlock) -> UnitBlock:
        line_end = self._theirs.frame.layout.line_end or "\n"
        return UnitBlock(edits.separator(self._theirs) + LINE_END.sub(line_end, mine.body))

    def _mine_wins(self, unit: UnitBlock, conflict: str) -> bool:
        self._conflicts.append(f"{excerpt(unit.entry.label)} {conflict}")
        return self._prefer is Side.MINE


def _merge_text(base: str, mine: str, theirs: str, prefer: Side) -> tuple[str, bool]:
    if mine in (base, theirs):
        return theirs, True
    return (mine, True) if base == theirs else merge_lines(base, mine, theirs, prefer)


def _interleave(
    kept: Sequence[UnitBlock | None], followers: dict[int, list[UnitBlock]]
) -> list[UnitBlock]:
    units = list(kept)
    for anchor in sorted(followers, reverse=True):
        units[anchor + 1 : anchor + 1] = followers[anchor]
    return [unit for unit in units if unit is not None]
