"""Finds which items of two sequences are the same, in time close to linear.

Items that occur once on each side anchor the alignment (patience diff). A stretch with no such
item gets Myers's shortest edit script if few edits do; else equal items pair up in order.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

_MOST_MYERS_STEPS_PER_ITEM = 20
_MOST_MYERS_EDITS = 400
_DEEPEST_ANCHORING = 12

Items = Sequence[Hashable]
_Pairs = list[tuple[int, int]]


class Change(NamedTuple):
    """`old[old_start:old_end]` became `new[new_start:new_end]`."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int

    def shifted(self, old: int, new: int) -> "Change":
        return Change(
            self.old_start + old, self.old_end + old, self.new_start + new, self.new_end + new
        )


def common_prefix(old: Sequence[object], new: Sequence[object]) -> int:
    """Halves the range instead of looping over items, to compare at the speed of C."""
    low, high = 0, min(len(old), len(new))
    while low < high:
        middle = (low + high + 1) // 2
        if old[low:middle] == new[low:middle]:
            low = middle
        else:
            high = middle - 1
    return low


def differing_middle(old: Items, new: Items) -> Change:
    start = common_prefix(old, new)
    suffix = common_prefix(old[start:][::-1], new[start:][::-1])
    return Change(start, len(old) - suffix, start, len(new) - suffix)


def changes(old: Items, new: Items, depth: int = 0) -> list[Change]:
    """The stretches that differ, in order. Both sequences must be of one type."""
    middle = differing_middle(old, new)
    old, new = old[middle.old_start : middle.old_end], new[middle.new_start : middle.new_end]
    if not old or not new:
        return [middle] if old or new else []
    anchors = _unique_pairs(old, new) if depth < _DEEPEST_ANCHORING else []
    gaps = changes_around(anchors or _repeated_pairs(old, new), len(old), len(new))
    if anchors:
        gaps = [
            inner.shifted(gap.old_start, gap.new_start)
            for gap in gaps
            for inner in changes(
                old[gap.old_start : gap.old_end], new[gap.new_start : gap.new_end], depth + 1
            )
        ]
    return [gap.shifted(middle.old_start, middle.new_start) for gap in gaps]


def pairs_around(differences: Sequence[Change], old_length: int) -> Iterator[tuple[int, int]]:
    """The indexes, old and new, of the items that `differences` left alone."""
    old = new = 0
    for change in differences:
        yield from zip(range(old, change.old_start), range(new, change.new_start), strict=True)
        old, new = change.old_end, change.new_end
    yield from zip(range(old, old_length), range(new, new + old_length - old), strict=True)


def changes_around(pairs: _Pairs, old_length: int, new_length: int) -> list[Change]:
    gaps = []
    old = new = 0
    for next_old, next_new in [*pairs, (old_length, new_length)]:
        if next_old > old or next_new > new:
            gaps.append(Change(old, next_old, new, next_new))
        old, new = next_old + 1, next_new + 1
    return gaps


def longest_ordered(pairs: _Pairs) -> _Pairs:
    """The most pairs, out of some that rise on the left, that also rise on the right."""
    tails: list[int] = []
    tail_indexes: list[int] = []
    previous = []
    for index, (_, right) in enumerate(pairs):
        length = bisect_left(tails, right)
        previous.append(tail_indexes[length - 1] if length else -1)
        tails[length : length + 1] = [right]
        tail_indexes[length : length + 1] = [index]
    chain = []
    index = tail_indexes[-1] if pairs else -1
    while index >= 0:
        chain.append(pairs[index])
        index = previous[index]
    return chain[::-1]


def _unique_pairs(old: Items, new: Items) -> _Pairs:
    old_counts, new_counts = Counter(old), Counter(new)
    places = {item: index for index, item in enumerate(new) if new_counts[item] == 1}
    return longest_ordered(
        [
            (i, places[item])
            for i, item in enumerate(old)
            if item in places and old_counts[item] == 1
        ]
    )


def _repeated_pairs(old: Items, new: Items) -> _Pairs:
    if set(old).isdisjoint(new):
        return []
    return _myers_pairs(old, new) or _pairs_by_occurrence(old, new)


def _pairs_by_occurrence(old: Items, new: Items) -> _Pairs:
    places: defaultdict[Hashable, list[int]] = defaultdict(list)
    for index in reversed(range(len(new))):
        places[new[index]].append(index)
    return longest_ordered([(i, places[item].pop()) for i, item in enumerate(old) if places[item]])


def _myers_pairs(old: Items, new: Items) -> _Pairs:
    """Returns nothing if the search grows too costly."""
    steps_left = _MOST_MYERS_STEPS_PER_ITEM * (len(old) + len(new)) + _MOST_MYERS_EDITS
    # For each diagonal: how far it got, and the runs of equal items on the way, as a linked list.
    reach: dict[int, tuple[int, _Run | None]] = {1: (0, None)}
    for edits in range(_MOST_MYERS_EDITS):
        for diagonal in range(-edits, edits + 1, 2):
            above, left = reach.get(diagonal + 1, (-1, None)), reach.get(diagonal - 1, (-2, None))
            start, run = above if above[0] > left[0] else (left[0] + 1, left[1])
            end = start
            while end < len(old) and end - diagonal < len(new) and old[end] == new[end - diagonal]:
                end += 1
            if end > start:
                run = _Run(start, end, diagonal, run)
            if end >= len(old) and end - diagonal >= len(new):
                return _pairs_of(run)
            reach[diagonal] = (end, run)
            steps_left -= end - start + 1
        if steps_left < 0:
            break
    return []


class _Run(NamedTuple):
    start: int
    end: int
    diagonal: int
    previous: "_Run | None"


def _pairs_of(run: _Run | None) -> _Pairs:
    pairs: _Pairs = []
    while run:
        pairs += [(index, index - run.diagonal) for index in reversed(range(run.start, run.end))]
        run = run.previous
    return pairs[::-1]
