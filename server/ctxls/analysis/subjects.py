"""What a turn is about, in the words that every outline, picker and list uses for it."""

from collections.abc import Callable

from ctxls.core.document import AnyDocument
from ctxls.core.outline import CallOutline, Entry

EntryAt = Callable[[int], Entry | None]
_FARTHEST_CALL = 200


def subject_at(document: AnyDocument, index: int) -> str:
    """Inert, such as `bash: pytest -q` or `result of bash: pytest -q`."""
    return subject_among(lambda at: document.blocks[at].entry, index)


def subject_among(entry_at: EntryAt, index: int) -> str:
    """For a version of which only a few blocks are loaded."""
    if (entry := entry_at(index)) is None:
        return ""
    call = answered_call(entry_at, index)
    return f"result of {call.name}" if call else entry.summary


def answered_call(entry_at: EntryAt, index: int) -> CallOutline | None:
    """Of calls with one ID, or with none, each takes one result, in order."""
    entry, answered = entry_at(index), 0
    if entry is None or (call_id := entry.answers) is None:
        return None
    for earlier in map(entry_at, range(index - 1, max(index - _FARTHEST_CALL, -1), -1)):
        if earlier is None:
            continue
        if calls := [call for call in earlier.calls if call.id == call_id]:
            return calls[answered] if answered < len(calls) else None
        if earlier.answers == call_id:
            answered += 1
        elif not call_id:
            break
    return None
