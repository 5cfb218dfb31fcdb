"""Which unit of base, and which of theirs, each unit of mine is."""

from typing import NamedTuple

from ctxls.core.alignment import common_prefix
from ctxls.core.facts import Facts
from ctxls.core.succession import Author, Succession
from ctxls.formats.structured.document import StructuredDocument
from ctxls.formats.structured.matcher import follow, resembles

_Positions = list[int | None]


class Pairing(NamedTuple):
    in_base: _Positions
    """For each unit of mine, its position in base."""
    in_theirs: _Positions
    deleted: list[tuple[int, int]]
    """The positions, in base and in theirs, of the units that only mine has dropped."""
    unsure: frozenset[int] = frozenset()
    """The units of base whose partner in theirs is a guess."""


def pair_units(
    base: StructuredDocument, mine: StructuredDocument, theirs: StructuredDocument, facts: Facts
) -> Pairing:
    in_base = _by_id(mine, base)
    shares_ids = base.frame.generation == theirs.frame.generation
    found = facts.succession(base, theirs)
    if not found and not shares_ids and _starts_with_mine(base, mine, theirs, in_base):
        return Pairing(in_base, list(range(len(mine.units))), [])
    found = found or follow(
        base.units, theirs.units, Author.EDITOR if shares_ids else Author.UNKNOWN
    )
    in_theirs = [None if at is None else found.pairs.get(at) for at in in_base]
    if None in in_base:
        shared = facts.succession(mine, theirs)
        known = shared.sure_pairs if shared else {}
        if shares_ids:
            by_id = enumerate(_by_id(mine, theirs))
            known |= {
                own: at for own, at in by_id if at is not None and not mine.units[own].is_note
            }
        taken = set(found.pairs.values())
        for own, at in known.items():
            if in_base[own] is None and at not in taken:
                in_theirs[own] = at
        _pair_equal_additions(mine, theirs, found, in_base, in_theirs)
    dropped = sorted(found.pairs.keys() - set(in_base))
    return Pairing(in_base, in_theirs, [(at, found.pairs[at]) for at in dropped], found.unsure)


def _pair_equal_additions(
    mine: StructuredDocument,
    theirs: StructuredDocument,
    found: Succession,
    in_base: _Positions,
    in_theirs: _Positions,
) -> None:
    """An earlier save of this draft may have put a new note in its place already."""
    inherited = {*found.pairs.values(), *found.appended, *in_theirs}
    free = [at for at in range(len(theirs.units)) if at not in inherited]
    anchors, previous = sorted(at for at in in_theirs if at is not None), -1
    for own, unit in enumerate(mine.units if free else ()):
        if in_base[own] is None and in_theirs[own] is None and _is_faultless(mine, own):
            end = next((at for at in anchors if at > previous), len(theirs.units))
            here = (at for at in free if previous < at < end and at not in in_theirs)
            in_theirs[own] = next(
                (a for a in here if theirs.units[a].content == unit.content), None
            )
        if (position := in_theirs[own]) is not None:
            previous = position


def _by_id(mine: StructuredDocument, other: StructuredDocument) -> _Positions:
    """A unit that repeats an ID has no partner, so that it is carried along as an addition."""
    found = list(map(other.positions.get, mine.ids))
    if len(mine.positions) == len(found):
        return found
    return [at if mine.positions[mine.ids[own]] == own else None for own, at in enumerate(found)]


def _is_faultless(mine: StructuredDocument, position: int) -> bool:
    unit = mine.units[position]
    return mine.positions[unit.id] == position and not unit.form_faults


def _starts_with_mine(
    base: StructuredDocument,
    mine: StructuredDocument,
    theirs: StructuredDocument,
    in_base: _Positions,
) -> bool:
    """Whether theirs is the host's publication of mine. Alignment cannot tell among twins."""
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
