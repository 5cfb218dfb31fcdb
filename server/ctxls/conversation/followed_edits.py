"""Takes an edit along when the agent puts its part into another message.

`identity` says which messages are the same. But an agent also merges and splits them, folds one
into another, or quotes one. So whenever it rewrites its history, each edit is looked for:

1. *Nearby.* Between the same neighbours, and with no reply lost, even a short text is the same.
2. *In any older message that is new to us.* There only a distinctive text counts.

Where a message is left holding removed text, it gets a mark, which stops the request.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from ctxls.conversation.arrival import ReceivedHistory
from ctxls.conversation.changes import MessageChange
from ctxls.conversation.edits import Edits, ItemEdit, change_of
from ctxls.conversation.history import History
from ctxls.conversation.items import Item
from ctxls.conversation.notes import without_summarised_notes
from ctxls.conversation.piece_patch import carried, holds_removal, share_held
from ctxls.conversation.pieces import Piece, PieceKind, Spelling, is_unplaced_mark, unplaced_mark
from ctxls.conversation.removals import DISTINCTIVE_LENGTH, excerpts_of
from ctxls.conversation.state import Conversation
from ctxls.core.alignment import common_prefix

_MOST_MERGED = 3
_LEAST_SHARE_NEARBY = 0.5
_LEAST_SHARE_ANYWHERE = 0.8


def followed_edits(
    before: Conversation, arrival: ReceivedHistory, *, is_side_request: bool = False
) -> Edits:
    """The edits for a new history. Call it before that history's links are added."""
    history = arrival.history
    if not before.edits or history.digests[: len(before.history.items)] == before.history.digests:
        return before.edits
    follower = _Follower(before, history, arrival.unseen)
    follower.follow_nearby()
    follower.follow_into_old_branch()
    follower.follow_anywhere(is_side_request)
    return without_summarised_notes(before, history, follower.edits())


