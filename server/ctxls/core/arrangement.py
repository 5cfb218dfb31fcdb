"""The order of a merged version: that of theirs, with what mine added or moved."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Generic, NamedTuple, TypeVar

from ctxls.core.alignment import longest_ordered

_ItemT = TypeVar("_ItemT")


class Moves(NamedTuple):
    positions: set[int]
    """Those items of theirs that have to move to give mine's order."""
    is_contested: bool
    """Theirs has another new order."""


def find_moves(in_base: Iterable[int | None], in_theirs: Iterable[int | None]) -> Moves:
    """Takes the positions of mine's items in the other two versions."""
    shared = [
        (old, new)
        for old, new in zip(in_base, in_theirs, strict=True)
        if old is not None and new is not None
    ]
    in_base_order = sorted(shared)
    if shared == in_base_order:
        return Moves(set(), False)
    my_order = [new for _, new in shared]
    staying = {new for _, new in longest_ordered(list(enumerate(my_order)))}
    is_contested = sorted(my_order) not in (my_order, [new for _, new in in_base_order])
    return Moves(set(my_order) - staying, is_contested)


class Arrangement(Generic[_ItemT]):
    """Is told of mine's items in order. Each new one follows the last that kept its place."""

    def __init__(self, theirs: Sequence[_ItemT]) -> None:
        self._kept: list[_ItemT | None] = list(theirs)
        self._followers: defaultdict[int, list[_ItemT]] = defaultdict(list)
        self.anchor = -1

    def keep(self, position: int, item: _ItemT) -> None:
        self._kept[position], self.anchor = item, position

    def drop(self, position: int) -> None:
        self._kept[position] = None

    def add(self, items: Iterable[_ItemT]) -> None:
        self._followers[self.anchor] += items

    def items(self) -> list[_ItemT]:
        items = list(self._kept)
        for anchor in sorted(self._followers, reverse=True):
            items[anchor + 1 : anchor + 1] = self._followers[anchor]
        return [item for item in items if item is not None]
