"""A unit as an entry of the outline."""

import re

from ctxls.core.calls import read_call
from ctxls.core.inert import excerpt
from ctxls.core.outline import Entry, Part, PartKind, summary_of_calls
from ctxls.core.reminders import own_words
from ctxls.core.spans import Span
from ctxls.formats.json_text.decoder import GAP, STRING, canonical, value_at
from ctxls.formats.json_text.source import Source
from ctxls.formats.structured.units import NOTE_ROLE, Message, Slot, string_at

_TEXT_KEY = re.compile(rf'"text"{GAP}:{GAP}(?=")')
_LEADING_ID = re.compile(
    rf'\{{{GAP}(?:"kind"{GAP}:{GAP}{STRING}{GAP},{GAP})?"id"{GAP}:{GAP}({STRING})'
)


def unit_entry(
    source: Source, unit_id: str | None, is_note: bool, messages: list[Message]
) -> Entry:
    slots = [(message, slot) for message in messages for slot in message.slots]
    spans = _slot_spans(source, [slot for _, slot in slots])
    parts = tuple(
        Part(
            "text" if is_note else f"{message.id}/{slot.name}",
            "note" if is_note else message.role,
            span,
            len(slot.text),
            PartKind.OUTPUT if _is_output(message, slot) else PartKind.TEXT,
            message.tool,
        )
        for (message, slot), span in zip(slots, spans, strict=True)
    )
    calls = tuple(
        read_call(string_at(call, "name"), canonical(call.get("arguments", {}))).outline()
        for message in messages
        for call in message.calls
    )
    texts = [slot.text for _, slot in slots]
    is_user = is_note or any(message.role in ("user", NOTE_ROLE) for message in messages[:1])
    words = next(filter(None, map(own_words, texts)), "") if is_user else ""
    return Entry(
        label=unit_label(unit_id),
        role="note" if is_note else messages[0].role if messages else "",
        head=id_span(source, unit_id),
        summary=summary_of_calls(calls) or next(filter(None, map(excerpt, [words, *texts])), ""),
        parts=parts,
        tools=tuple(string_at(call, "name") for message in messages for call in message.calls),
        calls=calls,
        is_prompt=bool(words),
    )


def _is_output(message: Message, slot: Slot) -> bool:
    return message.role == "toolResult" or (message.role, slot.name) == ("bashExecution", "output")


def unit_label(unit_id: str | None) -> str:
    return "unit without an ID" if unit_id is None else f"unit {unit_id}"


def id_span(source: Source, unit_id: str | None) -> Span:
    if unit_id is None:
        return Span(source.start, source.start + 1)
    found = _LEADING_ID.match(source.text, source.start)
    return Span(*found.span(1)) if found else source.span(("id",))


def _slot_spans(source: Source, slots: list[Slot]) -> list[Span]:
    """A search is several times faster than a walk, but tool arguments may have `text` keys too."""
    starts = [found.end() for found in _TEXT_KEY.finditer(source.text)]
    strings = [value_at(source.text, start) for start in starts]
    if [text for text, _ in strings] == [slot.text for slot in slots]:
        return [Span(start, end) for start, (_, end) in zip(starts, strings, strict=True)]
    return [source.span(slot.path) for slot in slots]
