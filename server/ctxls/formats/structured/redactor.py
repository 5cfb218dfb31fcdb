"""Applies redactions to a block's source."""

import json
from dataclasses import replace

from ctxls.core.redaction import Redactions
from ctxls.dialects.wire_shape import WIRE_SHAPE

_SHAPE = replace(WIRE_SHAPE, id_fields=frozenset(["format", "id", "slot"]))


def redact(source: str, redactions: Redactions) -> str:
    redacted = redactions.json_source(source, _SHAPE)
    # After a stray quote, the strings cannot be told from what lies between them.
    return redactions.text(redacted) if _has_stray_quote(redacted) else redacted


def _has_stray_quote(source: str) -> bool:
    try:
        json.loads(source.strip().strip(","))
    except (ValueError, RecursionError):
        return '"messages"' in source or '"text"' in source
    return False
