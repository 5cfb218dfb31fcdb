"""What can be told about a version of the file: whether the host wrote it, and after what."""

from itertools import count, islice
from typing import NamedTuple

from ctxls.core.format import PlainMessage
from ctxls.formats.json_text.writer import HOST_LAYOUT
from ctxls.formats.structured.document import StructuredDocument
from ctxls.formats.structured.frame import DOCUMENT_KEYS, FORMAT, OLDER_FORMAT

__all__ = [
    "Header",
    "could_be_publication",
    "extends",
    "fulfils",
    "header_of",
    "in_host_layout",
]


class Header(NamedTuple):
    format: str
    generation: str
    revision: int
    """1 in the first releases' files, which had none."""
    unit_count: int
    has_notes: bool


def header_of(document: StructuredDocument) -> Header | None:
    frame = document.frame
    if not document.is_readable or frame.revision is None:
        return None
    has_notes = any(document.unit_columns["is_note"])
    return Header(frame.format, frame.generation, frame.revision, len(document.units), has_notes)


def in_host_layout(document: StructuredDocument) -> bool:
    """Whether the host would write this document with exactly these bytes."""
    frame = document.frame
    if not document.is_readable:
        return False
    fields = {key: frame.fields[key] for key in DOCUMENT_KEYS if key in frame.fields}
    head, _, tail = (HOST_LAYOUT.write(fields) + "\n").rpartition("[")
    closing = HOST_LAYOUT.new_line(HOST_LAYOUT.indent) if document.units else ""
    return (
        document.head.text == head + "["
        and document.tail.text == closing + tail
        and all(unit.in_host_layout for unit in document.units)
    )


def could_be_publication(document: StructuredDocument) -> bool:
    """A draft that changes only texts, or drops the last units, passes too."""
    if document.frame.format not in (FORMAT, OLDER_FORMAT) or not in_host_layout(document):
        return False
    numbers = count()
    return all(
        unit.id == f"u{position}"
        and not unit.form_faults
        and all(message_id == f"m{next(numbers)}" for message_id in unit.message_ids)
        for position, unit in enumerate(document.units)
    )


def extends(earlier: StructuredDocument, later: StructuredDocument) -> bool:
    """Whether `later` is what the host writes when it finds `earlier` unchanged."""
    old, new = header_of(earlier), header_of(later)
    if not old or not new or old.generation != new.generation:
        return False
    has_revision = "revision" in later.frame.fields
    is_newer = new.revision > old.revision if has_revision else new.unit_count > old.unit_count
    return is_newer and later.fingerprints[: old.unit_count] == earlier.fingerprints


def fulfils(predicted: list[PlainMessage], later: StructuredDocument) -> bool:
    """Whether `later` starts with what `read` predicted, which gives notes as they come back.

    If an edit only dropped the last units, the unedited history starts with the prediction too.
    """
    messages = (message.plain() for unit in later.units for message in unit.messages())
    found = [(message.role, message.texts) for message in islice(messages, len(predicted))]
    return later.is_readable and found == [(each.role, tuple(each.texts)) for each in predicted]
