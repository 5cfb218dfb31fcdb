"""Shrinks one part of a turn: to its two ends, or to the path of a file that holds it."""

import hashlib
from collections.abc import Mapping
from typing import NamedTuple

from ctxls.analysis.pointers import text_pointer
from ctxls.analysis.snapshot import Snapshot
from ctxls.core.encoding import well_formed
from ctxls.core.inert import counted
from ctxls.core.lines import count_line_ends, split_lines
from ctxls.core.outline import Part
from ctxls.core.spans import Edit

_KEPT_LINES = 10
_KEPT_CHARACTERS = 1000


class PartMove(NamedTuple):
    """Takes the bulk of one part out of the context."""

    block: int
    part: Part
    text: str
    """What leaves, as far as it is readable."""
    files: Mapping[str, bytes]
    """By path. They must be written before the edits are made."""
    edits: list[Edit]
    saved_size: int


def content_name(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def file_for(text: str, folder: str, suffix: str = ".txt") -> tuple[str, bytes]:
    """`folder` ends with a separator. The name comes from the content, so a repeat is harmless."""
    data = well_formed(text).encode()
    return f"{folder}{content_name(data)}{suffix}", data


def move_to_file(snapshot: Snapshot, index: int, part: Part, folder: str) -> PartMove:
    text = snapshot.format.read_part(snapshot.document, index, part)
    path, data = file_for(text, folder)
    pointer = text_pointer("output" if part.is_output else "text", text, path)
    edits = snapshot.format.replace_part(snapshot.document, index, part, pointer)
    return PartMove(index, part, text, {path: data}, edits, len(text.strip()) - len(pointer))


def keep_ends(snapshot: Snapshot, index: int, part: Part) -> list[Edit]:
    """No edit, if the output is too short to gain by it."""
    text = snapshot.format.read_part(snapshot.document, index, part)
    head = "".join(split_lines(text[:_KEPT_CHARACTERS])[:_KEPT_LINES])
    tail = "".join(split_lines(text[-_KEPT_CHARACTERS:])[-_KEPT_LINES:])
    cut = text[len(head) : len(text) - len(tail)]
    amount = (
        counted(count_line_ends(cut), "line") if "\n" in cut else counted(len(cut), "character")
    )
    marker = ("" if head.endswith("\n") else "\n") + f"[… {amount} left out …]\n"
    if len(marker) >= len(cut):
        return []
    return snapshot.format.replace_part(snapshot.document, index, part, head + marker + tail)
