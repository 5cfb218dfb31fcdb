"""What a session can raise."""

from ctxls.core.errors import CtxlsError


class SessionError(CtxlsError):
    """The session cannot do what was asked. The message says why."""


class InvalidContextError(SessionError):
    """The live file cannot be accepted. It was left as it is, to be repaired."""
