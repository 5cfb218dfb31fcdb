"""What is known of a session with a dialect, beyond its file."""

from collections.abc import Container
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ctxls.conversation.items import Item
from ctxls.conversation.state import Conversation
from ctxls.core.columns import Columns
from ctxls.core.facts import Facts
from ctxls.formats.native.document import NativeDocument


class Refusal(NamedTuple):
    """The provider's answer to the last request. Its message is untrusted text."""

    message: str
    item: int | None = None
    piece: int | None = None
    digest: str = ""
    """Of that item, or else of all the items, as they were."""
    most_tokens: int | None = None
    """The limit that it names, if the request was too long."""


@dataclass(frozen=True, eq=False)
class AcceptedState:
    conversation: Conversation
    document: NativeDocument
    """It has one block for each item of the conversation's view."""
    known_parts: Container[str] = frozenset()
    """The IDs of all the parts that a `CTX_PART` line has ever named."""
    is_answered: bool = False
    """The history ends with a reply, which the agent has yet to act on."""
    refusal: Refusal | None = None
    fixed_secrets: tuple[str, ...] = ()
    """A description of each credential in the instructions and tools."""

    @property
    def items(self) -> list[Item | None]:
        """Even an empty file has a block."""
        return [*self.conversation.view] or [None]

    @cached_property
    def columns(self) -> Columns:
        return Columns(self.conversation.view)


@dataclass(frozen=True, slots=True)
class NativeFacts(Facts):
    state: AcceptedState | None = field(default=None)


def state_of(facts: Facts) -> AcceptedState | None:
    """None if the ledger could not be read."""
    return facts.state if isinstance(facts, NativeFacts) else None
