"""Reads through JSON's escapes wherever they stand in a text, and finds the way back."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterable
from functools import lru_cache

from ctxls.core.spans import Span

_ESCAPE = re.compile(
    r'\\(?:["\\/bfnrt]|u(?i:d[89ab][0-9a-f]{2})\\u(?i:d[c-f][0-9a-f]{2})|u[0-9a-fA-F]{4})'
)


def unescaped(text: str) -> str:
    """Each escape becomes one character. A backslash that starts none stays."""
    return _ESCAPE.sub(lambda escape: _character(escape[0]), text)


def source_spans(text: str, spans: Iterable[Span]) -> list[Span]:
    """Where these spans of `unescaped(text)` stand in `text`."""
    offsets, shifts = [], [0]
    for escape in _ESCAPE.finditer(text):
        offsets.append(escape.start() - shifts[-1])
        shifts.append(shifts[-1] + len(escape[0]) - 1)
    return [Span(*(at + shifts[bisect_left(offsets, at)] for at in span)) for span in spans]


@lru_cache(maxsize=4096)
def _character(escape: str) -> str:
    return str(json.loads(f'"{escape}"'))
