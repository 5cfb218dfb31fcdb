"""Writes a publication, byte for byte as the host does, from the agent's own messages."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any

from ctxls.core.format import PlainMessage
from ctxls.formats.json_text.writer import HOST_LAYOUT
from ctxls.formats.structured.frame import FORMAT
from ctxls.formats.structured.units import BLOCK_ROLES, NAMED_SLOTS, block_keys, descriptor_keys

NativeMessage = Mapping[str, Any]


def publish(units: Sequence[Sequence[NativeMessage]], generation: str, revision: int) -> str:
    numbers = count()
    listed = [source_unit(position, messages, numbers) for position, messages in enumerate(units)]
    document = {"format": FORMAT, "generation": generation, "revision": revision, "units": listed}
    return HOST_LAYOUT.write(document) + "\n"


def source_unit(
    position: int, messages: Sequence[NativeMessage], numbers: Iterator[int]
) -> dict[str, Any]:
    """`numbers` counts messages across the whole document."""
    described = [_describe(message, next(numbers)) for message in messages]
    return {"kind": "source", "id": f"u{position}", "messages": described}


def plain(message: NativeMessage) -> PlainMessage:
    """What `read` gives for this message once it is published."""
    return PlainMessage(message["role"], tuple(slots(message).values()))


def slots(message: NativeMessage) -> dict[str, str]:
    """The message's texts, by the name of their slot."""
    role = message["role"]
    if role not in BLOCK_ROLES:
        return {name: message.get(name, "") for name in NAMED_SLOTS.get(role, ())}
    if isinstance(message.get("content"), str):
        return {"content": message["content"]}
    blocks = enumerate(_blocks(message))
    return {str(index): block["text"] for index, block in blocks if block["type"] == "text"}


def _blocks(message: NativeMessage) -> Sequence[Mapping[str, Any]]:
    content = message.get("content") if message["role"] in BLOCK_ROLES else None
    return content if isinstance(content, list | tuple) else ()


def _describe(message: NativeMessage, number: int) -> dict[str, Any]:
    blocks = [
        _pick({**block, "index": index}, block_keys(block["type"]))
        for index, block in enumerate(_blocks(message))
    ]
    return {
        "id": f"m{number}",
        "role": message["role"],
        "readOnly": _pick({**message, "blocks": blocks}, descriptor_keys(message["role"])),
        "texts": [{"slot": name, "text": text} for name, text in slots(message).items()],
    }


def _pick(members: Mapping[str, Any], keys: Sequence[str]) -> dict[str, Any]:
    return {key: members[key] for key in keys if key in members}