class _Follower:
    def __init__(self, before: Conversation, history: History, unseen: Sequence[int]) -> None:
        self._before, self._old, self._new = before, before.history, history
        self._after = before.detached(history=history)
        self._unseen = [at for at in unseen if history.items[at].segment.is_sent]
        self._changes = {
            item_id: edit.change
            for item_id, edit in before.edits.items()
            if edit.change and edit.change.replacements
        }
        self._spellings: dict[int, Spelling] = {}
        """By position, for the items that an edit has followed into."""

    def edits(self) -> Edits:
        if not self._spellings:
            return self._before.edits
        edits = dict(self._before.edits)
        for position, spelling in self._spellings.items():
            item = self._new.items[position]
            edit = edits.get(item.id, ItemEdit(None))
            edits[item.id] = edit._replace(change=change_of(item, spelling))
        return edits

    def follow_nearby(self) -> None:
        for source, change in self._changes.items():
            position = self._old.positions.get(source)
            if position is None or self._is_as_before(source):
                continue
            if (around := self._neighbourhood(position)) is None:
                continue
            old, new = around
            changed = [at for at in new if not self._is_as_before(self._new.ids[at])]
            targets = [
                at
                for at in changed
                if self._new.ids[at] != source
                if not (self._is_retyped(at) or self._is_known_twin(at, position))
            ]
            rivals = [
                self._shown_before.get(item_id, ())
                for item_id in self._old.ids[old.start : old.stop]
                if item_id != source and not self._is_as_before(item_id)
            ]
            own = self._new.original(source)
            rest = [own.spelling.pieces] if own else []
            for original, edited in change.replacements:
                kept = share_held(original, rest)
                least = max(_LEAST_SHARE_NEARBY - kept, share_held(original, rivals), kept / 4)
                rows = [self._new.items[at].spelling.pieces for at in changed]
                if change.role == "system" or holds_removal(original, edited, rows):
                    is_placed = bool(own and edited and edited in self._pieces_of(source))
                    self._carry(original, edited, targets, least, adds_words=not is_placed)

    def follow_into_old_branch(self) -> None:
        """The agent went back to an earlier history, and rewrote some of that on the way."""
        old, new = self._old.positions, self._new
        for run in _runs(at for at in self._unseen if new.ids[at] not in old):
            sources = {item for item in new.ids[run[-1] + 1 : run[-1] + 2] if item not in old}
            for _ in range(_MOST_MERGED):
                parents = set[int]().union(*map(self._before.links.parents, sources))
                sources = {item for item in parents if item not in new.positions}
                for change in filter(None, map(self._changes.get, sorted(sources))):
                    self._carry_all(change, run[-_MOST_MERGED:], _LEAST_SHARE_NEARBY)

    def follow_anywhere(self, is_side_request: bool) -> None:
        older = [at for at in self._unseen if self._is_older(at)]
        found = self._find(self._unseen if is_side_request else older)
        own = self._shown_excerpts(each for held in found.values() for each in held.values())
        for source, held in found.items():
            for holders in _runs(at for at, excerpts in held.items() if excerpts - own):
                self._carry_all(
                    self._changes[source], holders, _LEAST_SHARE_ANYWHERE, DISTINCTIVE_LENGTH
                )
        suspects = {at for held in found.values() for at in held}.intersection(older)
        for source, held in self._find(sorted(suspects)).items():
            withheld = self._changes[source].withheld_excerpts
            for position, excerpts in held.items():
                is_known = not (excerpts - own) & withheld or self._is_next_summary(
                    position, source
                )
                if not is_known or (excerpts & withheld and self._may_be(position, source)):
                    role, pieces = self._spelling(position)
                    self._spellings[position] = Spelling(role, (*pieces, unplaced_mark(source)))

    def _carry_all(
        self, change: MessageChange, positions: Sequence[int], least_share: float, shortest: int = 0
    ) -> None:
        for original, edited in change.replacements:
            is_long = original.kind is not PieceKind.TEXT or len(original.text) >= shortest
            rows = [self._spelling(at).pieces for at in positions]
            if is_long and holds_removal(original, edited, rows):
                self._carry(original, edited, positions, least_share)

    def _carry(
        self,
        original: Piece,
        edited: Piece | None,
        positions: Sequence[int],
        least_share: float,
        *,
        adds_words: bool = True,
    ) -> None:
        positions = [at for at in positions if self._new.ids[at] not in self._after.fixed]
        spellings = list(map(self._spelling, positions))
        rows = [spelling.pieces for spelling in spellings]
        if share_held(original, rows) > least_share:
            later = carried(original, edited, rows, adds_words=adds_words)
            for position, spelling, pieces in zip(positions, spellings, later, strict=True):
                if pieces != spelling.pieces:
                    self._spellings[position] = spelling._replace(pieces=pieces)

    def _spelling(self, position: int) -> Spelling:
        """The item as the file would show it, with its own edit and those carried to it so far."""
        return self._spellings.get(position) or self._after.edited_item(position).spelling

    def _pieces_of(self, item_id: int) -> tuple[Piece, ...]:
        return self._spelling(self._new.positions[item_id]).pieces

    @cached_property
    def _shown_before(self) -> dict[int, tuple[Piece, ...]]:
        """What the model was given, or was about to be given, before the rewrite."""
        shown = ((item.id, item.spelling.pieces) for item in self._before.view)
        return {item: pieces for item, pieces in shown if not any(map(is_unplaced_mark, pieces))}

    def _is_as_before(self, item_id: int) -> bool:
        was, now = self._old.positions.get(item_id), self._new.positions.get(item_id)
        return None not in (was, now) and self._old.digests[was or 0] == self._new.digests[now or 0]

    def _neighbourhood(self, position: int) -> tuple[range, range] | None:
        """The old and the new positions between the nearest items that both histories have.

        None if a reply between them is gone, since the agent has then done more than rework a
        message.
        """
        ends = []
        for step, new_end in ((-1, 0), (1, len(self._new.items) - 1)):
            at = position + step
            while 0 <= at < len(self._old.items) and self._old.ids[at] not in self._new.positions:
                if self._old.items[at].role == "assistant" and not self._is_one_reply(position, at):
                    return None
                at += step
            is_inside = 0 <= at < len(self._old.items)
            ends.append((at, self._new.positions[self._old.ids[at]] if is_inside else new_end))
        (old_start, new_start), (old_end, new_end) = ends
        if old_end == len(self._old.items):
            # Another reply in the place of the last one is a second attempt.
            is_reply = self._old.items[position].role == "assistant"
            new_end = new_start if is_reply else self._last_before_new_reply(new_start)
        return range(max(old_start, 0), old_end + 1), range(new_start, new_end + 1)

    def _last_before_new_reply(self, start: int) -> int:
        """The position before the first new reply. Anything after that reply is a new message."""
        for at in range(start, len(self._new.items)):
            item = self._new.items[at]
            if item.role == "assistant" and item.id not in self._old.positions:
                return at - 1
        return len(self._new.items) - 1

    def _is_known_twin(self, position: int, old_position: int) -> bool:
        """Whether it is an equal message from another branch, which has an ID of its own."""
        is_equal = self._new.digests[position] == self._old.digests[old_position]
        return is_equal and position not in self._unseen

    def _is_retyped(self, position: int) -> bool:
        """Whether it is a prompt typed again: it ends the history, and has a new wire ID."""
        item = self._new.items[position]
        is_new = bool(item.segment.wire_id) and item.id not in self._old.positions
        later = self._new.items[position + 1 :]
        return is_new and all(each.role != "assistant" for each in later)

    def _is_one_reply(self, position: int, other: int) -> bool:
        is_reply = self._old.items[position].role == "assistant"
        return is_reply and other in self._old.exchange_at(position)

    def _is_older(self, position: int) -> bool:
        """Whether it is no part of the exchange that this request adds."""
        return position < self._start_of_new_exchange or self._quotes_lost_replies(position)

    @cached_property
    def _start_of_new_exchange(self) -> int:
        items, unseen = self._new.items, set(self._unseen)
        if (last := self._new.positions.get(self._old.ids[-1])) is not None:
            return last
        known = max((at for at in range(len(items)) if at not in unseen), default=0)
        spoken = [at for at, item in enumerate(items) if item.role != "system"]
        # A first message that replaces the old one, and has a prompt after it, is a summary.
        opening = spoken[0] + (len(spoken) > 1) if spoken else 0
        return max(known, opening, self._new.exchange_at(len(items) - 1).start)

    def _quotes_lost_replies(self, position: int) -> bool:
        """An agent may put the whole conversation into one prompt."""
        if self._new.items[position].role != "user" or not self._lost_replies:
            return False
        prompt = "".join(f"{text}\n" for text in _texts(self._new.items[position]))
        quoted = sum(f"{text}\n" in prompt for text in self._lost_replies)
        return 2 * quoted > len(self._lost_replies)

    @cached_property
    def _lost_replies(self) -> list[str]:
        lost = (item for item in self._old.items if item.id not in self._new.positions)
        return [text for item in lost if item.role == "assistant" for text in _texts(item)]

    @cached_property
    def _sources(self) -> dict[str, list[int]]:
        sources = defaultdict(list)
        for source, change in self._changes.items():
            for excerpt in change.excerpts:
                sources[excerpt].append(source)
        return sources

    def _find(self, positions: Iterable[int]) -> dict[int, dict[int, set[str]]]:
        """For each edit, the excerpts of what it removed that each position holds."""
        found: dict[int, dict[int, set[str]]] = {}
        for position in positions:
            role, pieces = self._spelling(position)
            for excerpt in self._sources.keys() & excerpts_of(pieces) if self._sources else ():
                for source in self._sources[excerpt]:
                    if not role == self._changes[source].role == "system":
                        found.setdefault(source, {}).setdefault(position, set()).add(excerpt)
        return dict(sorted(found.items()))

    def _shown_excerpts(self, candidates: Iterable[set[str]]) -> set[str]:
        """The excerpts that the model still saw elsewhere, which the agent may therefore repeat."""
        wanted = set[str]().union(*candidates)
        shown = (piece for pieces in self._shown_before.values() for piece in pieces)
        return wanted.intersection(excerpts_of(shown)) if wanted else wanted

    def _is_next_summary(self, position: int, source: int) -> bool:
        """Whether it is a later summary, which shares only stock phrases with the edited one."""
        is_first = all(item.role == "system" for item in self._new.items[:position])
        if not is_first or not self._lost_replies:
            return False
        return any(
            DISTINCTIVE_LENGTH <= common_prefix(old.text, text) <= len(text) - DISTINCTIVE_LENGTH
            and not holds_removal(old, edited, [self._spelling(position).pieces])
            for old, edited in self._changes[source].replacements
            for text in _texts(self._new.items[position])
        )

    def _may_be(self, position: int, source: int) -> bool:
        """Whether a new item holds all that the edit changed, while the edited item is gone."""
        item, change = self._new.items[position], self._changes[source]
        if item.id in self._old.positions or source in self._new.positions:
            return False
        return item.role == change.role and _holds_all(item, change)


def _holds_all(item: Item, change: MessageChange) -> bool:
    texts = (piece for piece in change.before if piece.kind is PieceKind.TEXT)
    rows = [item.spelling.pieces]
    return all(share_held(piece, rows) > _LEAST_SHARE_ANYWHERE for piece in texts if piece.text)


def _texts(item: Item) -> list[str]:
    return [each.text for each in item.spelling.pieces if each.kind is PieceKind.TEXT and each.text]


def _runs(positions: Iterable[int]) -> list[list[int]]:
    """Groups neighbouring positions. Each group holds one copy of a text, which may be split."""
    runs: list[list[int]] = []
    for position in positions:
        if runs and runs[-1][-1] == position - 1:
            runs[-1].append(position)
        else:
            runs.append([position])
    return runs
