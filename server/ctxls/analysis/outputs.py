"""Shrinks one tool output: to its two ends, or to the path of a file that holds it."""

import hashlib
from typing import NamedTuple

from ctxls.analysis.snapshot import Snapshot
from ctxls.core.encoding import well_formed
from ctxls.core.inert import counted, excerpt
from ctxls.core.lines import count_line_ends, split_lines
from ctxls.core.outline import Part
from ctxls.core.spans import Edit

_KEPT_LINES = 10
_KEPT_CHARACTERS = 1000


class Move(NamedTuple):
    label: str
    path: str
    text: str
    edits: list[Edit]
    saved_size: int


def move_to_file(snapshot: Snapshot, index: int, part: Part, folder: str) -> Move:
    """`folder` ends with a separator. The name comes from the content, so a repeat is harmless."""
    text = well_formed(snapshot.format.read_part(snapshot.document, index, part))
    path = f"{folder}{hashlib.sha256(text.encode()).hexdigest()[:16]}.txt"
    lines = counted(count_line_ends(text.rstrip()) + 1, "line")
    pointer = f"[This output ({lines}) was moved to a file. Read it at:]\n{path}"
    edits = snapshot.format.replace_part(snapshot.document, index, part, pointer)
    entry = snapshot.document.blocks[index].entry
    return Move(
        excerpt(entry.label) if entry else part.name,
        path,
        text,
        edits,
        len(text.strip()) - len(pointer),
    )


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
