"""pydantic-ai's messages, in the JSON form that it gives them for storage."""

from collections.abc import Sequence
from dataclasses import is_dataclass
from typing import Any

from ctxls.core.errors import MalformedMessageError
from ctxls.core.parts import Part, Role, Segment, WireMessage
from ctxls.dialects.dialect import Dialect
from ctxls.dialects.fields import as_object
from ctxls.dialects.pydantic_ai import requests, responses
from ctxls.dialects.pydantic_ai.items import NO_TIME


class PydanticAI(Dialect):
    """A response is one segment, and a request is one for each of its parts.

    Timestamps are not used as IDs: a server that rebuilds its history stamps it anew each time.
    """

    name = "pydantic-ai"

    def decode(self, message: WireMessage) -> list[Segment]:
        kind, parts = as_object(message, "it").get("kind"), message.get("parts")
        if kind not in ("request", "response"):
            raise MalformedMessageError("its `kind` is neither request nor response")
        if not isinstance(parts, list):
            raise MalformedMessageError("`parts` is not a list")
        blocks = [as_object(part, "a part") for part in parts]
        if kind == "response":
            return [Segment("assistant", responses.read(blocks, message), source=message)]
        segments = [requests.read(block, message) for block in blocks]
        return segments or [Segment("user", (), source=message)]

    def encode(self, segments: Sequence[Segment]) -> WireMessage:
        first = segments[0]
        kind = "response" if first.role == "assistant" else "request"
        old = first.source
        if not old or old["kind"] != kind:
            old = {"kind": kind, "parts": [], "timestamp": NO_TIME}
        if kind == "response":
            return old | {"parts": responses.write(first.parts, old)}
        return old | {"parts": [requests.write(segment) for segment in segments if segment.parts]}

    def share_message(self, first: Segment, second: Segment) -> bool:
        return "assistant" not in (first.role, second.role) and super().share_message(first, second)

    def split(self, segment: Segment) -> list[Segment]:
        is_request = segment.source is not None and segment.source["kind"] == "request"
        return requests.split(segment) if is_request and segment.role == "user" else [segment]

    def takes_cache(self, part: Part, role: Role) -> bool:
        return role == "user" and requests.is_prompt_content(part)

    def to_wire(self, messages: Sequence[Any]) -> Sequence[WireMessage]:
        return [_dump(message) if _is_message_object(message) else message for message in messages]

    def from_wire(self, message: WireMessage) -> Any:
        from pydantic_ai.messages import ModelMessagesTypeAdapter

        return ModelMessagesTypeAdapter.validate_python([message])[0]


def _is_message_object(message: object) -> bool:
    return is_dataclass(message) and getattr(message, "kind", None) in ("request", "response")


def _dump(message: Any) -> WireMessage:
    # The framework is an optional dependency, and is slow to import.
    from pydantic_ai.messages import ModelMessagesTypeAdapter

    # A model sees a tool's return value by its aliases. Metadata may be any object.
    dumped: list[WireMessage] = ModelMessagesTypeAdapter.dump_python(
        [message], mode="json", by_alias=True, fallback=str
    )
    return dumped[0]
