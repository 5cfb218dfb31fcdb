"""What a provider may refuse, of all that the host does not mend by itself."""

import json
from collections.abc import Iterator
from functools import partial
from itertools import chain

from ctxls.core.alignment import common_prefix
from ctxls.core.encoding import LONE_SURROGATE, well_formed
from ctxls.core.facts import Facts
from ctxls.core.findings import Finding, Fix
from ctxls.core.inert import counted
from ctxls.core.outline import Part, PartKind
from ctxls.core.spans import Span
from ctxls.dialects.providers.anthropic import BEHIND_A_FRAMEWORK
from ctxls.dialects.providers.kinds import FaultKind
from ctxls.dialects.providers.request_faults import bad_call_ids
from ctxls.formats.image_faults import SentImage, image_findings, warning
from ctxls.formats.json_text.decoder import value_at
from ctxls.formats.structured import edits
from ctxls.formats.structured.baseline import of_generation
from ctxls.formats.structured.document import StructuredDocument
from ctxls.formats.structured.parts import parts
from ctxls.formats.structured.rules import STALE_THINKING


def provider_findings(document: StructuredDocument, facts: Facts) -> Iterator[Finding]:
    if document.is_readable:
        yield from _repeated_call_ids(document)
        for position in document.unit_columns.where("has_broken_character"):
            yield from _broken_characters(document, position + 1, facts)
        if facts.sends_stale_thinking and (published := of_generation(facts.accepted, document)):
            yield from _stale_thinking(document, published)
        if facts.message_images and of_generation(facts.accepted, document):
            yield from image_findings(list(_images(document, facts)), facts.budget.window)


def _deletion(document: StructuredDocument, index: int, *_: object) -> Iterator[Fix]:
    """Calls and images are read-only here. The unit's words would go too, so a person decides."""
    yield Fix("Delete the unit", tuple(edits.delete(document, [index])), automatic=False)


def _stale_thinking(
    document: StructuredDocument, published: StructuredDocument
) -> Iterator[Finding]:
    first = common_prefix(document.fingerprints, published.fingerprints)
    if first == len(document.units):
        return
    # A unit's own thinking comes before its texts, and so outlasts a change to them.
    is_reworded = document.ids[first : first + 1] == published.ids[first : first + 1]
    later = [
        at + 1 for at in document.unit_columns.where("has_thinking") if at >= first + is_reworded
    ]
    if later:
        units = counted(len(later), "later unit")
        title = f"Delete {units} with thinking"
        yield STALE_THINKING.at(
            document.units[first].id_span.shifted(document.starts[first + 1]),
            f"This edit comes before the thinking of {units}, which the host will still send. "
            "Anthropic's newer models refuse such a request.",
            lambda: [Fix(title, tuple(edits.delete(document, later)), automatic=False)],
        )


def _repeated_call_ids(document: StructuredDocument) -> Iterator[Finding]:
    by_unit = document.unit_columns["call_ids"]
    ids = list(chain.from_iterable(by_unit))
    if bad := list(bad_call_ids(ids, BEHIND_A_FRAMEWORK)):
        owners = [index for index, own in enumerate(by_unit, 1) for _ in own]
        for index in dict.fromkeys(owners[each] for each in bad):
            span = document.units[index - 1].id_span.shifted(document.starts[index])
            yield warning(FaultKind.DUPLICATE_CALL_ID, span, partial(_deletion, document, index))


def _broken_characters(document: StructuredDocument, index: int, facts: Facts) -> Iterator[Finding]:
    for part in parts(document, index, facts):
        if part.is_prose or part.kind is PartKind.ARGUMENTS:
            text, span = _text_of(document, index, part), part.span
            if not LONE_SURROGATE.search(text):
                continue
            fixes = list(_deletion(document, index))
            if part.is_prose:
                mended = edits.replace_part(document, index, part, well_formed(text))
                fixes = [Fix("Replace the broken character", tuple(mended))]
            yield warning(
                FaultKind.BROKEN_CHARACTER, span.shifted(document.starts[index]), fixes.copy
            )


def _text_of(document: StructuredDocument, index: int, part: Part) -> str:
    value = value_at(document.blocks[index].text, part.span.start)[0]
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _images(document: StructuredDocument, facts: Facts) -> Iterator[SentImage]:
    for position in document.unit_columns.where("has_image"):
        unit, index = document.units[position], position + 1
        images = (image for m in unit.message_ids for image in facts.message_images.get(m, ()))
        for number, image in enumerate(images):
            place = partial(_place_of_image, document, index, number, facts)
            yield SentImage(image, place, partial(_deletion, document, index))


def _place_of_image(document: StructuredDocument, index: int, number: int, facts: Facts) -> Span:
    spans = [part.span for part in parts(document, index, facts) if part.kind is PartKind.IMAGE]
    span = spans[number] if number < len(spans) else document.units[index - 1].id_span
    return span.shifted(document.starts[index])
