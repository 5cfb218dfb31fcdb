"""Which of its source's edits a fork inherits.

IDs rise in the order in which items were first seen. So the newest item that the two share, the
*fork point*, divides their common past from what only the source had.
"""

from ctxls.conversation import rewrites
from ctxls.conversation.edits import Edits, ItemEdit
from ctxls.conversation.history import History
from ctxls.conversation.items import START
from ctxls.conversation.notes import last_replaced
from ctxls.conversation.state import Conversation


def fork_point(source: Conversation, history: History) -> int:
    """`history` is the fork's, with the source's IDs. An item that only resembles is not shared."""

    def is_shared(position: int) -> bool:
        item, segment = history.ids[position], history.segments[position]
        original = source.history.original(item)
        is_same = source.links.has_version(item, history.digests[position])
        is_renewed = original is not None and rewrites.shares_wire_id(original.segment, segment)
        return segment.role != "system" and (is_same or is_renewed)

    shared = filter(is_shared, range(len(history.ids)))
    return max((history.ids[position] for position in shared), default=START)


def inherited_edits(source: Conversation, point: int) -> Edits:
    """An edit of the common past is kept even if it lies dormant, since a rewind may wake it."""
    replaced, shown = last_replaced(source), {item.id for item in source.view}
    first = next((item.id for item in source.history.items if item.role != "system"), START)

    def is_inherited(item: int, edit: ItemEdit) -> bool:
        if not edit.is_note or edit.place is None:
            return item <= point
        neighbour = _spoken_at_or_before(edit.place.after, source.history)
        return replaced.get(item, first if neighbour == START else neighbour) <= point

    def kept_dormant(item: int, edit: ItemEdit) -> ItemEdit:
        is_hidden = edit.is_note and edit.awaits is None and item not in shown
        return edit._replace(awaits=edit.place.after) if is_hidden and edit.place else edit

    kept = {i: kept_dormant(i, edit) for i, edit in source.edits.items() if is_inherited(i, edit)}
    return source.edits if kept == source.edits else kept


def _spoken_at_or_before(item: int, history: History) -> int:
    position = history.positions.get(item)
    if position is None:
        return item
    earlier = (each for each in reversed(history.items[: position + 1]) if each.role != "system")
    return next((each.id for each in earlier), START)
