"""Tells which segments of a new history are items that were seen before.

People repeat themselves, so equal words alone prove nothing. An ID is found from evidence:

1. *Walking forward* from the start, along the links of earlier histories.
2. *Anchors*: segments that were seen exactly once, and are distinctive or have a known neighbour.
3. *Walking* in both directions from each anchor, and back from the end of the last history.

A walk steps over a message that the agent rewrote. Where two walks disagree, the segment gets no
ID, so its edit lies dormant and cannot land on a twin.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from ctxls.conversation import rewrites
from ctxls.conversation.history import History
from ctxls.conversation.items import START
from ctxls.conversation.links import Links
from ctxls.core.alignment import common_prefix
from ctxls.core.parts import Segment

_MOST_DROPPED_IN_A_ROW = 4


def identify(
    previous: History, links: Links, segments: Sequence[Segment], digests: list[bytes]
) -> list[int | None]:
    """The ID of each segment, or None for a new one. No ID is given twice."""
    return _Alignment(previous, links, segments, digests).run()


def _next_spoken(segments: Sequence[Segment], start: int) -> int:
    indexes = range(start, len(segments))
    return next((index for index in indexes if segments[index].role != "system"), len(segments))


class _Alignment:
    """An *index* counts in the new history, and a *position* in the previous one."""

    def __init__(
        self, previous: History, links: Links, segments: Sequence[Segment], digests: list[bytes]
    ) -> None:
        self.previous, self.links, self.segments, self.digests = previous, links, segments, digests
        self.shared = common_prefix(previous.digests, digests)
        self.ids: list[int | None] = [*previous.ids[: self.shared]]
        self.ids += [None] * (len(digests) - self.shared)
        self.taken = set(self.ids)

    def run(self) -> list[int | None]:
        walked = self.shared
        for index, item in self._walk_forward(self.shared - 1, len(self.ids)):
            self._assign(index, item)
            walked = index + 1
        is_extension = self.shared == len(self.previous.ids)
        if is_extension or walked == len(self.ids):
            return self.ids
        anchors = self._anchors(walked)
        for index, item in anchors:
            self._assign(index, item)
        indexes = [index for index, _ in anchors]
        for left, right in pairwise([*indexes, len(self.ids)]):
            for index, item in self._walk_forward(left, right):
                self._assign(index, item)
        if (end := self._end_of_previous(walked)) is not None:
            indexes.append(end)
        for left, right in pairwise([-1, *indexes]):
            self._fill_backward(right, left)
        self._fill_gaps()
        if not indexes and self._may_have_slid(walked):
            self.ids[self._first_spoken : walked] = [None] * (walked - self._first_spoken)
        kept = next((i for i in range(walked, len(self.ids)) if self.ids[i] is not None), None)
        if kept is not None and self._has_rival_tail(kept):
            self.ids[kept:] = [None] * (len(self.ids) - kept)
        elif kept is not None:
            self._keep_pinned_opening(self.ids[kept] or START)
        return self.ids

    def _assign(self, index: int, item: int | None) -> None:
        self.taken.discard(self.ids[index])
        self.ids[index] = item
        self.taken.add(item)

    @property
    def _first_spoken(self) -> int:
        return _next_spoken(self.segments, 0)

    def _position(self, item: int | None) -> int | None:
        return -1 if item == START else self.previous.positions.get(item or START)

    def _walk_forward(self, left: int, end: int) -> Iterator[tuple[int, int]]:
        item = self.ids[left] if left >= 0 else START
        for index in range(left + 1, end):
            item = self._successor(item, index) if item is not None else None
            if item is None:
                return
            yield index, item

    def _successor(self, item: int, index: int) -> int | None:
        position, digest = self._position(item), self.digests[index]
        following = range(0) if position is None else range(position + 1, len(self.previous.ids))
        if following and self.previous.digests[following[0]] == digest:
            known: int | None = self.previous.ids[following[0]]
        else:
            known = self.links.child(item, digest)
        if known is not None and known not in self.taken:
            return known
        # The agent may also have dropped a few items of the same speaker, such as its reasoning.
        for position in following[:_MOST_DROPPED_IN_A_ROW]:
            old = self.previous.items[position]
            if old.id in self.taken or old.role not in (self.segments[index].role, "system"):
                break
            if self._is_rewrite(position, index):
                return old.id
        return None

    def _is_rewrite(self, position: int, index: int) -> bool:
        old, new = self.previous.items[position].segment, self.segments[index]
        if self.links.only_item(self.digests[index]) not in (None, self.previous.ids[position]):
            return False
        if rewrites.shares_wire_id(old, new):
            return True
        if old.wire_id and new.wire_id and old.wire_id != new.wire_id:
            return False
        # A person who rewinds and rewords a prompt makes a new message, and what followed is gone.
        if self._goes_on_alike(position + 1, index + 1):
            return rewrites.resembles(old, new)
        is_latest = self.previous.exchange_at(position).stop == len(self.previous.ids)
        if old.role == "assistant":
            is_last_reply = all(item.role == old.role for item in self.previous.items[position:])
            return is_latest and is_last_reply and rewrites.resembles(old, new)
        return is_latest and rewrites.only_adds_or_removes(old, new)

    def _goes_on_alike(self, position: int, index: int) -> bool:
        """Whether the next messages of the two histories match.

        System messages are skipped, since an agent may fold them into their neighbours.
        """
        position, index = (
            _next_spoken(self.previous.segments, position),
            _next_spoken(self.segments, index),
        )
        if position == len(self.previous.ids) or index == len(self.ids):
            return False
        old, new = self.previous.items[position].segment, self.segments[index]
        is_same = self.previous.digests[position] == self.digests[index]
        return is_same or rewrites.shares_wire_id(old, new) or rewrites.resembles(old, new)

    def _anchors(self, start: int) -> list[tuple[int, int]]:
        counts, anchors = Counter(self.digests[start:]), []
        for index, digest in enumerate(self.digests[start:], start):
            item = self.links.only_item(digest) if counts[digest] == 1 else None
            if item is not None and item not in self.taken and self._is_anchor(index, item):
                anchors.append((index, item))
        kept: list[tuple[int, int]] = []
        for anchor in sorted({item: (index, item) for index, item in anchors}.values())[::-1]:
            if not (kept and self._may_be_rewritten_twin(anchor, kept[-1])):
                kept.append(anchor)
        return kept[::-1]

    def _may_be_rewritten_twin(self, anchor: tuple[int, int], following: tuple[int, int]) -> bool:
        """A reply that lost its thinking may now equal another, which never had any."""
        (index, item), position = anchor, self._position(following[1])
        if position is None or rewrites.is_distinctive(self.segments[index]):
            return False
        position -= following[0] - index
        if position < 0 or self.previous.ids[position] == item:
            return False
        return rewrites.resembles(self.previous.items[position].segment, self.segments[index])

    def _is_anchor(self, index: int, item: int) -> bool:
        segment, is_last = self.segments[index], index == len(self.ids) - 1
        if not is_last and self.links.child(item, self.digests[index + 1]) is not None:
            return True
        if index and self.links.parent(item, self.digests[index - 1]) is not None:
            return True
        if is_last and segment.role == "user" and not segment.wire_id:
            # An old prompt at the very end has more likely been typed again.
            prompts = (old.id for old in reversed(self.previous.items) if old.role == "user")
            return rewrites.is_distinctive(segment) and next(prompts, None) == item
        return rewrites.is_distinctive(segment)

    def _end_of_previous(self, start: int) -> int | None:
        """A compaction keeps the latest items. Finds the last of them, if only one place fits."""
        if not self.previous.ids or self.previous.ids[-1] in self.taken:
            return None
        known = [index for index in range(start, len(self.ids)) if self.ids[index] is not None]
        rest = range(known[-1] + 1 if known else start, len(self.ids))
        fits = [index for index in rest if self.digests[index] == self.previous.digests[-1]]
        was_compacted = start <= self._first_spoken + 1 or bool(known)
        if len(fits) != 1 or not was_compacted:
            return None
        if self._may_be_typed_again(fits[0]):
            return None
        self._assign(fits[0], self.previous.ids[-1])
        return fits[0]

    def _may_be_typed_again(self, index: int) -> bool:
        """A prompt at the very end, in words that this person repeats, with no known neighbour."""
        is_repeated = self.links.only_item(self.digests[index]) is None
        before = self.digests[index - 1 : index]
        has_neighbour = bool(before) and before == self.previous.digests[-2:-1]
        is_plain = not rewrites.is_distinctive(self.segments[index])
        return index == len(self.ids) - 1 and is_repeated and is_plain and not has_neighbour

    def _fill_backward(self, right: int, left: int) -> None:
        steps = list(self._walk_backward(right, left))
        # If it reaches the start, the agent has dropped the oldest items, and the forward walk
        # went along their twins.
        wins = bool(steps) and left < 0 and steps[-1][0] <= self._first_spoken
        claims = [
            (index, item if wins or self.ids[index] is None else None) for index, item in steps
        ]
        for index, _ in claims:
            self._assign(index, None)
        for index, item in claims:
            self._assign(index, None if item in self.taken else item)

    def _walk_backward(self, right: int, left: int) -> Iterator[tuple[int, int]]:
        item = self.ids[right]
        for index in range(right - 1, left, -1):
            item = self._predecessor(item, index) if item is not None else None
            if item is None or item == self.ids[index]:
                return
            yield index, item

    def _predecessor(self, item: int, index: int) -> int | None:
        position, digest = self._position(item), self.digests[index]
        if position and self.previous.digests[position - 1] == digest:
            return self.previous.ids[position - 1]
        known = self.links.parent(item, digest)
        if known is None and position and self._is_rewrite(position - 1, index):
            return self.previous.ids[position - 1]
        return known

    def _fill_gaps(self) -> None:
        """Between two known items, a segment that each side has once is the same item."""
        known = [
            (index, self._position(self.ids[index]))
            for index in range(max(self.shared - 1, 0), len(self.ids))
            if self.ids[index] is not None
        ]
        for (left, start), (right, end) in pairwise([(-1, -1), *known][bool(self.shared) :]):
            if right - left == 1 or start is None or end is None:
                continue
            old, new = self.previous.digests[start + 1 : end], self.digests[left + 1 : right]
            old_counts, counts = Counter(old), Counter(new)
            items = dict(zip(old, self.previous.ids[start + 1 : end], strict=True))
            for index, digest in enumerate(new, left + 1):
                if counts[digest] == old_counts[digest] == 1 and items[digest] not in self.taken:
                    following = right, self.previous.ids[end]
                    if not self._may_be_rewritten_twin((index, items[digest]), following):
                        self._assign(index, items[digest])

    def _keep_pinned_opening(self, kept: int) -> None:
        """Identifies a first message that a sliding window keeps, though its clock has moved.

        `kept` is the first known item after it. One from an earlier history had another opening,
        unless it followed this one.
        """
        index, position = self._first_spoken, _next_spoken(self.previous.segments, 0)
        if index == len(self.ids) or position == len(self.previous.ids):
            return
        old, new = self.previous.items[position], self.segments[index]
        if kept not in self.previous.positions and old.id not in self.links.parents(kept):
            return
        is_free = self.ids[index] is None and old.id not in self.taken
        is_unknown = self.links.only_item(self.digests[index]) is None
        if is_free and is_unknown and rewrites.differs_only_in_numbers(old.segment, new):
            self._assign(index, old.id)

    def _has_rival_tail(self, start: int) -> bool:
        """Whether the items from `start` on can also be read as the end of the previous history.

        A compaction may have kept fewer items than the walk found, with equal ones said after them.
        The gateway sees every request, so those new items hold one reply at most.
        """
        replies = [i for i in range(start, len(self.ids)) if self.segments[i].role == "assistant"]
        end = replies.pop() if replies else len(self.ids)
        while replies and replies[-1] == end - 1:
            end = replies.pop()
        count, previous = end - start, self.previous
        if not count or previous.digests[-count:] != self.digests[start:end]:
            return False
        later = zip(self.ids[end:], self.segments[end:], strict=True)
        is_seen = any(item is not None and rewrites.is_distinctive(each) for item, each in later)
        return previous.ids[-count] != self.ids[start] and not is_seen

    def _may_have_slid(self, walked: int) -> bool:
        """Whether the matched start also equals the previous history's end, as after a slide."""
        kept = self.digests[self._first_spoken : walked]
        is_whole = bool(kept) and self.ids[walked - 1] == self.previous.ids[-1]
        return bool(kept) and not is_whole and self.previous.digests[-len(kept) :] == kept
