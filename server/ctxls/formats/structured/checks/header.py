"""The checks of the document's own four keys, in the host's order and relative to the frame."""

import re
from collections.abc import Iterator
from functools import partial

from ctxls.core.facts import Facts
from ctxls.formats.structured.baseline import of_generation, readable
from ctxls.formats.structured.document import StructuredDocument
from ctxls.formats.structured.faults import JsonFault, one_edit, shown
from ctxls.formats.structured.frame import DOCUMENT_KEYS, FORMAT, OLDER_FORMAT, Frame
from ctxls.formats.structured.rules import Reason
from ctxls.formats.structured.unit_form import check_keys, not_an_object

_UUID = re.compile("[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def check_header(document: StructuredDocument, facts: Facts) -> Iterator[JsonFault]:
    frame = document.frame
    if not frame.decodes:
        return
    if not isinstance(frame.value, dict):
        yield not_an_object(frame.source, (), "The document")
        return
    accepted = readable(facts.accepted)
    model = accepted.frame if accepted and facts.trusted else frame
    has_revision = model.format != OLDER_FORMAT or "revision" in model.fields
    keys = [key for key in DOCUMENT_KEYS if key != "revision" or has_revision]
    known = {"format": model.format or FORMAT}
    yield from check_keys(frame.source, (), frame.fields, keys, Reason.UNEXPECTED_FIELDS, known)
    if "format" in frame.fields:
        yield from _check_format(frame, accepted, facts.trusted)
    if "generation" in frame.fields:
        yield from _check_generation(document, accepted, facts)
    if "revision" in frame.fields:
        yield from _check_revision(document, facts)
    if not isinstance(frame.fields.get("units", []), list):
        yield JsonFault(
            Reason.INVALID_UNITS, frame.source.mark(("units",)), "This must be an array."
        )


def _check_format(
    frame: Frame, accepted: StructuredDocument | None, trusted: bool
) -> Iterator[JsonFault]:
    is_known = frame.format in (FORMAT, OLDER_FORMAT)
    if accepted and (trusted or accepted.frame.format in (FORMAT, OLDER_FORMAT)):
        expected = accepted.frame.format
    else:
        expected = frame.format if is_known else FORMAT
    if frame.format != expected:
        restore = partial(frame.source.replace, ("format",), expected)
        yield JsonFault(
            Reason.UNSUPPORTED_FORMAT,
            frame.source.mark(("format",)),
            f"The format must be {shown(expected)}.",
            one_edit("Restore the format", restore, safe=True),
            is_certain=trusted or not is_known,
        )


def _check_generation(
    document: StructuredDocument, accepted: StructuredDocument | None, facts: Facts
) -> Iterator[JsonFault]:
    frame = document.frame
    if accepted and facts.trusted and frame.generation == accepted.frame.generation:
        return
    span = frame.source.mark(("generation",))
    if not _UUID.fullmatch(frame.generation) and not (accepted and facts.trusted):
        cause = "The host's generation is a UUID in lower case. Undo the change to it."
        yield JsonFault(Reason.STALE_GENERATION, span, cause)
    elif accepted and frame.generation != accepted.frame.generation:
        if of_generation(facts.base, accepted):
            advice = "Undo the change to it, or load the file again."
        else:
            advice = "The guarded save carries your changes over to it; a plain save loses them."
        cause = f"The host is at generation {shown(accepted.frame.generation)}. {advice}"
        yield JsonFault(Reason.STALE_GENERATION, span, cause, is_certain=facts.trusted)


def _check_revision(document: StructuredDocument, facts: Facts) -> Iterator[JsonFault]:
    frame = document.frame
    published = of_generation(facts.accepted, document)
    current = published.frame.revision if published else None
    if frame.revision is None:
        cause = "The revision must be a whole number from 1, as the host wrote it."
    elif current and frame.revision > current:
        cause = f"The host is at revision {current}, and it alone raises that number."
    else:
        return
    is_certain = facts.trusted or frame.revision is None
    fault = JsonFault(
        Reason.UNKNOWN_REVISION, frame.source.mark(("revision",)), cause, tuple, is_certain
    )
    base = of_generation(facts.base, document)
    # Any number but the one that the text started with could claim units that it never saw.
    original = base.frame.revision if base else 1 if current == 1 else None
    if original and original <= (current or original):
        restore = partial(frame.source.replace, ("revision",), original)
        fault = fault.also_fixed_by(one_edit(f"Put {original} back", restore, safe=True))
    yield fault
