"""Which turns or units of an old version are which in a new one. Both are called items here.

People repeat themselves, so equal words prove little. A pair that rests on nothing else is
marked as unsure, and a merge asks before it puts a change there.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto
from itertools import groupby
from typing import NamedTuple

from ctxls.core.alignment import changes, common_prefix, pairs_around

_Pairs = list[tuple[int, int]]


class Succession(NamedTuple):
    """Items are given by their positions."""

    pairs: Mapping[int, int]
    """From old to new. An old item that is missing here is gone."""
    unsure: frozenset[int] = frozenset()
    """The old items whose partner is only the best guess."""
    appended: frozenset[int] = frozenset()
    """The new items that the agent added, as opposed to an editor."""

    @property
    def sure_pairs(self) -> dict[int, int]:
        return {old: new for old, new in self.pairs.items() if old not in self.unsure}


class Author(Enum):
    """Who made one version out of another."""

    EDITOR = auto()
    HOST = auto()
    UNKNOWN = auto()
    """Either of them, or both in turn."""


def pair_by_content(old: Sequence[int], new: Sequence[int]) -> Succession:
    """Takes the earliest of equal items, so that a repeat at the end counts as appended."""
    start = common_prefix(old, new)
    pairs = [(position, position) for position in range(start)]
    if start == len(old):
        return Succession(dict(pairs))
    old_rest, new_rest = old[start:], new[start:]
    aligned = list(pairs_around(changes(old_rest, new_rest), len(old_rest)))
    side_by_side = enumerate(zip(old_rest, new_rest, strict=False))
    in_place = [(at, at) for at, (was, now) in side_by_side if was == now]
    pairs += [(start + was, start + now) for was, now in max(in_place, aligned, key=len)]
    pairs = _earliest(pairs, old, new)
    return Succession(dict(pairs), _unanchored(pairs, old, new))


def _earliest(pairs: _Pairs, old: Sequence[int], new: Sequence[int]) -> _Pairs:
    """Moves each run of pairs to the first place where the whole of it fits."""
    moved: _Pairs = []
    for run in _runs(pairs):
        first, length = run[0][0], len(run)
        at = new.index(old[first], moved[-1][1] + 1 if moved else 0)
        while new[at : at + length] != old[first : first + length]:
            at = new.index(old[first], at + 1)
        moved += [(first + step, at + step) for step in range(length)]
    return moved


def _unanchored(pairs: _Pairs, old: Sequence[int], new: Sequence[int]) -> frozenset[int]:
    """A run of neighbours is sure if it holds an item without a twin, or starts both versions."""
    old_counts, new_counts = Counter(old), Counter(new)
    unsure: list[int] = []
    for run in _runs(pairs):
        is_anchored = any(old_counts[old[at]] == new_counts[old[at]] == 1 for at, _ in run)
        if not is_anchored and run[0] != (0, 0):
            unsure += (at for at, _ in run)
    return frozenset(unsure)


def _runs(pairs: Iterable[tuple[int, int]]) -> Iterator[_Pairs]:
    """The stretches of pairs that are neighbours on both sides."""
    for _, run in groupby(enumerate(pairs), lambda n: (n[1][0] - n[0], n[1][1] - n[0])):
        yield [pair for _, pair in run]


def pair_after_summary(old: Sequence[int], new: Sequence[int]) -> Succession | None:
    """None unless `new` is a new first item, then the end of `old`, then perhaps newer items."""
    if not old or not new or new[0] in old:
        return None
    lengths = range(1, min(len(old), len(new) - 1) + 1)
    fits = [n for n in lengths if new[n] == old[-1] and new[1 : n + 1] == old[-n:]]
    if not fits:
        return None
    pairs = {len(old) - fits[-1] + step: 1 + step for step in range(fits[-1])}
    is_sure = len(fits) == 1 and (len(pairs) > 1 or old.count(old[-1]) == 1)
    return Succession(pairs, frozenset(() if is_sure else pairs))


def after_last(pairs: Mapping[int, int], length: int) -> range:
    """The new positions that follow every partner."""
    return range(max(pairs.values(), default=-1) + 1, length)
