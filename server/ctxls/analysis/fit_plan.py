"""Plans how to keep a request under a size: its oldest outputs, arguments and images go to files.

All that follows a change misses the prompt cache. So a fitting waits until the size is passed,
goes down to about half of it, and is left out if it would gain little.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import accumulate
from typing import NamedTuple

from ctxls.analysis.item_moves import ItemMove, most_saving, move_of
from ctxls.analysis.targets import parse_fit
from ctxls.analysis.trim_plan import to_files
from ctxls.conversation.edits import ItemEdit
from ctxls.conversation.state import Conversation
from ctxls.core.tokens import Budget

# An agent compacts when its last usage, the reply and the new outputs together reach its limit.
_MOST_SHARE_BEFORE_COMPACTION = 0.85
# Pointers are paths, which take more tokens than their length suggests.
_AIM = 0.45
_RECENT_SHARE = 0.1
_LEAST_GAIN = 0.1
_LEAST_GAIN_IF_STILL_OVER = 0.25


class Fitting(NamedTuple):
    moves: Sequence[ItemMove]

    @property
    def files(self) -> dict[str, bytes]:
        """By path. They must be written before the request is sent."""
        return {path: data for move in self.moves for path, data in move.files.items()}

    @property
    def moved_things(self) -> str:
        return to_files(Counter(kind for move in self.moves for kind in move.kinds))

    def applied_to(self, conversation: Conversation, put_back: Collection[int]) -> Conversation:
        """It passes over what has changed, or been edited, since it was planned."""
        edits = dict(conversation.edits)
        for move in self.moves:
            now = conversation.history.original(move.item.id)
            if now and now.digest == move.item.digest and now.id not in put_back:
                edits.setdefault(now.id, ItemEdit(move.change))
        return conversation.changed(edits=edits)


def size_to_fit(written: str, budget: Budget) -> int | None:
    """None for a share of a limit that is unknown."""
    if budget.limit is None:
        return None if written.strip().endswith("%") else parse_fit(written, 0)
    share = _MOST_SHARE_BEFORE_COMPACTION if _compacts(budget) else 1
    return min(parse_fit(written, budget.limit), int(budget.limit * share))


def tokens_of(conversation: Conversation, budget: Budget) -> int:
    return budget.request_tokens(sum(conversation.outbound.sizes))


def plan_fitting(
    conversation: Conversation, budget: Budget, size: int, folder: str, put_back: Collection[int]
) -> Fitting | None:
    """None if none is needed, or worth its cost. The latest exchange always stays."""
    history, tokens = conversation.history, tokens_of(conversation, budget)
    latest = _latest_exchange(conversation)
    # The next exchange is taken to be as large as this one.
    next_tokens = tokens + budget.tokens_of(sum(history.items[at].size for at in latest))
    is_urgent = _compacts(budget) and next_tokens >= (budget.limit or 0)
    if tokens <= size and not is_urgent:
        return None

    def is_worthwhile(saved_size: int) -> bool:
        gain = budget.tokens_of(saved_size)
        solves_it = is_urgent or tokens - gain <= size
        return gain >= tokens * (_LEAST_GAIN if solves_it else _LEAST_GAIN_IF_STILL_OVER)

    taken = {*conversation.edits, *put_back}
    free = [at for at in range(latest.start) if history.ids[at] not in taken]
    most_savings = (most_saving(history.items[at], folder) for at in free)
    if not any(map(is_worthwhile, accumulate(most_savings))):
        return None
    first_recent = _start_of_recent_work(conversation, budget, size)
    moves, saved = [], 0
    for position in free:
        # Recent work goes only as far as it must.
        goal = size * _AIM if position < first_recent else min(size, tokens * (1 - _LEAST_GAIN))
        if tokens - budget.tokens_of(saved) <= goal:
            break
        if move := move_of(history, position, folder):
            moves.append(move)
            saved += move.saved_size
    return Fitting(moves) if moves and is_worthwhile(saved) else None


def _compacts(budget: Budget) -> bool:
    return bool(budget.known_limit and budget.known_limit.compacts)


def _latest_exchange(conversation: Conversation) -> range:
    history = conversation.history
    return history.exchange_at(len(history.items) - 1) if history.items else range(0)


def _start_of_recent_work(conversation: Conversation, budget: Budget, size: int) -> int:
    items, recent_size = conversation.history.items, 0
    for position in reversed(range(len(items))):
        recent_size += items[position].size
        if budget.tokens_of(recent_size) > size * _RECENT_SHARE:
            return position + 1
    return 0
