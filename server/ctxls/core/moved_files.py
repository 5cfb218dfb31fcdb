"""The files that parts of a context were moved to, and the paths that point to them."""

import re
from typing import NamedTuple

from ctxls.core.secrets import Secret
from ctxls.core.spans import Span

INTRODUCTION_END = " was moved to a file. Read it at:]"
# A Windows separator is doubled inside JSON.
_PATH_ENDING = re.compile(
    r"outputs(?:/|\\+)([0-9a-f]{16})(?:/|\\+)([0-9a-f]{16}\.(?:txt|json|png|jpeg|gif|webp))\b"
)


class Pointer(NamedTuple):
    """The end of a moved file's path, as found in a text."""

    name: str
    """`FOLDER/FILE`. It has only hex digits, so it cannot lead out of the folder of outputs."""
    span: Span


class MovedFile(NamedTuple):
    path: str
    size: int
    head: str
    """Its first lines, with any secret masked. Empty for an image."""
    secrets: tuple[Secret, ...]


def find_pointers(text: str) -> tuple[Pointer, ...]:
    found = _PATH_ENDING.finditer(text)
    return tuple(Pointer(f"{each[1]}/{each[2]}", Span(*each.span())) for each in found)


def is_pointer_line(line: str) -> bool:
    return line.endswith(INTRODUCTION_END) or _PATH_ENDING.search(line) is not None
