"""The host's side of a live file: gives any Python agent a context that can be edited.

What `__all__` names here and in `ctxls.engine.pydantic_ai` is public. The modules are not.
"""

from ctxls.dialects.pi_messages import Message
from ctxls.engine.errors import (
    InvalidContextError,
    InvalidMessageError,
    OverBudgetError,
    SessionError,
    StorageError,
    UncertainWriteError,
    UnsupportedOperationError,
)
from ctxls.engine.results import Appended, Proposed, Request, Snapshot, Status
from ctxls.engine.session import Session
from ctxls.engine.settings import is_enabled

__all__ = [
    "Appended",
    "InvalidContextError",
    "InvalidMessageError",
    "Message",
    "OverBudgetError",
    "Proposed",
    "Request",
    "Session",
    "SessionError",
    "Snapshot",
    "Status",
    "StorageError",
    "UncertainWriteError",
    "UnsupportedOperationError",
    "is_enabled",
]
