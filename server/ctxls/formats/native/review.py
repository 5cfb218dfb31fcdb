"""Works out which item each turn of a file is, at the cost of the turns that changed."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import compress, count, islice
from operator import sub
from typing import TypeVar

from ctxls.conversation.items import Item
from ctxls.conversation.late_results import with_results_at_their_calls
from ctxls.conversation.measures import part_size
from ctxls.conversation.outbound_request import is_bound, with_valid_thinking
from ctxls.conversation.remedies import MendedItems, exchange_start, exchanges, lost_links, mend
from ctxls.conversation.state import Conversation
from ctxls.conversation.turn_matcher import looks_renumbered, match_turns
from ctxls.core.alignment import Change, changes, common_prefix
from ctxls.core.columns import Columns
from ctxls.core.document import AnyDocument
from ctxls.core.facts import Facts
from ctxls.core.parts import Part
from ctxls.formats.native.document import NativeDocument, NativeTurn
from ctxls.formats.native.facts import AcceptedState, state_of

T = TypeVar("T")


def review_of(document: NativeDocument, facts: Facts) -> "Review | None":
    state, last = state_of(facts), document.last_review
    if state is None:
        return None
    if last is None or last[0] is not state or last[1] is not facts.base:
        review = Review(state, document, _seen_count(state.document, facts.base))
        # A document may be its own base, and a cycle would keep it until the next collection.
        if facts.base is document:
            return review
        document.last_review = last = (state, facts.base, review)
    return last[2]  # type: ignore[no-any-return]


def _seen_count(accepted: NativeDocument, base: AnyDocument | None) -> int:
    """How many accepted turns the writer saw. Later ones were appended, and are not deletions."""
    if isinstance(base, NativeDocument):
        for last in changes(base.fingerprints, accepted.fingerprints)[-1:]:
            if last.new_end == len(accepted.blocks):
                replaced = sum(bool(turn.length) for turn in base.blocks[last.old_start :])
                return min(last.new_start + replaced, last.new_end)
    return len(accepted.blocks)


def _changed_turns(
    accepted: NativeDocument, seen: int, document: NativeDocument
) -> tuple[list[Change], bool]:
    """Also says whether the file was renumbered.

    A turn may then have its twin's old header, so only the words count.
    """
    found = changes(accepted.fingerprints[:seen], document.fingerprints)
    old = [turn.labelled for c in found for turn in accepted.blocks[c.old_start : c.old_end]]
    new = [turn.labelled for c in found for turn in document.blocks[c.new_start : c.new_end]]
    if len(old) < 2 or len(new) < 2:
        return found, False
    before, after = accepted.columns["spelling"][:seen], document.columns["spelling"]
    if before == after or looks_renumbered(old, new):
        return changes(before, after), True
    return found, False


class Review:
    """An *index* is that of a block. Turns that the writer never saw come after the last block."""

    def __init__(self, state: AcceptedState, document: NativeDocument, seen: int) -> None:
        self.state = state
        self.conversation = state.conversation
        self.block_count = len(document.blocks)
        self.changes, self._is_renumbered = _changed_turns(state.document, seen, document)
        self._accepted_items = state.items
        old = [i for c in self.changes for i in range(c.old_start, c.old_end)]
        self._old_indexes = {item: i for i in old if (item := self._accepted_items[i])}
        """Of the items whose turns were changed, moved or deleted."""
        self.changed: dict[int, Item | None] = dict(self._match(document))
        """By index. None for a turn that says nothing."""
        self.items = self._spliced(self._accepted_items, list(self.changed.values()))
        self.view = list(filter(None, self.items))

    def _match(self, document: NativeDocument) -> Iterator[tuple[int, Item | None]]:
        indexes = [i for c in self.changes for i in range(c.new_start, c.new_end)]
        turns = [document.blocks[index] for index in indexes]
        old_turns = {item: self.state.document.blocks[i] for item, i in self._old_indexes.items()}
        spoken = [turn for turn in turns if turn.header or turn.size]
        labelled = [turn.labelled for turn in old_turns.values()]
        deleted = self.conversation.deleted
        matches = iter(
            match_turns(
                labelled,
                [*old_turns],
                [t.labelled for t in spoken],
                deleted,
                is_renumbered=self._is_renumbered,
            )
        )
        note_ids = count(self.conversation.next_id)
        for index, turn in zip(indexes, turns, strict=True):
            match = next(matches) if turn.header or turn.size else None
            if match in old_turns and match and old_turns[match].spelling == turn.spelling:
                yield index, match
            elif not turn.placed:
                yield index, None
            else:
                yield index, self._composed(turn, match.id if match else next(note_ids))

    def _composed(self, turn: NativeTurn, item_id: int) -> Item:
        conversation = self.conversation
        original, spelling = conversation.history.original(item_id), turn.spelling
        if spelling.role == "system" and not (original and original.role == "system"):
            spelling = spelling._replace(role="user")
        key = (item_id, original, conversation.redactions)
        if turn.composed is None or turn.composed[0] != key:
            turn.composed = key, conversation.item_for(item_id, spelling)
        return turn.composed[1]  # type: ignore[no-any-return]

    def _spliced(self, accepted: Sequence[T], changed: Sequence[T]) -> list[T]:
        """One value for each index, out of those for the accepted blocks and the changed ones."""
        values: list[T] = []
        copied = used = 0
        for change in self.changes:
            values += accepted[copied : change.old_start]
            values += changed[used : (used := used + change.new_end - change.new_start)]
            copied = change.old_end
        return [*values, *accepted[copied:]]

    @cached_property
    def is_unchanged(self) -> bool:
        return self.view == self.conversation.view

    def edited(self) -> Conversation:
        if self.is_unchanged:
            return self.conversation
        turns = with_results_at_their_calls(self.view, self.unseen, self.conversation.history)
        return self.conversation.with_turns(turns)

    @property
    def unseen(self) -> list[Item]:
        """What the agent has appended since the text was opened."""
        return list(filter(None, self.items[self.block_count :]))

    @property
    def rewritten(self) -> dict[int, Item]:
        """The changed turns that are no longer an accepted item."""
        changed = self.changed.items()
        return {index: item for index, item in changed if item and item not in self._old_indexes}

    @property
    def departed(self) -> list[Item]:
        """The accepted items whose turns were changed, moved or deleted."""
        return list(self._old_indexes)

    @cached_property
    def columns(self) -> Columns:
        """Attributes of the view's items."""
        for name in ("call_ids", "images", "byte_count", "has_compaction"):
            self.state.columns[name]
        return Columns(self.view, self.state.columns)

    @cached_property
    def _indexes(self) -> dict[Item | None, int]:
        return dict(zip(self.items, count()))

    def index_of(self, item: Item) -> int | None:
        """None if the file does not show it."""
        index = self._indexes.get(item)
        return index if index is not None and index < self.block_count else None

    def _position(self, index: int) -> int:
        """The position in the view of the block at this index."""
        return index - bisect_left(self._silent, index)

    @cached_property
    def _silent(self) -> list[int]:
        return [index for index, item in self.changed.items() if item is None]

    @cached_property
    def touched_exchanges(self) -> list[tuple[Sequence[Item], MendedItems]]:
        if self.is_unchanged:
            return []
        history, end = self.conversation.history, 0
        found: list[tuple[Sequence[Item], MendedItems]] = []
        remaining = list(filter(None, self.changed.values()))
        lost = self.conversation.lost_links | lost_links(remaining, self.departed, history)
        for change in self.changes:
            first, last = self._position(change.new_start), self._position(change.new_end)
            start = max(exchange_start(self.view, history, first - 1), end)
            for exchange in exchanges(self.view, history, start) if end <= last else ():
                if exchange.start > last:
                    break
                items, end = self.view[exchange.start : exchange.stop], exchange.stop
                found.append((items, mend(items, history, lost, self.conversation.provider)))
        return found

    @cached_property
    def first_change(self) -> int | None:
        """The index from which the request differs from the accepted one."""
        if self.is_unchanged:
            return None
        same = common_prefix(self.conversation.view, self.view)
        return next(islice(compress(count(), self.items), same, None), len(self.items))

    @cached_property
    def _full_sizes(self) -> tuple[list[int], list[int]]:
        """Each turn's size if no more thinking were dropped, and the thinking that is at stake."""
        outbound = self.conversation.outbound
        sizes, bound = outbound.sizes or [0], outbound.bound_sizes or [0]
        was_bound = {item.id for item, index in self._old_indexes.items() if bound[index]}
        new_sizes, new_bound = [], []
        for item in self.changed.values():
            if item is not None and item in self._old_indexes:
                size, stake = sizes[self._old_indexes[item]], bound[self._old_indexes[item]]
            elif item is not None and self.conversation.provider.binds_thinking and item.size:
                thinking = _bound_size(item.segment.parts)
                stake = thinking if item.id in was_bound else 0
                size = item.size - thinking + stake
            else:
                size, stake = item.size if item else 0, 0
            new_sizes.append(size)
            new_bound.append(stake)
        return self._spliced(sizes, new_sizes), self._spliced(bound, new_bound)

    @cached_property
    def next_compaction(self) -> int | None:
        """The index of a provider's own compaction that comes after all the changes."""
        indexes = (self._indexes[self.view[at]] for at in self.columns.where("has_compaction"))
        end = max((change.new_end for change in self.changes), default=0)
        return next((index for index in indexes if index >= end), None)

    @cached_property
    def _dropped(self) -> list[int]:
        """The size of the thinking that the edit drops, for each turn from the first change on."""
        if (first := self.first_change) is None:
            return []
        dropped = self._full_sizes[1][first:]
        if (compaction := self.next_compaction) is not None:
            dropped[compaction - first :] = [0] * (len(self.items) - compaction)
        accepted = self.conversation.view[self._position(first) :][:1]
        if dropped and (item := self.items[first]) and [item.id] == [a.id for a in accepted]:
            kept = with_valid_thinking(item.segment, accepted[0]).parts
            dropped[0] = max(dropped[0] - _bound_size(kept), 0)
        return dropped

    @property
    def dropped_thinking(self) -> int:
        return sum(self._dropped)

    @cached_property
    def sizes(self) -> list[int]:
        """What each block adds to the request, without the turns that the writer never saw."""
        sizes, first = self._full_sizes[0], self.first_change
        if first is not None and self.dropped_thinking:
            sizes = [*sizes[:first], *map(sub, sizes[first:], self._dropped)]
        return sizes[: self.block_count]

    def old_turns(self, change: Change) -> Sequence[NativeTurn]:
        return self.state.document.blocks[change.old_start : change.old_end]


def _bound_size(parts: Sequence[Part]) -> int:
    return sum(part_size(part) for part in parts if is_bound(part))
