"""Reads an agent's settings. A file that cannot be read is the agent's to complain about."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from ctxls.store import disk

_STRING = rb'("(?:[^"\\]|\\.)*+")'
_COMMENT = re.compile(_STRING + rb"|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_LAST_COMMA = re.compile(_STRING + rb"|,(?=\s*[]}])", re.DOTALL)


def read_or_empty(path: Path) -> bytes:
    with suppress(disk.UnreadableFileError, ValueError):
        return disk.read(path)[0]
    return b""


def with_comments(text: bytes) -> dict[str, Any]:
    """A JSON object that may hold comments and trailing commas."""
    from ctxls.agents import jsonl

    return jsonl.decode(_LAST_COMMA.sub(rb"\1", _COMMENT.sub(rb"\1", text))) or {}
