"""A message of any provider, as typed parts.

A dialect reads one wire message as one or more *segments*. A segment is what a file shows as one
turn: it has one role, and at most one tool result. So an Anthropic message with two results and a
reminder is three segments, while most messages are one.

Every part keeps the wire block that it came from, so that a changed part is written with the
fields that we do not know. Equality covers only what the model reads.
"""

import base64
import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from ctxls.core import pictures

Role = Literal["user", "assistant", "tool", "system"]
WireMessage = dict[str, Any]


@dataclass(frozen=True, slots=True, kw_only=True)
class _Part:
    source: Any = field(default=None, compare=False, repr=False)
    """Whatever the dialect needs to write this part again. None for a new part."""

    cache: Any = field(default=None, compare=False, repr=False)
    """The agent's cache marker on this part, which may be given to another part."""


@dataclass(frozen=True, slots=True)
class Text(_Part):
    text: str


@dataclass(frozen=True)
class Image(_Part):
    """An image whose bytes are in the message. One that is given by URL is `Opaque`."""

    media_type: str
    data: str = field(repr=False)
    """Base64 as the agent gave it, which need not be valid."""

    def decoded(self) -> bytes:
        """Empty if the data is not base64."""
        try:
            return base64.b64decode(self.data)
        except ValueError:
            return b""

    @cached_property
    def picture(self) -> pictures.Picture | None:
        return pictures.inspect(self.decoded())

    @property
    def is_readable(self) -> bool:
        return self.picture is not None and self.picture.media_type == self.media_type

    @property
    def base64_length(self) -> int:
        return len(self.data)

    @cached_property
    def id(self) -> str:
        """The hash of its bytes. A wrong type counts too, since the same bytes may come twice."""
        data = self.decoded()
        if pictures.media_type_of(data) != self.media_type:
            data = f"{self.media_type}\0{self.data}".encode("utf-8", "surrogatepass")
        return hashlib.sha256(data).hexdigest()


@dataclass(frozen=True, slots=True)
class Call(_Part):
    id: str
    name: str
    arguments: str
    """JSON text, unless the tool takes free text."""

    takes_json: bool = True


@dataclass(frozen=True, slots=True)
class Result(_Part):
    """The first part of every `tool` segment, and of no other. The rest are its content."""

    call_id: str
    tool: str = field(default="", compare=False)
    """The tool's name, in the dialects that repeat it in a result."""

    is_error: bool = False
    answers: Call | None = field(default=None, compare=False, repr=False)
    """Set on a new result, since the form of a result may depend on that of its call."""

    is_running: bool = field(default=False, compare=False)
    """Its call is still open, so later messages may hold more results for it."""

    stands_alone: bool = field(default=False, compare=False)
    """It names a tool and no call, which OpenAI's Responses API allows."""


@dataclass(frozen=True, slots=True)
class Thinking(_Part):
    text: str
    """What is readable of it, which may be nothing."""

    signature: str = field(default="", repr=False)
    """The signature, or the encrypted content."""

    binds_to_prefix: bool = False
    """Anthropic signed it, so it is valid only after the messages that it first followed."""

    leads_next_segment: bool = False
    """An OpenAI reasoning item, which is valid only before the item that followed it."""


@dataclass(frozen=True, slots=True)
class Opaque(_Part):
    """Anything that cannot be edited as text, and every kind that the dialect does not know."""

    kind: str
    content: str = field(repr=False)
    """The block as JSON with sorted keys and no cache marker."""

    text: str = field(default="", compare=False)
    """What is readable of it."""

    link: str = field(default="", compare=False)
    """Parts with one link are valid only together, as a provider's own call and its result."""


Part = Text | Image | Call | Result | Thinking | Opaque


def is_reference(part: Part) -> bool:
    """It stands for an item that the provider has stored, which may be a call or a result."""
    return isinstance(part, Opaque) and part.kind == "item_reference"


def is_compaction(part: Part) -> bool:
    """Anthropic ignores all before it. One without a summary has failed, and does nothing."""
    return isinstance(part, Opaque) and part.kind == "compaction" and bool(part.text)


@dataclass(frozen=True, slots=True)
class Segment:
    role: Role
    """`system` also stands for `developer`, and for anything else that is read-only."""

    parts: tuple[Part, ...]
    wire_id: str = ""
    """The wire's own name for it, such as an item's ID or a timestamp. Never a call's ID."""

    source: WireMessage | None = field(default=None, compare=False, repr=False)
    """The message that it came from. None for a new segment."""

    is_sent: bool = True
    """False for what the agent keeps but leaves out of its requests, such as an aborted reply."""
