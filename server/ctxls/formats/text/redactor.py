"""Applies redactions to a turn's source."""

import re

from ctxls.core.redaction import Redactions
from ctxls.core.secrets import REDACTED
from ctxls.core.spans import Edit, apply_edits

_MARKER = re.compile(r"(?<![^\r\n\ufeff])\[\[CTX_[A-Z]++[^\r\n\]]*+\]\]")


def redact(source: str, redactions: Redactions) -> str:
    """A short literal may occur by chance in a header or an ID, where it must stay."""
    if not (spans := redactions.spans(source)):
        return source
    markers = [found.span() for found in _MARKER.finditer(source)]
    return apply_edits(
        source,
        (
            Edit(*span, REDACTED)
            for span in spans
            if not any(start < span.end and span.start < end for start, end in markers)
        ),
    )
