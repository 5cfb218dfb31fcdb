"""The blocks of a structured document: the head, one for each unit, and the tail.

A unit's block holds the comma and whitespace *before* it, so an append leaves earlier blocks as
they are. A block keeps no decoded text, only hashes that let whole documents be compared at once.
"""

import re
from functools import cached_property
from typing import Any

from ctxls.core.document import Block
from ctxls.core.encoding import first_undecodable
from ctxls.core.outline import Entry
from ctxls.core.spans import Span, apply_edits
from ctxls.core.tokens import size_of
from ctxls.formats.json_text.decoder import (
    GAP,
    decode_at,
    decode_rest,
    skip_gap,
    value_at,
)
from ctxls.formats.json_text.scanner import scan_elements
from ctxls.formats.json_text.source import Source
from ctxls.formats.json_text.writer import HOST_LAYOUT
from ctxls.formats.structured import outline, units
from ctxls.formats.structured.faults import JsonFault, explain_refusal, first_few
from ctxls.formats.structured.unit_comparison import compare_unit
from ctxls.formats.structured.unit_form import check_form

UNIT_DEPTH = 2
"""A unit lies inside the document's object and its `units` array."""

_SEPARATOR = re.compile(f"{GAP},?{GAP}")
_LIKELY_ID = re.compile(rf'"id"{GAP}:{GAP}("(u[0-9]+|new:[\w-]+)")')
_LIKELY_ROLE = re.compile(rf'"(?:role|kind)"{GAP}:{GAP}"(?!source)(\w+)"')


def skip_separator(text: str, position: int) -> int:
    found = _SEPARATOR.match(text, position)
    return found.end() if found else position


class FrameBlock(Block):
    """The head, up to the bracket that opens `units`, or the tail, from the one that closes it."""

    @cached_property
    def size(self) -> int:
        return 0

    @cached_property
    def entry(self) -> Entry | None:
        return None


class UnitBlock(Block):
    """One element of `units`, or a stretch of broken text where one should be."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.start = skip_separator(text, 0)
        self.has_comma = "," in text[: self.start]
        self.undecodable = first_undecodable(text)
        decoded = decode_at(text, self.start, UNIT_DEPTH)
        self.starts_with_a_value = decoded is not None
        self.decodes = decoded is not None and skip_gap(text, decoded.end) == len(text)
        words: tuple[str, ...] = ()
        self.call_ids: tuple[str, ...] = ()
        if decoded and self.decodes:
            messages = units.messages_of(decoded.value)
            words = tuple([slot.text for message in messages for slot in message.slots])
            self.is_sound = not decoded.repeats_a_key and self.undecodable is None
            self.id = _id_of(decoded.value)
            self.is_note = units.is_note(decoded.value)
            self.role = messages[0].role if messages else ""
            self.message_ids = tuple([message.id for message in messages])
            self._size = sum([message.size for message in messages])
            self.call_ids = tuple([units.string_at(c, "id") for m in messages for c in m.calls])
            shape = units.take_shape(decoded.value)
        else:
            self.is_sound = self.is_note = False
            self.id, self.role, self.message_ids = _likely(_LIKELY_ID, text), "", ()
            self._size, shape = size_of(len(text)), hash(text)
        self.cannot_follow = not (self.is_sound and self.has_comma)
        """It is not valid JSON after another unit."""
        self.has_text = any(words)
        self.shape = shape
        """Equal for units that differ only in their IDs and texts."""
        self.content = hash((self.shape, words))
        """Equal for units that differ only in their IDs, as across generations."""
        self.structure = hash((self.shape, self.is_note, self.id, self.message_ids))
        """Equal for units that differ only in their texts, as the host demands."""
        self.fingerprint = hash((self.structure, self.content))
        self._comparison: tuple[int, tuple[JsonFault, ...]] | None = None

    @cached_property
    def size(self) -> int:
        return self._size

    @cached_property
    def entry(self) -> Entry:
        if self.decodes:
            return outline.unit_entry(self.source(), self.id, self.is_note, self.messages())
        role = _likely(_LIKELY_ROLE, self.text) or ""
        return Entry(outline.unit_label(self.id), role, self.id_span, "not valid JSON", ())

    @property
    def has_image(self) -> bool:
        return '"image"' in self.text

    @property
    def has_thinking(self) -> bool:
        if not (self.decodes and '"thinking"' in self.text):
            return False
        return any(b.get("type") == "thinking" for each in self.messages() for b in each.blocks)

    @property
    def has_broken_character(self) -> bool:
        """It may have none after all, if these are the halves of a pair."""
        return "\\ud" in self.text or "\\uD" in self.text

    @property
    def id_span(self) -> Span:
        if self.decodes:
            return outline.id_span(self.source(), self.id)
        found = _LIKELY_ID.search(self.text)
        return Span(*found.span(1)) if found else Span(self.start, min(self.start + 1, self.length))

    @property
    def body(self) -> str:
        return self.text[self.start :]

    def source(self) -> Source:
        return Source(self.text, self.start)

    def value(self) -> Any:
        """Decoded anew at each call. Broken text is read as if mended, or else as None."""
        if self.decodes:
            return value_at(self.text, self.start)[0]
        edits = [
            edit for fault in self.syntax_faults for fix in fault.fixes() for edit in fix.edits
        ]
        mended = decode_rest(apply_edits(self.text, edits), self.start, UNIT_DEPTH)
        return mended.value if mended else None

    def messages(self) -> list[units.Message]:
        return units.messages_of(self.value())

    def slots(self) -> list[units.Slot]:
        return [slot for message in self.messages() for slot in message.slots]

    @cached_property
    def syntax_faults(self) -> tuple[JsonFault, ...]:
        decoded = decode_rest(self.text, self.start, UNIT_DEPTH) if self.decodes else None
        if decoded and not decoded.repeats_a_key:
            return ()
        flaws = scan_elements(self.text, self.start, UNIT_DEPTH)
        return explain_refusal(flaws, self.decodes, min(self.start, self.length - 1))

    @cached_property
    def form_faults(self) -> tuple[JsonFault, ...]:
        """What no host can have published, or would take as a note."""
        return first_few(check_form(self.source(), self.value())) if self.decodes else ()

    @cached_property
    def in_host_layout(self) -> bool:
        unit, margin = self.value(), HOST_LAYOUT.indent * UNIT_DEPTH
        written = HOST_LAYOUT.new_line(margin) + HOST_LAYOUT.write(unit, margin)
        return self.text.removeprefix(",") == written and units.has_host_key_order(unit)

    def faults_against(self, published: "UnitBlock") -> tuple[JsonFault, ...]:
        comparison = self._comparison
        if comparison is None or comparison[0] != published.fingerprint:
            faults = compare_unit(self.source(), self.value(), published.value())
            comparison = self._comparison = (published.fingerprint, first_few(faults))
        return comparison[1]


def _id_of(unit: Any) -> str | None:
    found = unit.get("id") if isinstance(unit, dict) else None
    return found if isinstance(found, str) else None


def _likely(pattern: re.Pattern[str], text: str) -> str | None:
    found = pattern.search(text)
    return found.groups()[-1] if found else None
