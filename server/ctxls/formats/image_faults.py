"""What a provider may refuse in a request's images, where the provider is unknown."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from ctxls.core.facts import StoredImage
from ctxls.core.findings import Finding, Fix, Fixes, Severity
from ctxls.core.spans import Span
from ctxls.dialects import limits
from ctxls.dialects.faults import FaultKind
from ctxls.formats.provider_rules import MESSAGES


class SentImage(NamedTuple):
    image: StoredImage
    place: Callable[[], Span]
    fixes: Callable[[FaultKind], Iterator[Fix]]


def warning(kind: FaultKind, span: Span, fixes: Fixes) -> Finding:
    message = f"{MESSAGES[kind]}, so a provider may refuse the request."
    return Finding(kind.value, Severity.WARNING, span, message, fixes)


def image_findings(images: Sequence[SentImage], window: int | None) -> Iterator[Finding]:
    is_many = len(images) > limits.MANY_IMAGES
    longest = limits.LONGEST_SIDE_AMONG_MANY if is_many else limits.LONGEST_SIDE
    excess = len(images) - limits.most_images(window)
    excess_bytes = sum(_base64_length(each.image) for each in images) - limits.MOST_REQUEST_BYTES
    for each in images:
        image, kind = each.image, None
        if not image.is_readable:
            kind = FaultKind.UNREADABLE_IMAGE
        elif (image.picture and image.picture.longest_side > longest) or (
            _base64_length(image) > limits.MOST_IMAGE_BASE64
        ):
            kind = FaultKind.OVERSIZED_IMAGE
        elif excess > 0 or excess_bytes > 0:
            kind = FaultKind.OVERSIZED_REQUEST
        if kind:
            excess, excess_bytes = excess - 1, excess_bytes - _base64_length(image)
            yield warning(kind, each.place(), partial(each.fixes, kind))


def _base64_length(image: StoredImage) -> int:
    return image.byte_count * 4 // 3
