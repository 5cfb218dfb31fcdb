"""Tells which item each changed turn of the file is.

A turn's number is only a label. It is good evidence, until the file turns out to be renumbered.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from ctxls.conversation.items import Item
from ctxls.conversation.pieces import PieceKind, Spelling
from ctxls.core.alignment import changes, pairs_around


class LabelledTurn(NamedTuple):
    number: str | None
    spelling: Spelling


class DeletedItems:
    """The agent's items that the view leaves out. A turn that comes back is one of them."""

    def __init__(self, items: Iterable[Item]) -> None:
        self._items = list(items)

    @cached_property
    def _index(self) -> dict[Hashable, list[Item]]:
        index = defaultdict(list)
        for item in self._items:
            for key in _keys_of_return(LabelledTurn(str(item.id), item.spelling)):
                index[key].append(item)
        return index

    def find(self, key: Hashable, taken: set[Item]) -> Item | None:
        return next((item for item in self._index.get(key, ()) if item not in taken), None)


def match_turns(
    old: Sequence[LabelledTurn],
    items: Sequence[Item],
    new: Sequence[LabelledTurn],
    deleted: DeletedItems,
    *,
    is_renumbered: bool,
) -> list[Item | None]:
    """`old` are the turns that stood for `items`. None for a new turn, which is a note."""
    pairs = _Pairs(old, new)
    if not is_renumbered:
        pairs.by_key(lambda turn: turn)
        pairs.by_key(lambda turn: (turn.number, turn.spelling.role))
    pairs.in_order(lambda turn: turn.spelling)
    pairs.by_key(lambda turn: turn.spelling)
    matches: list[Item | None] = [None] * len(new)
    taken: set[Item] = set()
    for index in pairs.unpaired():
        if item := deleted.find(new[index], taken):
            matches[index] = item
            taken.add(item)
    pairs.settled.update(index for index, item in enumerate(matches) if item)
    pairs.by_key(_wire_ids)
    if not is_renumbered:
        pairs.by_key(lambda turn: (turn.number, turn.spelling.role == "system"))
    for index in pairs.unpaired():
        found = (deleted.find(key, taken) for key in _keys_of_return(new[index]))
        if item := next(filter(None, found), None):
            matches[index] = item
            taken.add(item)
            pairs.settled.add(index)
    if is_renumbered:
        pairs.by_place()
    for index, source in pairs.sources.items():
        matches[index] = items[source]
    return matches


def _wire_ids(turn: LabelledTurn) -> Hashable:
    """The first ID that belongs to this turn alone. An image may stand in many."""
    named = (PieceKind.RESULT, PieceKind.CALL)
    return next(((p.kind, p.id) for p in turn.spelling.pieces if p.kind in named), None)


def _keys_of_return(turn: LabelledTurn) -> list[Hashable]:
    return [key for key in (turn, turn.spelling, _wire_ids(turn)) if key]


def looks_renumbered(old: Sequence[LabelledTurn], new: Sequence[LabelledTurn]) -> bool:
    """Whether a turn that has no twin has taken another turn's number."""
    counts = Counter(turn.spelling for turn in old)
    numbers = {turn.spelling: turn.number for turn in old if counts[turn.spelling] == 1}
    intact, old_numbers = set(new), {turn.number for turn in old}
    changed = [
        turn.number
        for turn in new
        if turn.spelling in numbers
        and LabelledTurn(numbers[turn.spelling], turn.spelling) not in intact
    ]
    # Under the same row of labels, one such turn was more likely edited into another's words.
    has_same_labels = [turn.number for turn in old] == [turn.number for turn in new]
    return len(changed) > 1 or not (has_same_labels or old_numbers.isdisjoint(changed))


class _Pairs:
    def __init__(self, old: Sequence[LabelledTurn], new: Sequence[LabelledTurn]) -> None:
        self._old, self._new = old, new
        self.sources: dict[int, int] = {}
        self.settled: set[int] = set()

    def unpaired(self) -> list[int]:
        indexes = range(len(self._new))
        return [i for i in indexes if i not in self.sources and i not in self.settled]

    def _free(self) -> list[int]:
        taken = set(self.sources.values())
        return [source for source in range(len(self._old)) if source not in taken]

    def by_key(self, key: Callable[[LabelledTurn], Hashable]) -> None:
        waiting: defaultdict[Hashable, deque[int]] = defaultdict(deque)
        for source in self._free():
            waiting[key(self._old[source])].append(source)
        waiting.pop(None, None)
        for index in self.unpaired():
            if queue := waiting.get(key(self._new[index])):
                self.sources[index] = queue.popleft()

    def in_order(self, key: Callable[[LabelledTurn], Hashable]) -> None:
        sources, indexes = self._free(), self.unpaired()
        old, new = [key(self._old[s]) for s in sources], [key(self._new[i]) for i in indexes]
        for left, right in pairs_around(changes(old, new), len(old)):
            self.sources[indexes[right]] = sources[left]

    def by_place(self) -> None:
        """A turn is the one that followed its neighbour, if that is free and has its role."""
        free = set(self._free())
        for index in self.unpaired():
            source = self.sources.get(index - 1, -1 if index == 0 else len(self._old)) + 1
            if source in free and self._old[source].spelling.role == self._new[index].spelling.role:
                self.sources[index] = source
                free.remove(source)
