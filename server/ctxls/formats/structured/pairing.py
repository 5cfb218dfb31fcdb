"""Which unit of base, and which of theirs, each unit of mine is."""

from typing import NamedTuple

from ctxls.core.alignment import common_prefix
from ctxls.formats.structured.document import StructuredDocument
from ctxls.formats.structured.matching import Matching, resembles

_Positions = list[int | None]


class Pairing(NamedTuple):
    in_base: _Positions
    """For each unit of mine, its position in base."""
    in_theirs: _Positions
    deleted: list[tuple[int, int]]
    """The positions, in base and in theirs, of the units that only mine has dropped."""


def pair_units(
    base: StructuredDocument, mine: StructuredDocument, theirs: StructuredDocument
) -> Pairing:
    in_base = _by_id(mine, base)
    dropped = sorted(set(range(len(base.units))).difference(in_base))
    if base.frame.generation == theirs.frame.generation:
        in_theirs = _within_generation(base, mine, theirs, in_base)
        left = [(at, theirs.positions.get(base.ids[at])) for at in dropped]
    elif _starts_with_mine(base, mine, theirs, in_base):
        in_theirs, left = list(range(len(mine.units))), []
    else:
        in_theirs, pairs = _by_content(base, mine, theirs, in_base)
        left = [(at, pairs.get(at)) for at in dropped]
    taken = set(in_theirs) if left else set()
    deleted = [(old, new) for old, new in left if new is not None and new not in taken]
    return Pairing(in_base, in_theirs, deleted)


def _by_id(mine: StructuredDocument, other: StructuredDocument) -> _Positions:
    """A unit that repeats an ID has no partner, so that it is carried along as an addition."""
    found = list(map(other.positions.get, mine.ids))
    if len(mine.positions) == len(found):
        return found
    return [at if mine.positions[mine.ids[own]] == own else None for own, at in enumerate(found)]


def _within_generation(
    base: StructuredDocument,
    mine: StructuredDocument,
    theirs: StructuredDocument,
    in_base: _Positions,
) -> _Positions:
    """Each side names its new notes by itself, so those are the same only if they say the same."""
    in_theirs = _by_id(mine, theirs)
    new_notes = [own for own, at in enumerate(in_base) if at is None and mine.units[own].is_note]
    if new_notes:
        their_notes = [
            at
            for at, unit in enumerate(theirs.units)
            if unit.is_note and unit.id not in base.positions
        ]
        matching = Matching((), [theirs.units[at] for at in their_notes])
        found = matching.claim(
            (own, mine.units[own]) for own in new_notes if _is_faultless(mine, own)
        )
        for own in new_notes:
            in_theirs[own] = their_notes[found[own]] if own in found else None
    return in_theirs


def _is_faultless(mine: StructuredDocument, position: int) -> bool:
    unit = mine.units[position]
    return mine.positions[unit.id] == position and not unit.form_faults


def _starts_with_mine(
    base: StructuredDocument,
    mine: StructuredDocument,
    theirs: StructuredDocument,
    in_base: _Positions,
) -> bool:
    """Whether theirs is mine, accepted. No alignment could tell that among look-alike units."""
    old, own, new = ([unit.content for unit in side.units] for side in (base, mine, theirs))
    length = len(own)
    if own != new[:length] or common_prefix(old, new) > length:
        return False
    added = [position for position, at in enumerate(in_base) if at is None]
    if not all(mine.units[at].is_note and _is_faultless(mine, at) for at in added):
        return False
    last_kept = max([at for at in in_base if at is not None], default=-1)
    return not any(
        resembles(dropped, following)
        for following in theirs.units[length : length + 1]
        for dropped in base.units[last_kept + 1 :]
    )


def _by_content(
    base: StructuredDocument,
    mine: StructuredDocument,
    theirs: StructuredDocument,
    in_base: _Positions,
) -> tuple[_Positions, dict[int, int]]:
    """The positions in theirs of mine's units, and of those of base."""
    matching = Matching(base.units, theirs.units)
    matching.pair_equal_content()
    placed = list(enumerate(zip(mine.units, in_base, strict=True)))
    unpaired = [
        (at, unit) for _, (unit, at) in placed if at is not None and at not in matching.pairs
    ]
    matching.pairs.update(matching.claim(unpaired))
    added = matching.claim(
        (position, unit)
        for position, (unit, at) in placed
        if at is None and _is_faultless(mine, position)
    )
    matching.pair_tool_calls()
    matching.pair_reworded()
    pairs = matching.pairs
    return [added.get(own) if at is None else pairs.get(at) for own, (_, at) in placed], pairs
