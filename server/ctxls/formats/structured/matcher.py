"""Finds the same units in two generations, where no ID means what it did.

The evidence, strongest first: equal content in the same order, equal content elsewhere, the same
tool calls, and last the same shape between the same neighbours.
"""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from operator import attrgetter

from ctxls.core.alignment import changes_around, longest_ordered
from ctxls.core.succession import (
    Author,
    Succession,
    after_last,
    pair_after_summary,
    pair_by_content,
)
from ctxls.formats.structured.blocks import UnitBlock
from ctxls.formats.structured.units import NOTE_SHAPE

_WORD = re.compile(r"\w+")
_COMPARED_CHARACTERS = 4000
_MOST_CANDIDATES = 20


def follow(old: Sequence[UnitBlock], new: Sequence[UnitBlock], author: Author) -> Succession:
    """An editor keeps the IDs. Any other author has started a new generation."""
    if author is Author.EDITOR:
        return _by_id(old, new)
    contents = [unit.content for unit in old], [unit.content for unit in new]
    found = pair_after_summary(*contents) if author is Author.HOST else None
    if found is None:
        matching = Matching(old, new)
        matching.pair_all()
        found = Succession(matching.pairs, frozenset(matching.unsure))
    if author is Author.HOST:
        return found._replace(appended=frozenset(range(len(new))) - set(found.pairs.values()))
    return found._replace(appended=frozenset(after_last(found.pairs, len(new))))


def _by_id(old: Sequence[UnitBlock], new: Sequence[UnitBlock]) -> Succession:
    """A unit that repeats an ID has no partner."""
    was, now = (
        dict(zip(map(attrgetter("id"), reversed(units)), reversed(range(len(units))), strict=True))
        for units in (old, new)
    )
    pairs = {at: now[unit_id] for unit_id, at in was.items() if unit_id in now}
    added = (at for unit_id, at in now.items() if unit_id not in was and not new[at].is_note)
    return Succession(pairs, appended=frozenset(added))


class Matching:
    """A one-to-one pairing of positions in `old` with positions in `new`, built up in steps."""

    def __init__(self, old: Sequence[UnitBlock], new: Sequence[UnitBlock]) -> None:
        self._old, self._new = old, new
        self.pairs: dict[int, int] = {}
        self.unsure: set[int] = set()
        self._taken: set[int] = set()

    def add(self, pairs: Iterable[tuple[int, int]]) -> None:
        for old, new in pairs:
            if old not in self.pairs and new not in self._taken:
                self.pairs[old] = new
                self._taken.add(new)

    def pair_all(self, *, new_has_all: bool = False) -> None:
        """`new_has_all`: every old unit but a note should be there, however unlike its text is."""
        old, new = ([unit.content for unit in units] for units in (self._old, self._new))
        in_order = pair_by_content(old, new)
        self.add(in_order.pairs.items())
        self.unsure.update(in_order.unsure)
        if len(self.pairs) == len(old):
            return
        moved, counts = self.claim(self._unpaired()), Counter(old + new)
        self.pairs.update(moved)
        self.unsure.update(at for at in moved if counts[old[at]] > 2)
        self._pair_tool_calls()
        known = set(self.pairs)
        self._pair_reworded(new_has_all)
        # With no sure unit after it, a similar one may as well be new activity.
        last_sure = max((self.pairs[at] for at in known - self.unsure), default=-1)
        self.unsure.update(at for at in self.pairs.keys() - known if self.pairs[at] > last_sure)

    def claim(self, wanted: Iterable[tuple[int, UnitBlock]]) -> dict[int, int]:
        """Takes a free new unit with the content of each one, and gives its position by key."""
        free = self._free_by(range(len(self._new)), lambda unit: unit.content)
        found = {key: free[unit.content].popleft() for key, unit in wanted if free[unit.content]}
        self._taken.update(found.values())
        return found

    def _pair_tool_calls(self) -> None:
        """The shape of an exchange holds its call IDs and arguments, so it is as good as a name."""
        free = self._free_by(range(len(self._new)), lambda unit: unit.shape)
        self.add(
            (at, free[unit.shape].popleft())
            for at, unit in self._unpaired()
            if len(unit.message_ids) > 1 and free[unit.shape]
        )

    def _pair_reworded(self, new_has_all: bool) -> None:
        anchors = longest_ordered(sorted(self.pairs.items()))
        for gap in changes_around(anchors, len(self._old), len(self._new)):
            olds = [at for at in range(gap.old_start, gap.old_end) if at not in self.pairs]
            news = [at for at in range(gap.new_start, gap.new_end) if at not in self._taken]
            # After the last anchor, a unit of the same shape may just as well be new activity.
            is_enclosed = gap.new_end < len(self._new)
            shapes = [self._old[at].shape for at in olds]
            if is_enclosed and shapes == [self._new[at].shape for at in news]:
                self.add(zip(olds, news, strict=True))
            else:
                self._pair_in_gap(olds, news, new_has_all)

    def _pair_in_gap(self, olds: list[int], news: list[int], new_has_all: bool) -> None:
        free = self._free_by(news, lambda unit: unit.shape)
        for at in olds:
            unit = self._old[at]
            queue = free[unit.shape]
            nearest = islice(queue, _MOST_CANDIDATES)
            found = next((new for new in nearest if resembles(unit, self._new[new])), None)
            if found is None and queue and new_has_all and unit.shape != NOTE_SHAPE:
                found = queue[0]
            if found is not None:
                queue.remove(found)
                self.add([(at, found)])

    def _unpaired(self) -> list[tuple[int, UnitBlock]]:
        return [(at, unit) for at, unit in enumerate(self._old) if at not in self.pairs]

    def _free_by(
        self, positions: Iterable[int], key: Callable[[UnitBlock], int]
    ) -> defaultdict[int, deque[int]]:
        free: defaultdict[int, deque[int]] = defaultdict(deque)
        for position in positions:
            if position not in self._taken:
                free[key(self._new[position])].append(position)
        return free


def resembles(old: UnitBlock, new: UnitBlock) -> bool:
    """Whether one could be an edit of the other: the same shape, and mostly the same words."""
    if old.shape != new.shape:
        return False
    if old.content == new.content or len(old.message_ids) > 1:
        return True
    old_words, new_words = _words(old), _words(new)
    return 2 * len(old_words & new_words) > min(len(old_words), len(new_words))


def _words(unit: UnitBlock) -> set[str]:
    text = " ".join(slot.text[:_COMPARED_CHARACTERS] for slot in unit.slots())
    return set(_WORD.findall(text))
