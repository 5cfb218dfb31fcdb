"""The rows of a ledger."""

from enum import StrEnum
from typing import Any, NamedTuple

from ctxls.store.blobs import Manifest


class RevisionKind(StrEnum):
    """How a revision came about."""

    CREATED = "created"
    APPEND = "append"
    EDIT = "edit"
    FITTING = "fitting"
    """Old parts were moved to files, to keep a request under the size that the person asked for."""
    REMINDER = "reminder"
    """A model that may edit its own context was told that it is nearly full."""
    FALLBACK = "fallback"
    """The host rejected a candidate, and went back to the unedited conversation."""
    RESET = "reset"
    REWRITE = "rewrite"
    """The agent changed its own history, by a rewind or a compaction for instance."""
    OBSERVED = "observed"
    """Seen in an outside host's file. Its writer is unknown."""
    SAVED = "saved"
    """Written to an outside host's file by the guarded save."""


class Outcome(StrEnum):
    """What became of a draft."""

    PENDING = "pending"
    ACCEPTED = "accepted"
    REJECTED = "rejected"
    OVERWRITTEN = "overwritten"
    SUPERSEDED = "superseded"


class Revision(NamedTuple):
    number: int
    time: float
    kind: RevisionKind
    accepted: bool
    size: int
    blocks: Manifest
    messages: Manifest | None
    """The engine's model context, one JSON text for each message."""
    replaces: Manifest | None
    """What the live file held when the engine set out to publish this revision."""
    details: dict[str, Any]


class Draft(NamedTuple):
    """A text that stood in the live file, waiting for the host's verdict."""

    id: int
    time: float
    revision: int
    """The ledger's latest revision before it."""
    blocks: Manifest
    base: Manifest
    outcome: Outcome
    reason: str
