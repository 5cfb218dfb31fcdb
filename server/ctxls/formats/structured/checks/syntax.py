"""The checks that the host makes on the whole file before it looks at any value."""

from collections.abc import Iterator
from functools import partial

from ctxls.core.findings import Finding, Fix
from ctxls.core.inert import excerpt
from ctxls.core.lines import BOM
from ctxls.core.spans import Edit, Span
from ctxls.formats.json_text.decoder import decode_rest, is_unfinished, open_brackets
from ctxls.formats.json_text.scanner import missing_comma, stray_comma
from ctxls.formats.shared_rules import invalid_encoding
from ctxls.formats.structured import edits
from ctxls.formats.structured.blocks import FrameBlock
from ctxls.formats.structured.document import StructuredDocument
from ctxls.formats.structured.faults import JsonFault, from_flaw
from ctxls.formats.structured.rules import Reason
from ctxls.formats.structured.splitter import split_valid


def as_the_host_reads_it(document: StructuredDocument) -> StructuredDocument:
    """Splits the text by its real structure if it is valid JSON in which anchors misled.

    Such a text, with a unit inside a unit for one, is always rejected, but not as malformed.
    """
    if not _may_be_valid_after_all(document):
        return document
    text = document.text
    if decode_rest(text, text.startswith(BOM)) is None:
        return document
    head, units, tail = split_valid(text)
    return StructuredDocument(FrameBlock(head), units, FrameBlock(tail))


def check_encoding(document: StructuredDocument) -> Finding | None:
    offsets = [
        document.starts[position + 1] + offset
        for position in document.irregular
        if (offset := document.units[position].undecodable) is not None
    ]
    if (offset := document.frame.undecodable) is not None:
        offsets.append(offset + (units_length(document) if offset >= document.frame.gap else 0))
    return invalid_encoding(min(offsets), document.slice(0, 2)) if offsets else None


def check_syntax(
    document: StructuredDocument, published: StructuredDocument | None
) -> Iterator[JsonFault]:
    frame, units = document.frame, document.units
    # If the text stops inside a unit, the unclosed document follows from that, and is not reported.
    stops_in_unit = units and not units[-1].decodes and not document.tail.text
    if not (stops_in_unit and is_unfinished(frame.text.removeprefix(BOM))):
        yield from (frame.placed(fault, units_length(document)) for fault in frame.syntax_faults)
    if units and frame.decodes and not frame.opens_units:
        start = document.starts[1] + units[0].start
        cause = 'A unit belongs inside "units": [ ].'
        yield JsonFault(Reason.MALFORMED_JSON, Span(start, start + 1), cause)
    for position in document.irregular:
        unit, start = units[position], document.starts[position + 1]
        if position == 0 and unit.has_comma:
            yield from_flaw(stray_comma(start + unit.text.index(",")))
        elif position and not unit.has_comma and units[position - 1].decodes:
            yield from_flaw(missing_comma(start))
        revert = partial(_revert, document, position, published)
        yield from (fault.shifted(start).also_fixed_by(revert) for fault in unit.syntax_faults)


def units_length(document: StructuredDocument) -> int:
    return document.length - len(document.frame.text)


def _may_be_valid_after_all(document: StructuredDocument) -> bool:
    if not document.frame.opens_units:
        return bool(document.units)
    broken = [unit for at in document.irregular if not (unit := document.units[at]).decodes]
    return (
        bool(broken)
        and is_unfinished(document.head.text.removeprefix(BOM) + broken[0].body)
        and open_brackets(document.frame.text) + sum(open_brackets(unit.text) for unit in broken)
        == 0
    )


def _revert(
    document: StructuredDocument, position: int, published: StructuredDocument | None
) -> Iterator[Fix]:
    unit = document.units[position]
    if published and unit.id is not None and unit.id in published.positions:
        body = edits.unit_body(document, published.units[published.positions[unit.id]].value())
        start, end = document.span_of(position + 1)
        title = f"Discard the changes to unit {excerpt(unit.id)}"
        yield Fix(title, (Edit(start + unit.start, end, body),), automatic=False)
