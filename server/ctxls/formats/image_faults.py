"""What a provider may refuse in a request's images, where the provider is unknown."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from ctxls.core.facts import StoredImage
from ctxls.core.findings import Finding, Fix, Fixes, Severity
from ctxls.core.spans import Span
from ctxls.dialects.providers.anthropic import BEHIND_A_FRAMEWORK
from ctxls.dialects.providers.kinds import FaultKind
from ctxls.dialects.providers.request_faults import image_faults
from ctxls.dialects.providers.rules import MESSAGES


class SentImage(NamedTuple):
    image: StoredImage
    place: Callable[[], Span]
    fixes: Callable[[FaultKind], Iterator[Fix]]


def warning(kind: FaultKind, span: Span, fixes: Fixes) -> Finding:
    message = f"{MESSAGES[kind]}, so a provider may refuse the request."
    return Finding(kind.value, Severity.WARNING, span, message, fixes)


def image_findings(images: Sequence[SentImage], window: int | None) -> Iterator[Finding]:
    stored = [each.image for each in images]
    total = sum(image.base64_length for image in stored)
    for index, kind in image_faults(stored, BEHIND_A_FRAMEWORK, window, total):
        yield warning(kind, images[index].place(), partial(images[index].fixes, kind))
