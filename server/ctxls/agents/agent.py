"""What the rest of ctxls may ask about an agent."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ctxls.agents.launch import Invocation, Launch, Routes
from ctxls.agents.limits import LimitClues
from ctxls.agents.sender import Purpose, Sender
from ctxls.core.tokens import Limit

if TYPE_CHECKING:
    from ctxls.agents.jsonl import Row
    from ctxls.agents.saved import Store
    from ctxls.conversation.state import Conversation
    from ctxls.core.parts import WireMessage
    from ctxls.dialects.endpoints.body import RawMessage
    from ctxls.dialects.endpoints.endpoint import Prompt

Namer = Callable[[Sender, "Prompt"], Sender]
QuotationEditor = Callable[[Sequence["RawMessage"], "Conversation"], Sequence["RawMessage"]]


@dataclass(frozen=True)
class Agent:
    name: str
    """Of its program."""
    title: str
    prepare: Callable[[Invocation, Routes], Launch]
    resume_options: Sequence[str] = ()
    """Followed by the conversation's ID."""
    limit: Callable[[LimitClues], Limit | None] = lambda clues: None
    """Where it compacts or stops. None leaves it to the table of models."""
    read_headers: Callable[[Mapping[str, str]], Sender | None] = lambda headers: None
    """None if the request is not this agent's. The headers ignore letter case."""
    evident_purpose: Callable[["Prompt"], Purpose | None] = lambda prompt: None
    """For a request whose headers do not say what it is for."""
    namer: Callable[[Invocation], Namer] | None = None
    """For an agent that sends no ID, makes what finds one elsewhere. It runs on a worker."""
    as_in_a_turn: "Callable[[RawMessage], RawMessage] | None" = None
    """For an agent whose other requests spell a message differently, which edits would miss."""
    edit_quotation: QuotationEditor | None = None
    """For an agent whose request for a summary quotes the history, which edits by message miss."""
    quoted_start: "Callable[[Sequence[RawMessage], Conversation], int] | None" = None
    """How many of a conversation's messages such a request quotes, if that proves it a fork."""
    extension_dialect: str | None = None
    """For an agent whose extension gives the gateway its messages, in place of its requests."""
    store: "Callable[[Mapping[str, str]], Store] | None" = None
    """Opens its saved conversations, given the environment. It imports the code only then."""
    sample: "Callable[[Sequence[WireMessage], str, str], list[Row]] | None" = None
    """The rows of the demo's transcript, given its messages, its project and a refusal."""
