"""What every HTTP API offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from ctxls.core.parts import WireMessage
from ctxls.dialects.endpoints.body import Body, RawMessage, to_json

Json = dict[str, Any]
Operation = Literal["generate", "compact", "count"]


@dataclass(frozen=True)
class Prompt:
    """What a request gives the model."""

    history: Sequence[RawMessage]
    model: str | None = None
    instructions: str | None = None
    """Only what the provider counts, and binds thinking to. So too for `tools`."""
    tools: Sequence[Json] = ()
    continues: str | None = None
    """The provider's name for the earlier messages, where it keeps them itself."""
    is_setup_redacted: bool = False
    """A redaction has changed the instructions or the tools."""

    @property
    def opening(self) -> bytes:
        """The instructions and the first message, to search for an agent's own wording."""
        first = b"".join(map(_as_json, self.history[:1]))
        return (self.instructions or "").encode(errors="replace") + first

    def latest(self, count: int) -> list[bytes]:
        return list(map(_as_json, self.history[-count:]))


def _as_json(message: RawMessage) -> bytes:
    return message if isinstance(message, bytes) else to_json(message)


@dataclass(frozen=True)
class Reply:
    messages: list[WireMessage]
    input_tokens: int | None = None
    id: str | None = None
    """The name by which a later request may continue from it."""


class ReplyAssembler(ABC):
    """Builds a reply from the events of a stream. An event of the wrong shape may raise."""

    has_ended = False
    """The stream's last event has come."""

    @abstractmethod
    def take(self, event: Json) -> None: ...

    @abstractmethod
    def reply(self) -> Reply | None:
        """None if the stream failed, or has not come far enough."""


class Endpoint(ABC):
    dialect: ClassVar[str]
    history_member: ClassVar[str]
    operations: ClassVar[Mapping[str, Operation]]
    """By how the path ends."""
    envelopes: ClassVar[tuple[str, ...]] = ()
    """A body that has one of these members holds the request there."""

    @abstractmethod
    def read(self, body: Body) -> Prompt:
        """Raises `UnreadableBodyError`."""

    @abstractmethod
    def write(
        self, body: Body, history: Sequence[RawMessage], added_instructions: str
    ) -> list[bytes]:
        """The pieces of the body, with another history and any instructions after its own."""

    @abstractmethod
    def read_reply(self, reply: Json) -> Reply:
        """Of a reply that was not streamed. One of the wrong shape may raise."""

    @abstractmethod
    def assembler(self) -> ReplyAssembler: ...

    def model_in(self, path: str) -> str | None:
        """For an API that names the model in the URL."""
        return None

    def messages_added_to(self, history: Sequence[RawMessage]) -> int:
        """How many messages `write` puts before this history to hold added instructions."""
        return 0

    def error(self, status: int, message: str) -> Json:
        """In OpenAI's shape, which most other providers copy."""
        kind = "invalid_request_error" if status < 500 else "server_error"
        return {"error": {"message": message, "type": kind, "param": None, "code": None}}


def objects_in(value: object) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def token_count(usage: object, *fields: str) -> int | None:
    """The sum of these fields. A provider that does not count reports zero."""
    counts = map(usage.get, fields) if isinstance(usage, dict) else ()
    return sum(count for count in counts if type(count) is int and count > 0) or None


def paragraphs(*texts: str | None) -> str:
    return "\n\n".join(filter(None, texts))
