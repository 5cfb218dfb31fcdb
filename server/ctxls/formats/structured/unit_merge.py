"""Applies to the units of theirs what mine changed in those of base. All three must be readable.

Mine has the generation of base, so IDs pair those two. `unit_pairs` says how base and theirs pair.
"""

from collections import ChainMap

from ctxls.core.arrangement import Arrangement, find_moves
from ctxls.core.facts import Facts
from ctxls.core.format import Merge, Side
from ctxls.core.inert import excerpt
from ctxls.core.line_merge import merge_lines
from ctxls.core.lines import LINE_END
from ctxls.core.spans import apply_edits
from ctxls.formats.structured import edits
from ctxls.formats.structured.blocks import UnitBlock
from ctxls.formats.structured.document import StructuredDocument
from ctxls.formats.structured.old_units import as_note, saying, words_of
from ctxls.formats.structured.unit_pairs import pair_units
from ctxls.formats.structured.units import NOTE_ID, NOTE_SHAPE

_CHANGED_BY_BOTH = "was changed on both sides"
_UNSURE = "may be gone: the file has changed too much to tell which unit it is"


class UnitMerge:
    def __init__(
        self,
        base: StructuredDocument,
        mine: StructuredDocument,
        theirs: StructuredDocument,
        facts: Facts,
        prefer: Side,
    ) -> None:
        self._base, self._mine, self._theirs, self._prefer = base, mine, theirs, prefer
        self._shares_ids = base.frame.generation == theirs.frame.generation
        self._pairing = pair_units(base, mine, theirs, facts)
        self._note_ids = edits.free_note_ids(ChainMap(mine.positions, theirs.positions))
        self._conflicts: list[str] = []

    def result(self) -> Merge[StructuredDocument]:
        pairing, order = self._pairing, Arrangement(self._theirs.units)
        for was, now in pairing.deleted:
            if self._deletes(was, self._theirs.units[now]):
                order.drop(now)
        moved = self._moved()
        for unit, at_base, at_theirs in zip(
            self._mine.units, pairing.in_base, pairing.in_theirs, strict=True
        ):
            old = None if at_base is None else self._base.units[at_base]
            if at_theirs is None:
                order.add(self._without_partner(old, unit))
                continue
            merged, is_moved = self._theirs.units[at_theirs], at_theirs in moved
            if old is None and (unit.is_note or not self._shares_ids):
                merged = self._added_by_both(unit, merged)
            elif old and at_base in pairing.unsure and (is_moved or old.content != unit.content):
                if not self._mine_wins(unit, _UNSURE):
                    is_moved = False
                elif merged.content in (old.content, unit.content):
                    merged = self._merge_unit(old, unit, merged)
                else:
                    order.add([as_note(unit, self._theirs, self._note_ids)])
                    continue
            elif (old or merged).fingerprint != unit.fingerprint:
                merged = self._merge_unit(old or merged, unit, merged)
            if is_moved:
                order.drop(at_theirs)
                order.add([merged])
            else:
                order.keep(at_theirs, merged)
        return Merge(edits.with_units(self._theirs, order.items()), tuple(self._conflicts))

    def _deletes(self, position: int, theirs: UnitBlock) -> bool:
        old = self._base.units[position]
        is_same = words_of(old) == words_of(theirs)
        if position in self._pairing.unsure:
            return self._mine_wins(old, _UNSURE) and is_same
        return is_same or self._mine_wins(old, "was deleted here, but changed on disk")

    def _moved(self) -> set[int]:
        """The positions in theirs of the units that have to move to give mine's order."""
        moved, is_contested = find_moves(self._pairing.in_base, self._pairing.in_theirs)
        if is_contested:
            self._conflicts.append("the order of the units was changed on both sides")
        return set() if is_contested and self._prefer is Side.THEIRS else moved

    def _added_by_both(self, mine: UnitBlock, theirs: UnitBlock) -> UnitBlock:
        if words_of(mine) != words_of(theirs) and self._mine_wins(mine, _CHANGED_BY_BOTH):
            return saying(theirs, mine, self._theirs, self._note_ids)
        return theirs

    def _merge_unit(self, old: UnitBlock, mine: UnitBlock, theirs: UnitBlock) -> UnitBlock:
        if self._shares_ids:
            fits = mine.structure == theirs.structure
        else:
            fits = mine.shape == theirs.shape and mine.message_ids == old.message_ids
        if fits:
            return self._merge_texts(old, mine, theirs)
        if old.structure == mine.structure and NOTE_SHAPE in (old.shape, theirs.shape):
            # The unit was deleted and brought back as a note, or the host has undone that.
            is_clean = words_of(theirs) in (words_of(old), words_of(mine))
            wins = is_clean or self._mine_wins(mine, _CHANGED_BY_BOTH)
            return saying(theirs, mine, self._theirs, self._note_ids) if wins else theirs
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
            self._mine_wins(mine, _CHANGED_BY_BOTH)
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
            return [as_note(mine, self._theirs, self._note_ids)]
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
