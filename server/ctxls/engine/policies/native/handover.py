"""Retires the edits that a history already holds, and brings back those that it has lost."""

from typing import NamedTuple

from ctxls.conversation.history import History
from ctxls.conversation.state import Conversation
from ctxls.conversation.write_backs import Fate, WriteBack, pairs_in, with_lost, without_written
from ctxls.store.transaction import Transaction
from ctxls.store.write_backs import write_backs_in, written_edits


class Handover(NamedTuple):
    conversation: Conversation
    """With the edits that the history still needs."""
    write_backs: list[WriteBack] | None = None
    """None unless a fate has changed."""


def handover(transaction: Transaction, conversation: Conversation, history: History) -> Handover:
    edits, before = conversation.edits, write_backs_in(transaction)
    if not before:
        return Handover(conversation)
    pairs = pairs_in(history.items[: max(each.reach for each in before) * 2], conversation.key)
    after = [each.judged(pairs) for each in before]
    for old, new in zip(before, after, strict=True):
        if new.fate is Fate.WRITTEN and old.fate is not Fate.WRITTEN:
            edits = without_written(edits, written_edits(transaction, new.number))
    for old, new in zip(before[::-1], after[::-1], strict=True):
        if old.fate is Fate.WRITTEN and new.fate is not Fate.WRITTEN:
            edits = with_lost(edits, written_edits(transaction, new.number), conversation, history)
    if after == before:
        return Handover(conversation)
    return Handover(conversation.detached(edits=edits), after)
