"""Shrinks one part of a turn: to its two ends, or to the path of a file that holds it."""

import hashlib
from collections.abc import Mapping
from typing import NamedTuple

from ctxls.analysis.pointers import text_pointer
from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.analysis.subjects import answered_call
from ctxls.core.encoding import well_formed
from ctxls.core.inert import counted, excerpt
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


def move_to_file(snapshot: DocumentSnapshot, index: int, part: Part, folder: str) -> PartMove:
    text = snapshot.format.read_part(snapshot.document, index, part)
    path, data = file_for(text, folder)
    noun, call = (
        ("output", call_behind(snapshot, index, part)) if part.is_output else ("text", None)
    )
    pointer = text_pointer(noun, text, path, call)
    edits = snapshot.format.replace_part(snapshot.document, index, part, pointer)
    return PartMove(index, part, text, {path: data}, edits, len(text.strip()) - len(pointer))


def call_behind(snapshot: DocumentSnapshot, index: int, part: Part) -> str | None:
    """Inert, such as `bash: pytest -q`. None unless a tool returned the part."""
    blocks = snapshot.document.blocks
    call, entry = answered_call(lambda at: blocks[at].entry, index), blocks[index].entry
    # A unit holds its calls together with their results.
    outputs = [each.span for each in entry.parts if each.is_output] if entry else []
    if entry and not call and part.span in outputs and len(outputs) == len(entry.calls):
        call = entry.calls[outputs.index(part.span)]
    return call.name if call else part.tool and excerpt(part.tool, 40)


def keep_ends(snapshot: DocumentSnapshot, index: int, part: Part) -> list[Edit]:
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
