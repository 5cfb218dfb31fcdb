"""What a session returns. A `revision` is the ledger's number, as in `ctxls log`."""

from dataclasses import dataclass
from typing import Any

from ctxls.core.format import FormatName
from ctxls.dialects.pi_messages import Message


@dataclass(frozen=True)
class Appended:
    revision: int
    """The latest accepted one, or 0 before the first."""
    problem: str | None = None
    """What to repair in the live file. The messages are stored all the same."""


@dataclass(frozen=True)
class Request:
    revision: int
    tokens: int
    """An estimate that covers instructions and tools, but not the output's headroom."""
    messages: list[Any]
    """In a session with a dialect, the untouched ones are the very objects that were given."""
    notice: str | None = None
    """Why this request fell back, or what an edit dropped unseen. Show it to the person."""


@dataclass(frozen=True)
class Snapshot:
    revision: int
    messages: list[Message]


@dataclass(frozen=True)
class Proposed:
    staged: bool
    text: str
    """The tool's result for the model. Mark it as an error unless the proposal was staged."""
    reason: str | None = None
    """Clearhead's name for the refusal, or `validation failed` for a breach of the schema."""


@dataclass(frozen=True)
class Status:
    path: str
    document: FormatName
    enabled: bool
    revision: int | None
    state: str
    detail: str
    problem: str | None
    """What the next boundary would refuse in the file as it stands."""
    reason: str | None
    """Why a boundary last refused the file. An accepted edit or a reset clears it."""
    tokens: int
    limit: int | None
    audited: int
    """How many messages the audit log holds."""
    waiting: int
    """How many of them are not in the context yet."""
    dialect: str | None = None
    dormant: int = 0
    """How many edits wait for messages that are gone from the history."""
