"""What a session can raise."""

from ctxls.core.errors import CtxlsError


class SessionError(CtxlsError):
    """The session cannot do what was asked. The message says why."""


class InvalidMessageError(SessionError, ValueError):
    """A message has the wrong shape. None of those that came with it was stored."""


class InvalidContextError(SessionError):
    """The live file cannot be accepted. It was left as it is, to be repaired."""


class OverBudgetError(SessionError):
    """The request would not fit. The live file holds all of it, to be shortened."""


class UnsupportedOperationError(SessionError):
    """This kind of session does not have the operation. Nothing was changed."""


class StorageError(SessionError):
    """The session's files are missing, corrupt, in conflict or out of reach. All were kept."""


class UncertainWriteError(StorageError):
    """A write failed part of the way. The session takes no other until it is opened again."""
