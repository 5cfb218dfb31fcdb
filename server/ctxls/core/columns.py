"""One attribute of every block, as a list that an edit patches.

Visiting 10,000 blocks in Python takes milliseconds for each attribute, and a keystroke needs
about eight. So a new version of a document copies the lists of the old one around what changed.
"""

from collections.abc import Iterator, Sequence
from itertools import compress, count
from operator import attrgetter
from typing import Any, NamedTuple

from ctxls.core.alignment import differing_middle


class _Inherited(NamedTuple):
    values: list[Any]
    valid_at_start: int
    valid_at_end: int


class Columns:
    def __init__(self, blocks: Sequence[object], like: "Columns | None" = None) -> None:
        self._blocks = blocks
        self._columns: dict[str, _Inherited] = {}
        if like is not None:
            change = differing_middle(like._blocks, blocks)
            start, end = change.new_start, len(blocks) - change.new_end
            self._columns = {
                name: _Inherited(values, min(at_start, start), min(at_end, end))
                for name, (values, at_start, at_end) in like._columns.copy().items()
            }

    def __getitem__(self, name: str) -> list[Any]:
        """The list is shared, so it must not be changed."""
        length = len(self._blocks)
        values, start, end = self._columns.get(name) or _Inherited([], 0, 0)
        if not start == length == len(values):
            fresh = map(attrgetter(name), self._blocks[start : length - end])
            values = [*values[:start], *fresh, *values[len(values) - end :]]
        self._columns[name] = _Inherited(values, length, length)
        return values

    def where(self, name: str) -> Iterator[int]:
        """The index of each block for which this attribute is true."""
        return compress(count(), self[name])
