"""Decides which notes go when the agent drops the turns around them.

After a rewind a note moves to the nearest earlier message. After a compaction it is in the
summary, and after a slide of the window it is as old as its neighbour, so it goes too. It comes
back if that neighbour does.
"""

from collections.abc import Iterable, Sequence

from ctxls.conversation.edits import Edits
from ctxls.conversation.history import History
from ctxls.conversation.items import Item
from ctxls.conversation.state import Conversation


def without_summarised_notes(before: Conversation, history: History, edits: Edits) -> Edits:
    notes = {item for item, edit in edits.items() if edit.is_note}
    if not notes:
        return edits
    old, new = _spoken(before.history.items), _spoken(history.items)
    has_lost_reply = any(i.role == "assistant" and i.id not in history.positions for i in old)
    if not has_lost_reply:
        return edits
    if _is_rewind(old, new, history):
        return edits if before.is_named else _without_lost_stand_ins(before, history, edits)
    is_slide = _is_slide(before.history, new, old[-1])
    lost = {}
    for note, earlier, later in _with_neighbours(before, notes):
        neighbours = [earlier] if is_slide else [earlier, later]
        if gone := [item for item in neighbours if item and item not in history.positions]:
            lost[note] = edits[note]._replace(awaits=gone[0])
    return {**edits, **lost} if lost else edits


def last_replaced(conversation: Conversation) -> dict[int, int]:
    """For each note that stands where turns were deleted, the last of those turns.

    Such a note may speak of any of them, so it goes to a fork only if all of them do.
    """
    spoken = [item.id for item in _spoken(conversation.history.items)]
    preceding = dict(zip([*spoken[1:], None], spoken, strict=False))
    shown = {item.id for item in conversation.view}
    notes = {item for item, edit in conversation.edits.items() if edit.is_note}
    before_later = (
        (n, preceding.get(later)) for n, _, later in _with_neighbours(conversation, notes)
    )
    return {note: item for note, item in before_later if item is not None and item not in shown}


def _without_lost_stand_ins(before: Conversation, history: History, edits: Edits) -> Edits:
    """Hides each note whose replaced turns are gone: without an ID, a rewind may be a fork."""
    lost = {
        note: edits[note]._replace(awaits=replaced)
        for note, replaced in last_replaced(before).items()
        if replaced not in history.positions
    }
    return {**edits, **lost} if lost else edits


def _spoken(items: Iterable[Item]) -> list[Item]:
    return [item for item in items if item.role != "system"]


def _is_rewind(old: Sequence[Item], new: Sequence[Item], history: History) -> bool:
    """What remains is the start of the old history."""
    kept = sum(item.id in history.positions for item in old)
    if not kept or [item.id for item in old[:kept]] != [item.id for item in new[:kept]]:
        return False
    return not _is_followed_by_summary(new, kept - 1)


def _is_slide(previous: History, new: Sequence[Item], last: Item) -> bool:
    """The old history's end remains, and nothing new stands before it."""
    end = next((at for at, item in enumerate(new) if item.id == last.id), None)
    if end is None or _is_followed_by_summary(new, end):
        return False
    return all(item.id in previous.positions for item in new[:end])


def _is_followed_by_summary(items: Sequence[Item], index: int) -> bool:
    """An agent that keeps the prompts puts its summary after them, where a reply would stand."""
    return [item.role for item in items[index : index + 2]] == ["user", "user"]


def _with_neighbours(
    conversation: Conversation, notes: set[int]
) -> Iterable[tuple[int, int | None, int | None]]:
    """Each note that is shown, with the agent's items before and after it."""
    earlier, waiting = None, []
    for item in [*_spoken(conversation.view), None]:
        if item and item.id in notes:
            waiting.append(item.id)
            continue
        later = item.id if item else None
        yield from ((note, earlier, later) for note in waiting)
        earlier, waiting = later, []
