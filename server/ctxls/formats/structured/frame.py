"""A document without its units: head and tail together are a small JSON text of their own."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from ctxls.core.encoding import first_undecodable
from ctxls.core.findings import Fix
from ctxls.core.lines import BOM
from ctxls.core.spans import Edit, Span
from ctxls.formats.json_text import intruders
from ctxls.formats.json_text.decoder import decode_rest, skip_gap
from ctxls.formats.json_text.flaws import Flaw, guess
from ctxls.formats.json_text.scanner import scan_document
from ctxls.formats.json_text.source import Source
from ctxls.formats.json_text.writer import Layout
from ctxls.formats.structured.faults import JsonFault, explain_refusal, from_flaw
from ctxls.formats.structured.splitter import opens_units
from ctxls.formats.structured.units import string_at

FORMAT = "clearhead/v1"
OLDER_FORMAT = "pi-context-tidy/v1"
DOCUMENT_KEYS = ("format", "generation", "revision", "units")


class Frame:
    def __init__(self, head: str, tail: str) -> None:
        self.text = head + tail
        self.gap = len(head)
        """Where the units were taken out."""
        self.opens_units = opens_units(head)
        self.start = skip_gap(self.text, head.startswith(BOM))
        self.undecodable = first_undecodable(self.text)
        decoded = decode_rest(self.text, self.start)
        self.decodes = decoded is not None
        self.repeats_a_key = bool(decoded and decoded.repeats_a_key)
        self.value: Any = decoded.value if decoded else None
        self.fields: dict[str, Any] = self.value if isinstance(self.value, dict) else {}
        self.format = string_at(self.fields, "format")
        self.generation = string_at(self.fields, "generation")
        self.source = Source(self.text, self.start)

    @property
    def revision(self) -> int | None:
        """None if it is invalid. The first releases had none, and every unit counted as seen."""
        number = self.fields.get("revision", 1.0 if self.format == OLDER_FORMAT else None)
        return int(number) if type(number) is float and number.is_integer() and number > 0 else None

    @cached_property
    def layout(self) -> Layout:
        return Layout.of(self.text, self.start)

    @cached_property
    def syntax_faults(self) -> tuple[JsonFault, ...]:
        if self.decodes and not self.repeats_a_key:
            return ()
        text, start = self.text, self.start
        whole = Span(min(start, len(text)), min(start + 1, len(text)))
        if start == len(text):
            cause = "The file is empty, or the document's opening { is missing."
            flaw = Flaw(Span(0, len(text)), cause)
        elif "\0" in text[:2]:
            flaw = Flaw(whole, "The file looks like UTF-16. Save it as UTF-8.")
        elif text[start] in "{[" or intruders.between_tokens(text, start):
            return explain_refusal(scan_document(text, start), self.decodes, start)
        else:
            opening = text.find("{", start, self.gap) if self.opens_units else -1
            fix = (
                guess("Remove what precedes the document", start, opening) if opening > 0 else None
            )
            flaw = Flaw(whole, "The file must be one JSON object. Plain text goes in a note.", fix)
        return (from_flaw(flaw),)

    def placed(self, fault: JsonFault, units_length: int) -> JsonFault:
        """The fault in the document's offsets. A fix that would swallow the units is dropped."""

        def distance(start: int) -> int:
            return units_length if start >= self.gap else 0

        def spans_gap(edit: Edit) -> bool:
            return units_length > 0 and edit.start < self.gap < edit.end

        def fixes() -> Iterator[Fix]:
            for fix in fault.fixes():
                if not any(map(spans_gap, fix.edits)):
                    edits = tuple(edit.shifted(distance(edit.start)) for edit in fix.edits)
                    yield replace(fix, edits=edits)

        return fault._replace(span=fault.span.shifted(distance(fault.span.start)), fixes=fixes)
