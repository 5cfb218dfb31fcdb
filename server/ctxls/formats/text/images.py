"""The images that a file refers to: what they really cost, and what a provider may refuse."""

from collections.abc import Iterator, Sequence
from functools import partial

from ctxls.core.facts import Facts
from ctxls.core.findings import Finding, Fix
from ctxls.core.outline import ImageReference
from ctxls.core.pictures import ImageRepair, repaired_id
from ctxls.core.spans import Edit
from ctxls.core.tokens import USUAL_IMAGE_SIZE
from ctxls.dialects.providers.kinds import FaultKind
from ctxls.formats.image_faults import SentImage, image_findings
from ctxls.formats.provider_rules import IMAGE_REMOVED
from ctxls.formats.text.document import TextDocument
from ctxls.formats.text.syntax import image_line

_REPAIRS = {
    FaultKind.OVERSIZED_IMAGE: (ImageRepair.SCALE, "Scale it down"),
    FaultKind.UNREADABLE_IMAGE: (ImageRepair.RETYPE, "Correct its type"),
}


def image_size(image_id: str, facts: Facts) -> int:
    image = facts.images.get(image_id)
    return image.size if image else USUAL_IMAGE_SIZE


def sizes(document: TextDocument, facts: Facts) -> Sequence[int]:
    written: list[int] = document.columns["size"]
    if not facts.images:
        return written
    found = written.copy()
    for index in document.columns.where("images"):
        references = document.blocks[index].images
        found[index] += sum(image_size(each.id, facts) - USUAL_IMAGE_SIZE for each in references)
    return found


def provider_findings(document: TextDocument, facts: Facts) -> Iterator[Finding]:
    images = []
    for index in document.columns.where("images") if facts.images else ():
        for reference in document.blocks[index].images:
            if image := facts.images.get(reference.id):
                placed = ImageReference(
                    reference.id, reference.span.shifted(document.starts[index])
                )
                place = partial(reference.span.shifted, document.starts[index])
                images.append(SentImage(image, place, partial(_fixes, placed, facts)))
    return image_findings(images, facts.budget.window)


def _fixes(reference: ImageReference, facts: Facts, kind: FaultKind) -> Iterator[Fix]:
    """Only an engine session can take an image that it has never held."""
    if kind in _REPAIRS:
        repair, title = _REPAIRS[kind]
        if (new := repaired_id(reference.id, repair)) in facts.images:
            yield Fix(title, (Edit(*reference.span, image_line(new)),))
    yield Fix("Drop the image", (Edit(*reference.span, IMAGE_REMOVED),))
