"""The messages that the agent sent last, as items."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import count, takewhile
from typing import NamedTuple

from ctxls.conversation.items import Item
from ctxls.conversation.pieces import PieceKind
from ctxls.core.parts import Call, Part, Result, Segment, WireMessage


class ReceivedMessage(NamedTuple):
    """One wire message, decoded."""

    given: WireMessage | bytes
    """Equal to the message as the agent gave it, so that it need not be decoded again."""
    wire: WireMessage
    """A private copy with the redactions applied, to which the segments refer."""
    segments: tuple[Segment, ...]
    digests: tuple[bytes, ...]
    """What each segment is recognised by. They are taken before any redaction."""
    redacted_digests: tuple[bytes, ...] | None = None
    """Those of `segments`, if a redaction changed the message."""


class History:
    """Immutable. A *position* is an index in `items`.

    An *exchange* is a run of assistant items, with all that follows until the next such run.
    """

    def __init__(self) -> None:
        self.messages: list[ReceivedMessage] = []
        self.items: list[Item] = []
        self.ids: list[int] = []
        self.segments: list[Segment] = []
        self.digests: list[bytes] = []
        self.offsets: list[int] = [0]
        """The position of each message's first item, and then the number of items."""
        self.marked: list[int] = []
        """The positions of the items that hold a cache marker."""
        self.redacted: list[int] = []
        """The indexes of the messages that a redaction changed."""
        self._exchange_starts: list[int] = []

    def continued(
        self, kept: int, messages: Sequence[ReceivedMessage], ids: Sequence[int]
    ) -> "History":
        """The first `kept` messages and then these. `ids` has one ID for each of their segments."""
        later, end = History(), self.offsets[kept]
        later.messages = [*self.messages[:kept], *messages]
        later.items, later.digests = self.items[:end], self.digests[:end]
        later.segments = self.segments[:end]
        later.ids, later.offsets = [*self.ids[:end], *ids], self.offsets[: kept + 1]
        later.marked = self.marked[: bisect_left(self.marked, end)]
        later.redacted = self.redacted[: bisect_left(self.redacted, kept)]
        later._exchange_starts = self._exchange_starts[: bisect_left(self._exchange_starts, end)]
        for index, message in enumerate(messages, kept):
            digests = message.redacted_digests or message.digests
            for segment, digest, first in zip(
                message.segments, digests, message.digests, strict=True
            ):
                item_id = later.ids[len(later.items)]
                later._add(
                    Item(item_id, segment, digest, message=index, is_redacted=digest != first)
                )
            if message.redacted_digests:
                later.redacted.append(index)
            later.segments += message.segments
            later.digests += message.digests
            later.offsets.append(len(later.items))
        return later

    def _add(self, item: Item) -> None:
        if not self.items or (item.role == "assistant" and self.items[-1].role != "assistant"):
            self._exchange_starts.append(len(self.items))
        if any(part.cache for part in item.segment.parts):
            self.marked.append(len(self.items))
        self.items.append(item)

    @cached_property
    def positions(self) -> dict[int, int]:
        return dict(zip(self.ids, count()))

    @cached_property
    def instruction_count(self) -> int:
        """How many system items it starts with."""
        return len(list(takewhile(lambda item: item.role == "system", self.items)))

    @cached_property
    def running_calls(self) -> frozenset[str]:
        """The IDs of the calls that may have more than one result."""
        firsts = (part for item in self.items for part in item.segment.parts[:1])
        return frozenset(p.call_id for p in firsts if isinstance(p, Result) and p.is_running)

    def original(self, item_id: int) -> Item | None:
        position = self.positions.get(item_id)
        return None if position is None else self.items[position]

    def exchange_at(self, position: int) -> range:
        starts = self._exchange_starts
        after = bisect_right(starts, position)
        return range(starts[after - 1], starts[after] if after < len(starts) else len(self.items))

    def lacks_result(self, item_id: int, call_id: str) -> bool:
        """Whether the agent itself sent this item with this call unanswered."""
        return self._is_alone(item_id, call_id, Call, Result)

    def lacks_call(self, item_id: int, call_id: str) -> bool:
        return self._is_alone(item_id, call_id, Result, Call)

    def _is_alone(self, item_id: int, call_id: str, own: type, other: type) -> bool:
        def uses(kind: type, positions: Sequence[int]) -> int:
            parts = (part for position in positions for part in self.items[position].segment.parts)
            return sum(isinstance(part, kind) and _call_id(part) == call_id for part in parts)

        position = self.positions.get(item_id)
        if position is None or not uses(own, [position]):
            return False
        exchange = self.exchange_at(position)
        return uses(own, exchange) > uses(other, exchange)

    @cached_property
    def named_parts(self) -> dict[str, Part]:
        """The parts that a file names by ID and does not spell out."""
        return {
            piece.id: part
            for item in self.items
            for piece, part in zip(item.spelling.pieces, item.segment.parts, strict=True)
            if piece.kind in (PieceKind.IMAGE, PieceKind.PART)
        }


def _call_id(part: Part) -> str | None:
    return part.id if isinstance(part, Call) else part.call_id if isinstance(part, Result) else None


def ends_with_reply(last_first: Iterable[Segment]) -> bool:
    """A system message after a reply does not answer it."""
    last = next((each for each in last_first if each.role != "system" and each.is_sent), None)
    return last is not None and last.role == "assistant"
