"""What a model reads of a history, whatever messages an agent has packed it into.

An agent's transcript and its request hold the same parts, but may join and pad them differently.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ctxls.conversation.measures import segment_digest
from ctxls.core.parts import Call, Part, Role, Segment, Text, Thinking


class Content(NamedTuple):
    role: Role
    part: Part

    def digest(self, key: bytes) -> bytes:
        return segment_digest(Segment(self.role, (self.part,)), key)

    @property
    def is_spoken(self) -> bool:
        """Agents add, move and drop the rest as their model requires."""
        return self.role != "system" and not isinstance(self.part, Thinking)


def contents_of(segments: Iterable[Segment]) -> list[Content]:
    sent = ((each.role, part) for each in segments if each.is_sent for part in each.parts)
    trimmed = (
        Content(role, Text(part.text.strip()) if isinstance(part, Text) else part)
        for role, part in sent
    )
    return [each for each in trimmed if each.part != Text("")]


def spoken(segments: Iterable[Segment]) -> list[Content]:
    return [each for each in contents_of(segments) if each.is_spoken]


def added_since(requested: Sequence[Segment], saved: Sequence[Segment]) -> int | None:
    """How many parts a transcript has after those of a request. None if the two disagree.

    In sending, an agent may add text in tags, or wrap a text. It drops a call with no result.
    """
    stored, matched = spoken(saved), 0
    for each in spoken(requested):
        if matched < len(stored) and _is_sent_as(stored[matched], each):
            matched += 1
        elif not (_is_tagged(each) or isinstance(each.part, Call)):
            return None
    return len(stored) - matched


def _is_sent_as(stored: Content, sent: Content) -> bool:
    if isinstance(stored.part, Text) and isinstance(sent.part, Text) and sent.role != "assistant":
        is_wrapped = stored.part.text in sent.part.text and sent.part.text.endswith(">")
        return stored.role == sent.role and (stored == sent or is_wrapped)
    return stored == sent or stored.digest(b"") == sent.digest(b"")


def _is_tagged(content: Content) -> bool:
    text = content.part.text if isinstance(content.part, Text) else ""
    return content.role != "assistant" and text.startswith("<") and text.endswith(">")
