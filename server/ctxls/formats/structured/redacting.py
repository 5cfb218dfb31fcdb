"""Applies redactions to a block's source."""

import json

from ctxls.core.redaction import Redactions
from ctxls.dialects.fields import SHAPE_FIELDS

_KEPT_FIELDS = SHAPE_FIELDS | {"format", "id", "slot"}


def redact(source: str, redactions: Redactions) -> str:
    redacted = redactions.json_source(source, _KEPT_FIELDS)
    # After a stray quote, the strings cannot be told from what lies between them.
    return redactions.text(redacted) if _has_stray_quote(redacted) else redacted


def _has_stray_quote(source: str) -> bool:
    try:
        json.loads(source.strip().strip(","))
    except (ValueError, RecursionError):
        return '"messages"' in source or '"text"' in source
    return False
