"""What a session returns."""

from dataclasses import dataclass

from ctxls.core.format import FormatName
from ctxls.core.messages import Message


@dataclass(frozen=True)
class Appended:
    revision: int
    problem: str | None = None
    """Why the live file was left alone. The messages are stored, and appear after its repair."""


@dataclass(frozen=True)
class Request:
    revision: int
    tokens: int
    messages: list[Message]


@dataclass(frozen=True)
class Status:
    path: str
    document: FormatName
    revision: int | None
    state: str
    detail: str
    tokens: int
    limit: int | None
    audited: int
    """How many messages the audit log holds."""
    waiting: int
    """How many of them are not in the context yet."""
