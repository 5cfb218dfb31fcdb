"""What the recovering scanner reports."""

from enum import Enum, auto
from typing import NamedTuple

from ctxls.core.findings import Fix
from ctxls.core.spans import Edit, Span


class FlawKind(Enum):
    SYNTAX = auto()
    REPEATED_KEY = auto()
    DEPTH = auto()


class Flaw(NamedTuple):
    span: Span
    cause: str
    """One or two sentences: what is wrong, and how to mend it."""
    fix: Fix | None = None
    kind: FlawKind = FlawKind.SYNTAX


def certain(title: str, start: int, end: int, text: str = "") -> Fix:
    return Fix(title, (Edit(start, end, text),), safe=True)


def guess(title: str, start: int, end: int, text: str = "") -> Fix:
    return Fix(title, (Edit(start, end, text),), automatic=False)
