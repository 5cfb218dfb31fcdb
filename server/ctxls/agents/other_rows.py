"""Keeps the rows that are no messages in their places, when the messages are written again.

An undo mixes messages of two states of a conversation. Each state has such rows of its own, and
the later one also has copies of the earlier one's, which must not be written twice.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

from ctxls.agents.saved import NewMessage

_Row = TypeVar("_Row")


class RowPlace(NamedTuple, Generic[_Row]):
    """Where a message stands among the other rows."""

    rows: Sequence[_Row]
    before: int
    """How many of them precede it."""


def interleave(
    messages: Sequence[NewMessage], current: Sequence[_Row], key: Callable[[_Row], Hashable]
) -> Iterator[tuple[list[_Row], NewMessage | None]]:
    """Each message with the rows to write before it, and last the rows that remain.

    An origin's `rows` has a `place`. `current` are the other rows of the conversation as it is
    now, and `key` is equal for a row and its copy.
    """
    done: dict[int, int] = {}
    owners: dict[Hashable, int] = {}

    def due(rows: Sequence[_Row], end: int) -> list[_Row]:
        start = done.get(state := id(rows), 0)
        done[state] = max(start, end)
        return [row for row in rows[start:end] if owners.setdefault(key(row), state) == state]

    places = [each.origins[0].rows.place if each.origins else None for each in messages]
    # A note stays with the message before it, or at the start with the one after it.
    place = next(filter(None, places), RowPlace(current, 0))
    for message, own in zip(messages, places, strict=True):
        place = own or place
        yield due(*place), message
    yield due(current, len(current)), None
