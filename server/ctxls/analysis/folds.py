"""What an editor can fold: tasks, turns, and the reminders that an agent puts into them."""

from collections.abc import Iterator
from typing import NamedTuple

from ctxls.analysis.sizes import extent_of
from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.analysis.tasks import tasks_of
from ctxls.core.outline import Entry
from ctxls.core.spans import Span
from ctxls.formats.text.syntax import SYSTEM_ROLES


class Fold(NamedTuple):
    first_line: int
    last_line: int
    starts_closed: bool = False
    title: str = ""


def folds(snapshot: DocumentSnapshot) -> list[Fold]:
    """An editor takes one fold for each line, so of two that start together the outer one stays."""
    by_line: dict[int, Fold] = {}
    line_at = snapshot.document.line_at
    for span, starts_closed, title in _spans(snapshot):
        first, last = line_at(span.start), line_at(span.end)
        if last > first:
            by_line.setdefault(first, Fold(first, last, starts_closed, title))
    return sorted(by_line.values())


def _spans(snapshot: DocumentSnapshot) -> Iterator[tuple[Span, bool, str]]:
    document = snapshot.document
    for task in tasks_of(snapshot):
        if task.number:
            first, last = (extent_of(document, task.blocks[end]) for end in (0, -1))
            yield Span(first.start, last.end), False, task.title
        for index, entry in task.entries.items():
            extent = extent_of(document, index)
            yield extent, _is_agents_own(snapshot, entry), ""
            # A structured document holds each text on one line.
            if snapshot.format.name == "structured":
                continue
            yield from ((span, True, "") for span in _reminders(snapshot, index, entry))
            # The task has taken the line of its prompt's header.
            for part in entry.parts if entry.is_prompt else ():
                yield part.span.shifted(document.starts[index]), False, ""


def _is_agents_own(snapshot: DocumentSnapshot, entry: Entry) -> bool:
    if entry.role.lower() in SYSTEM_ROLES:
        return snapshot.format.keeps_parts
    return entry.role == "user" and not entry.is_prompt and any(part.size for part in entry.parts)


def _reminders(snapshot: DocumentSnapshot, index: int, entry: Entry) -> Iterator[Span]:
    """A tool may print tags of any kind, so in its output only one that says so is a reminder."""
    block, is_output = snapshot.document.blocks[index], entry.answers is not None
    if entry.is_prompt or (is_output and "reminder>" in block.text):
        for span in block.reminders:
            if not is_output or block.text.endswith("reminder>", 0, span.end):
                yield span.shifted(snapshot.document.starts[index])
