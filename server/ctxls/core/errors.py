"""The root of every failure that has a message for a person."""

import traceback


class CtxlsError(Exception):
    """The operation could not run. The message says why, and what to do about it."""


class MalformedMessageError(CtxlsError, ValueError):
    """A message does not have the shape of a native message."""


def describe_bug(error: BaseException) -> str:
    """Its kind and place. Its text is left out, since that might quote a private context."""
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    places = (f"{frame.name} (line {frame.lineno})" for frame in reversed(frames))
    return f"{type(error).__name__} in {', called by '.join(places)}"
