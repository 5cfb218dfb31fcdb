"""Which item has followed which, in every history seen so far."""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

from ctxls.conversation.items import START


class Link(NamedTuple):
    parent: int
    item: int
    digest: bytes
    """An item that the agent rewrote has a link for each version."""


class Links:
    """It only grows. Where two links compete, the later wins."""

    def __init__(self) -> None:
        self._known: set[Link] = set()
        self._children: dict[tuple[int, bytes], int] = {}
        self._parents: defaultdict[int, list[int]] = defaultdict(list)
        self._items: defaultdict[bytes, set[int]] = defaultdict(set)

    def add(self, links: Iterable[Link]) -> None:
        for link in links:
            self._known.add(link)
            self._children[link.parent, link.digest] = link.item
            self._parents[link.item].append(link.parent)
            self._items[link.digest].add(link.item)

    def __contains__(self, link: Link) -> bool:
        return link in self._known

    def knows(self, item: int) -> bool:
        return item in self._parents

    def has_version(self, item: int, digest: bytes) -> bool:
        return item in self._items.get(digest, ())

    def child(self, parent: int, digest: bytes) -> int | None:
        return self._children.get((parent, digest))

    def parent(self, item: int, digest: bytes) -> int | None:
        candidates = self._items.get(digest, ())
        parents = reversed(self.parents(item))
        return next((parent for parent in parents if parent in candidates), None)

    def parents(self, item: int) -> Sequence[int]:
        return self._parents.get(item, ())

    def only_item(self, digest: bytes) -> int | None:
        candidates = self._items.get(digest, ())
        return next(iter(candidates)) if len(candidates) == 1 else None

    def nearest_present(self, item: int, present: Container[int]) -> int:
        """The item itself or its nearest ancestor among those `present`, or else `START`."""
        visited = set()
        while item not in present:
            if item in visited or item not in self._parents:
                return START
            visited.add(item)
            item = self._parents[item][-1]
        return item
