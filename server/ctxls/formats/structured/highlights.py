"""Marks what tells units and messages apart. It goes by pattern, so it works on broken text."""

import re
from collections.abc import Iterator

from ctxls.core.format import Highlight
from ctxls.core.spans import Span
from ctxls.formats.json_text.decoder import GAP, STRING
from ctxls.formats.structured.document import StructuredDocument
from ctxls.formats.structured.units import NOTE_ID, ROLES

_IS = f'"{GAP}:{GAP}'
_LANDMARK = re.compile(
    rf'"(?:kind{_IS}(?P<keyword>"(?:source|note)")'
    rf'|id{_IS}(?P<number>"(?:[um][0-9]+|{NOTE_ID.pattern})")'
    rf'|role{_IS}(?P<type>"(?:{"|".join(ROLES)})")'
    rf"|slot{_IS}(?P<property>{STRING})"
    rf'|(?:toolName|name(?={_IS}{STRING}{GAP},{GAP}"arguments")){_IS}(?P<macro>{STRING}))'
)


def highlight(document: StructuredDocument, index: int) -> Iterator[Highlight]:
    for found in _LANDMARK.finditer(document.blocks[index].text):
        for kind in ("keyword", "number", "type", "property", "macro"):
            if found[kind]:
                yield Highlight(Span(*found.span(kind)), kind)
