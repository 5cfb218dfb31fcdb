"""Which publication a document answers to, and which of its units the writer has seen."""

from typing import NamedTuple

from ctxls.core.document import AnyDocument
from ctxls.core.facts import Facts
from ctxls.formats.structured.document import StructuredDocument


class PublishedCount(NamedTuple):
    """How many units a revision published. The bounds differ if it was never recorded."""

    at_least: int
    at_most: int
    likely: int


def readable(document: AnyDocument | None) -> StructuredDocument | None:
    return document if isinstance(document, StructuredDocument) and document.is_readable else None


def of_generation(
    other: AnyDocument | None, document: StructuredDocument
) -> StructuredDocument | None:
    """`other`, if its IDs name the same units as those of `document`."""
    found = readable(other)
    return found if found and found.frame.generation == document.frame.generation else None


def seen_by(
    document: StructuredDocument, published: StructuredDocument, facts: Facts
) -> PublishedCount:
    total = len(published.units)
    revision, current = document.frame.revision, published.frame.revision
    if revision is None or current is None or revision >= current:
        return PublishedCount(total, total, total)
    counts = facts.unit_counts.items()
    at_most = min([total, *(count for number, count in counts if number >= revision)])
    at_least = min(at_most, max([0, *(count for number, count in counts if number <= revision)]))
    if at_least == at_most:
        return PublishedCount(at_least, at_most, at_least)
    base = of_generation(facts.base, document)
    listed = document.ids + (base.ids if base and base.frame.revision == revision else [])
    last_listed = max([-1, *(published.positions.get(unit_id, -1) for unit_id in listed)])
    return PublishedCount(at_least, at_most, max(at_least, min(last_listed + 1, at_most)))


def omitted(
    document: StructuredDocument, published: StructuredDocument, start: int, end: int | None = None
) -> list[int]:
    """The positions in `start:end` of the published units that `document` does not list."""
    ids = published.ids[start:end]
    listed = document.positions if ids else {}
    return [position for position, unit_id in enumerate(ids, start) if unit_id not in listed]
