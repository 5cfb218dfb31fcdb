"""A result that arrives after the person has moved turns around its call goes to that call."""

from collections.abc import Iterable, Sequence

from ctxls.conversation.history import History
from ctxls.conversation.items import Item
from ctxls.conversation.remedies import reply_of
from ctxls.conversation.state import Conversation
from ctxls.core.parts import Result


def with_results_at_their_calls(
    view: Sequence[Item], arrivals: Iterable[Item], history: History
) -> list[Item]:
    """`arrivals` are the items of the view that the person has not seen."""
    turns = list(view)
    for result in arrivals:
        first = result.segment.parts[0] if result.segment.parts else None
        position = history.positions.get(result.id)
        if not isinstance(first, Result) or position is None:
            continue
        reply, at = history.exchange_at(position).start, turns.index(result)
        replies = ((index, reply_of(turns[index], history)) for index in range(at - 1, -1, -1))
        spoken = ((index, each) for index, each in replies if each is not None)
        # A note or a prompt between the two needs no move, since it is sent after the result.
        if next(spoken, (0, reply))[1] == reply:
            continue
        if (
            place := next((index + 1 for index, each in spoken if each == reply), None)
        ) is not None:
            while turns[place].role == "tool":
                place += 1
            turns.insert(place, turns.pop(at))
    return turns


def with_late_results_placed(conversation: Conversation, earlier: History) -> Conversation:
    """For a conversation that has just received a history in the place of `earlier`."""
    if not any(edit.place and not edit.is_note for edit in conversation.edits.values()):
        return conversation
    view = conversation.view
    arrivals = [item for item in view if item.role == "tool" and item.id not in earlier.positions]
    turns = with_results_at_their_calls(view, arrivals, conversation.history)
    return conversation if turns == view else conversation.with_turns(turns)
