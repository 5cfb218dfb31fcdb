"""What is known of a session with a dialect, beyond its file."""

import hashlib
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from ctxls.conversation.history import History
from ctxls.conversation.items import Item
from ctxls.conversation.state import Conversation
from ctxls.core.columns import Columns
from ctxls.core.facts import Facts
from ctxls.formats.native.document import NativeDocument


class Evidence(StrEnum):
    """What an error says of its cause."""

    PLACE = "place"
    """A position or an ID."""
    DESCRIPTION = "description"
    """A tool, a field or a kind of block."""
    MISSING_THINKING = "missing-thinking"
    OVERFLOW = "overflow"
    NONE = "none"


class Place(NamedTuple):
    item: int
    piece: int | None


class Refusal(NamedTuple):
    """The provider's answer to the last request, as it is stored. Its message is untrusted text."""

    message: str
    item: int | None = None
    """With `piece`, the first suspect."""
    piece: int | None = None
    digest: str = ""
    """The `repair_digest` of the request."""
    most_tokens: int | None = None
    """The limit that it names, if the request was too long."""
    evidence: str = Evidence.PLACE
    other_suspects: Sequence[Any] = ()
    rounds: int = 0
    """How many repairs it has come back after."""
    settled: Sequence[int] = ()
    """The items whose edits are no guess at this refusal, and are never taken back."""
    last_edit: int = 0
    """The number of the latest revision that was an edit."""

    @property
    def places(self) -> list[Place]:
        first = [] if self.item is None else [Place(self.item, self.piece)]
        return first + [Place(*each) for each in self.other_suspects]


def repair_digest(view: Sequence[Item], history: History) -> str:
    """It changes with an edit, but not when the same history is sent with another prompt."""
    positions = (history.positions.get(item.id, -1) for item in view)
    moves = sum(one > other for one, other in pairwise(positions))
    counts = f"{len(history.items) - len(view)} {moves}".encode()
    data = b"".join([counts, *(item.repair_digest for item in view)])
    return hashlib.blake2b(data, digest_size=8).hexdigest()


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
