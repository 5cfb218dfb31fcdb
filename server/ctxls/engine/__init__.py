"""The host's side of a live file: gives any Python agent a context that can be edited."""

from ctxls.engine.errors import InvalidContextError, SessionError
from ctxls.engine.results import Appended, Request, Status
from ctxls.engine.session import Session

__all__ = ["Appended", "InvalidContextError", "Request", "Session", "SessionError", "Status"]
