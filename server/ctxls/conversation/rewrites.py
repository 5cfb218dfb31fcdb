"""Evidence that a segment is the agent's rewrite of an earlier one, and not a new one."""

import re

from ctxls.conversation.removals import DISTINCTIVE_LENGTH
from ctxls.core.alignment import differing_middle
from ctxls.core.call_ids import number_in
from ctxls.core.parts import Call, Part, Result, Segment, Text

# Some servers number calls from `call_0` in every reply.
_SHORTEST_UNIQUE_ID = 12
_NUMBER = re.compile(r"\d+")


def is_distinctive(segment: Segment) -> bool:
    """Whether it is unlikely to be said twice by chance, as "yes" is."""
    texts = [part.text for part in segment.parts if isinstance(part, Text)]
    has_more_than_text = len(texts) < len(segment.parts)
    is_long = sum(map(len, texts)) >= DISTINCTIVE_LENGTH
    return bool(segment.wire_id) or has_more_than_text or is_long


def shares_wire_id(old: Segment, new: Segment) -> bool:
    """For two segments in the same place. An agent that clears a result keeps its call's ID."""
    return old.role == new.role and not _wire_ids(old).isdisjoint(_wire_ids(new))


def _wire_ids(segment: Segment) -> set[str]:
    ids = {part.id for part in segment.parts if isinstance(part, Call)} | {segment.wire_id}
    unique = {each for each in ids if len(each) >= _SHORTEST_UNIQUE_ID and not number_in(each)}
    return unique | {part.call_id for part in segment.parts if isinstance(part, Result)}


def resembles(old: Segment, new: Segment) -> bool:
    """Whether a part of one is still in the other, whole or for the most part."""
    if old.role != new.role or old.role == "tool":
        return False
    return any(_is_alike(before, after) for before in old.parts for after in new.parts)


def only_adds_or_removes(old: Segment, new: Segment) -> bool:
    """Whether one holds all of the other, as when the agent adds or drops a reminder."""
    if old.role != new.role or old.role == "tool" or not old.parts or not new.parts:
        return False
    is_kept = all(any(_is_within(part, later) for later in new.parts) for part in old.parts)
    return is_kept or all(part in old.parts for part in new.parts)


def differs_only_in_numbers(old: Segment, new: Segment) -> bool:
    """For a distinctive text. Where the wire names its messages, the names must agree too."""

    def words(segment: Segment) -> list[Part | str]:
        return [_NUMBER.sub("0", p.text) if isinstance(p, Text) else p for p in segment.parts]

    is_same_kind = (old.role, old.wire_id) == (new.role, new.wire_id)
    return is_same_kind and is_distinctive(old) and words(old) == words(new)


def _is_within(old: Part, new: Part) -> bool:
    """A text counts only as whole lines: "go" is not within "go back"."""
    if isinstance(old, Text) and isinstance(new, Text):
        return f"\n{old.text.strip()}\n" in f"\n{new.text.strip()}\n"
    return old == new


def _is_alike(old: Part, new: Part) -> bool:
    if isinstance(old, Call) and isinstance(new, Call):
        if number_in(old.id):
            # The agent may give an ID of its own to a call that came without one.
            return (old.name, old.arguments) == (new.name, new.arguments)
        return (old.id, old.name) == (new.id, new.name)
    if not isinstance(old, Text) or not isinstance(new, Text):
        return old == new
    if old.text.strip() and old.text.strip() in new.text:
        return True
    middle = differing_middle(old.text, new.text)
    shared = len(old.text) - (middle.old_end - middle.old_start)
    return shared >= max(min(len(old.text), len(new.text)) // 2, DISTINCTIVE_LENGTH)
