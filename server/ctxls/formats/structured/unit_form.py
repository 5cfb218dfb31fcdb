"""What a unit shows by itself, with no publication to compare it with. In the host's order."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from ctxls.formats.json_text.source import Path, Source
from ctxls.formats.structured import units
from ctxls.formats.structured.faults import JsonFault, first_few, one_edit, shown
from ctxls.formats.structured.rules import Reason

_SOURCE_ID = re.compile("u(?:0|[1-9][0-9]*)")
_MESSAGE_ID = re.compile("m(0|[1-9][0-9]{0,15})")
_BLOCK_TYPES = ("text", "image", "thinking", "toolCall")


def check_form(source: Source, unit: Any) -> Iterator[JsonFault]:
    if not isinstance(unit, dict):
        yield not_an_object(source, (), "A unit")
    elif not isinstance(unit.get("id"), str):
        span = source.mark(("id",) if "id" in unit else ())
        yield JsonFault(Reason.INVALID_UNIT_ID, span, 'A unit needs an "id" that is a string.')
    elif units.is_note(unit):
        yield from _check_note(source, unit)
    else:
        yield from _check_source_unit(source, unit)


def not_an_object(source: Source, path: Path, what: str) -> JsonFault:
    return JsonFault(Reason.INVALID_STRUCTURE, source.mark(path), f"{what} must be an object.")


def check_keys(
    source: Source,
    path: Path,
    members: Mapping[str, Any],
    keys: Sequence[str],
    reason: Reason,
    model: dict[str, Any] | None = None,
) -> Iterator[JsonFault]:
    """`model` holds the values that missing keys can be restored with."""
    for key in members:
        if key not in keys:
            yield JsonFault(
                reason,
                source.child((*path, key)).key,
                f"The key {shown(key)} is not allowed here, only {', '.join(keys)}. Remove it.",
                one_edit("Remove the key", partial(source.remove, (*path, key)), safe=False),
            )
    for key in keys:
        if key not in members:
            fault = JsonFault(
                reason, source.mark(path), f'The key "{key}" is missing. Put it back.'
            )
            if model and key in model:
                restore = partial(source.add, path, key, model)
                fault = fault.also_fixed_by(one_edit(f'Restore "{key}"', restore, safe=True))
            yield fault


def check_text(
    source: Source, path: Path, holder: Mapping[str, Any], reason: Reason
) -> Iterator[JsonFault]:
    text = holder.get("text", "")
    if isinstance(text, str):
        return
    path = (*path, "text")
    if isinstance(text, list) and all(isinstance(line, str) for line in text):
        meant = "\n".join(text)
    else:
        meant = "" if text is None else source.text[slice(*source.span(path))]
    yield JsonFault(
        reason,
        source.mark(path),
        f'A text must be one string, not {shown(text)}. Write "" for none, and \\n between lines.',
        one_edit("Make it a string", partial(source.replace, path, meant), safe=False),
    )


def _check_note(source: Source, note: dict[str, Any]) -> Iterator[JsonFault]:
    yield from check_keys(source, (), note, units.NOTE_KEYS, Reason.UNEXPECTED_FIELDS)
    if not units.NOTE_ID.fullmatch(note["id"]):
        cause = 'A note\'s ID is "new:" and then ASCII letters, digits, _ or -.'
        yield JsonFault(Reason.INVALID_NOTE, source.mark(("id",)), cause)
    yield from check_text(source, (), note, Reason.INVALID_NOTE)


def _check_source_unit(source: Source, unit: dict[str, Any]) -> Iterator[JsonFault]:
    if not _SOURCE_ID.fullmatch(unit["id"]):
        cause = f'The host gives no ID like {shown(unit["id"])}. A new unit needs "kind": "note".'
        yield JsonFault(Reason.UNKNOWN_SOURCE, source.mark(("id",)), cause)
        return
    messages = unit.get("messages")
    if not isinstance(messages, list) or not messages:
        span = source.mark(("messages",) if "messages" in unit else ())
        yield JsonFault(Reason.INCOMPLETE_UNIT, span, "A unit needs its messages. Delete it whole.")
        return
    faults = first_few(
        fault
        for index, message in enumerate(messages)
        for fault in _check_message(source, ("messages", index), message)
    )
    yield from faults or _check_exchange(source, messages)
    if unit.get("kind", "source") != "source":
        yield JsonFault(Reason.CHANGED_UNIT, source.mark(("kind",)), 'The kind must be "source".')
    yield from check_keys(
        source, (), unit, units.UNIT_KEYS, Reason.CHANGED_UNIT, {"kind": "source"}
    )


def _check_message(source: Source, path: Path, message: Any) -> Iterator[JsonFault]:
    if not isinstance(message, dict):
        yield not_an_object(source, path, "A message")
        return
    if not isinstance(message.get("texts"), list):
        yield JsonFault(
            Reason.CHANGED_SLOTS, source.mark(path), 'A message needs its "texts" array.'
        )
        return
    for index, slot in enumerate(message["texts"]):
        at = (*path, "texts", index)
        if isinstance(slot, dict):
            yield from check_keys(source, at, slot, units.SLOT_KEYS, Reason.UNEXPECTED_FIELDS)
            yield from check_text(source, at, slot, Reason.CHANGED_SLOTS)
        else:
            yield not_an_object(source, at, "A slot")
    if message.keys() != set(units.MESSAGE_KEYS):
        yield from check_keys(source, path, message, units.MESSAGE_KEYS, Reason.CHANGED_METADATA)
    elif found := _impossible_member(message):
        key, cause = found
        reason = Reason.CHANGED_SLOTS if key == "texts" else Reason.CHANGED_METADATA
        yield JsonFault(reason, source.mark((*path, key)), f"{cause} Undo the change.")


def _impossible_member(message: dict[str, Any]) -> tuple[str, str] | None:
    role = message["role"]
    if not _MESSAGE_ID.fullmatch(units.string_at(message, "id")):
        return "id", f"The host gives no message an ID like {shown(message['id'])}."
    if role not in units.ROLES:
        return "role", f"The host publishes no message with the role {shown(role)}."
    if not _is_descriptor(message["readOnly"], role):
        return "readOnly", f"The host describes no {role} message like this."
    blocks = message["readOnly"]["blocks"]
    numbered = tuple(str(index) for index, block in enumerate(blocks) if block["type"] == "text")
    named = () if blocks else units.NAMED_SLOTS.get(role, ())
    allowed = (numbered, named or numbered) if role in units.BLOCK_ROLES else (named,)
    slots = [slot.get("slot") if isinstance(slot, dict) else None for slot in message["texts"]]
    if None not in slots and tuple(slots) not in allowed:
        return "texts", f"The slots of this message must be {shown(allowed[-1])}."
    return None


def _is_descriptor(descriptor: Any, role: str) -> bool:
    if not isinstance(descriptor, dict) or descriptor.keys() != set(units.descriptor_keys(role)):
        return False
    blocks = descriptor["blocks"]
    return isinstance(blocks, list) and all(
        isinstance(block, dict)
        and role in units.BLOCK_ROLES
        and block.get("type") in _BLOCK_TYPES
        and block.keys() == set(units.block_keys(block["type"]))
        and type(block["index"]) is float
        and block["index"] == index
        for index, block in enumerate(blocks)
    )


def _check_exchange(source: Source, messages: list[dict[str, Any]]) -> Iterator[JsonFault]:
    first, *results = messages
    calls = [
        units.string_at(block, "id")
        for block in first["readOnly"]["blocks"]
        if block["type"] == "toolCall"
    ]
    answered = [units.string_at(result["readOnly"], "toolCallId") for result in results]
    numbers = [int(message["id"][1:]) for message in messages]
    if first["role"] == "toolResult" or len(calls) != len(results):
        reason = Reason.INCOMPLETE_UNIT
        cause = "A unit is one message, or tool calls with one result each. Delete it whole."
    elif Counter(calls) != Counter(answered):
        reason, cause = Reason.CHANGED_METADATA, "The results do not answer the calls."
    elif numbers != list(range(numbers[0], numbers[0] + len(numbers))):
        reason, cause = Reason.CHANGED_METADATA, "The messages are not in the order of their IDs."
    else:
        return
    yield JsonFault(reason, source.mark(("messages",)), cause)
