"""The root of every failure that has a message for a person."""


class CtxlsError(Exception):
    """The operation could not run. The message says why, and what to do about it."""
