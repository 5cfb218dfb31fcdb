"""The conversation that the host would make of a document."""

from ctxls.core.facts import Facts
from ctxls.core.format import PlainMessage
from ctxls.formats.structured.baseline import of_generation, omitted, seen_by
from ctxls.formats.structured.blocks import UnitBlock
from ctxls.formats.structured.document import StructuredDocument


def read(document: StructuredDocument, facts: Facts) -> list[PlainMessage]:
    units = [*document.units, *unseen_units(document, facts)]
    return [message.plain() for unit in units for message in unit.messages()]


def unseen_units(document: StructuredDocument, facts: Facts) -> list[UnitBlock]:
    """The units that the host puts back after the listed ones, since the writer never saw them."""
    published = of_generation(facts.accepted, document)
    if not published:
        return []
    seen = seen_by(document, published, facts).likely
    return [published.units[position] for position in omitted(document, published, seen)]
