"""Reads a decoded unit, however misshapen, as far as it makes sense."""

import re
from typing import Any, NamedTuple

from ctxls.core.format import PlainMessage
from ctxls.core.tokens import size_of
from ctxls.formats.json_text.decoder import canonical
from ctxls.formats.json_text.source import Path

NOTE_KEYS = ("kind", "id", "text")
UNIT_KEYS = ("kind", "id", "messages")
MESSAGE_KEYS = ("id", "role", "readOnly", "texts")
SLOT_KEYS = ("slot", "text")
NOTE_ID = re.compile("new:[A-Za-z0-9_-]+")
NOTE_ROLE, NOTE_SLOT = "custom", "content"
"""How an accepted note comes back."""

BLOCK_ROLES = ("user", "assistant", "toolResult", "custom")
NAMED_SLOTS = {
    "user": ("content",),
    "custom": ("content",),
    "compactionSummary": ("summary",),
    "branchSummary": ("summary",),
    "bashExecution": ("command", "output"),
}
"""The slots of a message that has no blocks."""
ROLES = tuple(dict.fromkeys([*BLOCK_ROLES, *NAMED_SLOTS]))


class Slot(NamedTuple):
    name: str
    text: str
    path: Path


class Message(NamedTuple):
    id: str
    role: str
    slots: list[Slot]
    blocks: list[dict[str, Any]]
    tool: str | None = None
    """The tool whose result this is."""

    @property
    def calls(self) -> list[dict[str, Any]]:
        return [block for block in self.blocks if block.get("type") == "toolCall"]

    @property
    def size(self) -> int:
        characters = sum([len(slot.text) for slot in self.slots])
        for call in self.calls:
            characters += len(string_at(call, "name")) + len(canonical(call.get("arguments")))
        return size_of(characters, [block.get("type") for block in self.blocks].count("image"))

    def plain(self) -> PlainMessage:
        return PlainMessage(self.role, tuple(slot.text for slot in self.slots))


def descriptor_keys(role: str) -> tuple[str, ...]:
    return ("blocks", "toolCallId", "toolName") if role == "toolResult" else ("blocks",)


def block_keys(block_type: str) -> tuple[str, ...]:
    call_keys = ("id", "name", "arguments") if block_type == "toolCall" else ()
    return ("index", "type", *call_keys)


def note(note_id: str, text: str) -> dict[str, str]:
    return {"kind": "note", "id": note_id, "text": text}


def is_note(unit: Any) -> bool:
    return isinstance(unit, dict) and unit.get("kind") == "note"


def string_at(value: Any, key: str) -> str:
    found = value.get(key) if isinstance(value, dict) else None
    return found if isinstance(found, str) else ""


def objects_at(value: Any, key: str) -> list[tuple[int, dict[str, Any]]]:
    """The objects in an array member, each with its index."""
    found = value.get(key) if isinstance(value, dict) else None
    if not isinstance(found, list):
        return []
    return [(index, item) for index, item in enumerate(found) if isinstance(item, dict)]


def messages_of(unit: Any) -> list[Message]:
    if is_note(unit):
        has_text = isinstance(unit.get("text"), str)
        slots = [Slot(NOTE_SLOT, unit["text"], ("text",))] if has_text else []
        return [Message(string_at(unit, "id"), NOTE_ROLE, slots, [])]
    return [
        Message(
            string_at(message, "id"),
            string_at(message, "role"),
            [
                Slot(
                    string_at(slot, "slot"), slot["text"], ("messages", index, "texts", at, "text")
                )
                for at, slot in objects_at(message, "texts")
                if isinstance(slot.get("text"), str)
            ],
            [block for _, block in objects_at(message.get("readOnly"), "blocks")],
            string_at(message.get("readOnly"), "toolName") or None,
        )
        for index, message in objects_at(unit, "messages")
    ]


def has_host_key_order(unit: Any) -> bool:
    expected: list[tuple[Any, tuple[str, ...]]] = [
        (unit, NOTE_KEYS if is_note(unit) else UNIT_KEYS)
    ]
    for _, message in objects_at(unit, "messages"):
        descriptor = message.get("readOnly")
        expected += [
            (message, MESSAGE_KEYS),
            (descriptor, descriptor_keys(string_at(message, "role"))),
        ]
        expected += [(slot, SLOT_KEYS) for _, slot in objects_at(message, "texts")]
        expected += [
            (block, block_keys(string_at(block, "type")))
            for _, block in objects_at(descriptor, "blocks")
        ]
    return all(isinstance(members, dict) and tuple(members) == keys for members, keys in expected)


def take_shape(unit: Any) -> int:
    """Hashes all of a unit but its IDs and texts, which it blanks in `unit` to that end.

    A note has the shape of the source unit that it comes back as.
    """
    if is_note(unit) and unit.keys() == set(NOTE_KEYS) and isinstance(unit["text"], str):
        return NOTE_SHAPE
    _blank(unit, "id")
    for _, message in objects_at(unit, "messages"):
        _blank(message, "id")
        for _, slot in objects_at(message, "texts"):
            _blank(slot, "text")
    return hash(canonical(unit))


def _blank(value: Any, key: str) -> None:
    if string_at(value, key):
        value[key] = ""


NOTE_SHAPE: int = take_shape(
    {
        "kind": "source",
        "id": "",
        "messages": [
            {
                "id": "",
                "role": NOTE_ROLE,
                "readOnly": {"blocks": []},
                "texts": [{"slot": NOTE_SLOT, "text": ""}],
            }
        ],
    }
)
