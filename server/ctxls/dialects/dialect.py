"""What every dialect offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from ctxls.core.parts import Call, Image, Part, Role, Segment, Thinking, WireMessage
from ctxls.dialects.providers.anthropic import BEHIND_A_FRAMEWORK
from ctxls.dialects.providers.provider import Provider


class Dialect(ABC):
    name: ClassVar[str]

    provider: ClassVar[Provider] = BEHIND_A_FRAMEWORK
    """Whose wire format it is."""
    has_calls_among_blocks: ClassVar[bool] = False
    """A message's blocks include its thinking, calls and results, so an error counts those too."""
    calls_follow_user: ClassVar[bool] = False
    """A reply with calls may neither open a request nor follow another reply."""

    @abstractmethod
    def decode(self, message: WireMessage) -> list[Segment]:
        """At least one segment. Raises `InvalidMessageError` for what is not of this dialect.

        A message that the provider would refuse is read all the same, so that it can be mended.
        """

    @abstractmethod
    def encode(self, segments: Sequence[Segment]) -> WireMessage:
        """Writes segments that `share_message`, and changes none of their sources.

        `encode(decode(message))` equals `message`. A segment may differ from its source in its
        role, its parts and their cache markers, and may have lost its `wire_id`.
        """

    def share_message(self, first: Segment, second: Segment) -> bool:
        """Whether two neighbours belong in one wire message."""
        return first.source is not None and first.source is second.source

    def split(self, segment: Segment) -> list[Segment]:
        """An edited segment as segments that `encode` takes, where one message cannot hold it."""
        return [segment]

    def can_hold(self, part: Part, role: Role) -> bool:
        """Whether the provider takes such a part in a segment of this role."""
        if isinstance(part, Call | Thinking):
            return role == "assistant"
        return role != "assistant" or not isinstance(part, Image)

    def takes_cache(self, part: Part, role: Role) -> bool:
        """Whether a cache marker may be moved to this part."""
        return False

    def to_wire(self, messages: Sequence[Any]) -> Sequence[WireMessage]:
        """A framework's own message objects as JSON data."""
        return messages

    def from_wire(self, message: WireMessage) -> Any:
        return message
