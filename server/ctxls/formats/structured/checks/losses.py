"""Warnings for edits that the host would take, but that lose more than the writer meant."""

from collections.abc import Iterator

from ctxls.core.facts import Facts
from ctxls.core.findings import Finding, Fix
from ctxls.core.inert import counted, excerpt
from ctxls.core.spans import Edit, Span
from ctxls.formats.shared_rules import LOST_INSTRUCTION
from ctxls.formats.structured import edits
from ctxls.formats.structured.baseline import of_generation, omitted, seen_by
from ctxls.formats.structured.checks.syntax import units_length
from ctxls.formats.structured.document import StructuredDocument
from ctxls.formats.structured.rules import RAISED_REVISION


def check_losses(
    document: StructuredDocument, published: StructuredDocument, facts: Facts
) -> Iterator[Finding]:
    seen = seen_by(document, published, facts).likely
    yield from _raised_revision(document, published, seen, facts)
    yield from _lost_instruction(document, published, seen)


def _raised_revision(
    document: StructuredDocument, published: StructuredDocument, seen: int, facts: Facts
) -> Iterator[Finding]:
    revision = document.frame.revision or 0
    if base := of_generation(facts.base, document):
        original = base.frame.revision or 0
        first_unseen = seen_by(base, published, facts).likely
        opening = f"The revision was raised from {original}, so"
    else:
        # Without a base, a stale draft is recognised by ending exactly where an earlier revision
        # did.
        first_unseen = published.positions.get(document.ids[-1], seen) + 1
        matching = [number for number, count in facts.unit_counts.items() if count == first_unseen]
        original = max(matching, default=revision)
        opening = f"The units end where those of revision {original} did. If the number was raised,"
    if original >= revision or not (lost := omitted(document, published, first_unseen, seen)):
        return
    span = document.frame.source.span(("revision",))
    span = span.shifted(units_length(document) if span.start >= document.frame.gap else 0)
    names = excerpt(", ".join(str(published.ids[position]) for position in lost))
    is_known = base is not None
    fix = Fix(f"Put {original} back", (Edit(*span, str(original)),), is_known, is_known)
    yield RAISED_REVISION.at(
        span,
        f"{opening} the host will delete {counted(len(lost), 'unit')} that this text never held "
        f"({names}). Put {original} back to keep what came later.",
        lambda: [fix],
    )


def _lost_instruction(
    document: StructuredDocument, published: StructuredDocument, seen: int
) -> Iterator[Finding]:
    units = published.units
    latest = next((at for at in reversed(range(len(units))) if units[at].role == "user"), None)
    if latest is None or not units[latest].has_text:
        return
    instruction = units[latest]
    if instruction.id in document.ids:
        position = document.ids.index(instruction.id)
        unit = document.units[position]
        if unit.has_text or unit.structure != instruction.structure:
            return
        start, end = document.span_of(position + 1)
        span = unit.id_span.shifted(start)
        restored = edits.with_texts(unit, [slot.text for slot in instruction.slots()])
        edit = Edit(start, end, restored.text)
    elif latest < seen:
        listed = document.positions
        earlier = (listed[each] for each in reversed(published.ids[:latest]) if each in listed)
        position = next(earlier, -1) + 1
        span = _place_of(document, position)
        edit = edits.insert_unit(document, position + 1, instruction.value())
    else:
        return
    yield LOST_INSTRUCTION.at(
        span,
        f'The latest user message ("{instruction.entry.summary}") is gone. The host will take the '
        "file, but the model may no longer know its task. Restore it, or say it in a note.",
        lambda: [Fix("Restore the latest user message", (edit,), safe=True)],
    )


def _place_of(document: StructuredDocument, position: int) -> Span:
    """The unit that has taken this position, or else the bracket that closes the units."""
    start = document.starts[position + 1]
    if position < len(document.units):
        return document.units[position].id_span.shifted(start)
    bracket = start + document.tail.text.index("]")
    return Span(bracket, bracket + 1)
