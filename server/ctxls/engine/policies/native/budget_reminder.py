"""Tells a model that may edit its own context that it is nearly full.

A reminder is a note like any other. Taking it out of the next request would break the prompt cache,
and the thinking that is bound to it.
"""

from ctxls.conversation.edits import ItemEdit, Placement, change_of
from ctxls.conversation.pieces import Piece, PieceKind, Spelling
from ctxls.conversation.state import Conversation
from ctxls.core.tokens import Budget
from ctxls.engine import prompts

_SHARE_BETWEEN_REMINDERS = 0.08


def is_nearly_full(tokens: int, budget: Budget) -> bool:
    return budget.near_limit is not None and tokens >= budget.near_limit


def with_reminder(
    conversation: Conversation, budget: Budget, tokens: int, reminded_at: int
) -> Conversation | None:
    """None if none is due."""
    limit = budget.limit
    if not (limit and is_nearly_full(tokens, budget)):
        return None
    # A system message has to stay last, or just before a reply.
    last = next(
        (item for item in reversed(conversation.history.items) if item.role != "system"), None
    )
    if (
        not last
        or last.role == "assistant"
        or tokens < reminded_at + limit * _SHARE_BETWEEN_REMINDERS
    ):
        return None
    places = (edit.place for edit in conversation.edits.values() if edit.place)
    rank = 1 + max((place.rank for place in places), default=0)
    text = Piece(PieceKind.TEXT, text=prompts.lasting_reminder(tokens, limit))
    note = ItemEdit(change_of(None, Spelling("user", (text,))), Placement(last.id, rank), True)
    note_id = conversation.next_id
    return conversation.changed(edits={**conversation.edits, note_id: note}, next_id=note_id + 1)
