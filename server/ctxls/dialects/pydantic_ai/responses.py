"""The parts of a `ModelResponse`."""

import json
from collections.abc import Sequence
from itertools import pairwise

from ctxls.core.parts import Call, Image, Opaque, Part, Text, Thinking, WireMessage
from ctxls.dialects.fields import Block, arguments_text, string_field, without
from ctxls.dialects.pydantic_ai.items import (
    Origin,
    block_of,
    is_whole_block,
    kind_of,
    read_item,
    read_opaque,
    write_item,
    write_opaque,
)

_ABOUT_THE_OLD_TEXT = ("citations", "annotations", "logprobs")


def read(blocks: Sequence[Block], message: WireMessage) -> tuple[Part, ...]:
    return tuple([_read_part(block, message) for block in blocks])


def write(parts: Sequence[Part], old: WireMessage) -> list[Block]:
    blocks = [_write_part(part, old) for part in parts]
    if _reasoning_pairs(blocks) == _reasoning_pairs(old["parts"]):
        return blocks
    # OpenAI refuses reasoning without the item that followed it, and that item's ID without it.
    return [without(block, ("id",)) for block in blocks if not _is_openai_reasoning(block)]


def _read_part(block: Block, message: WireMessage) -> Part:
    kind, origin = kind_of(block), Origin(block)
    if kind == "text":
        return Text(string_field(block, "content"), source=origin)
    if kind == "compaction" and block.get("content") and not block.get("encrypted_content"):
        return Text(string_field(block, "content"), source=origin)
    if kind == "thinking":
        signature = string_field(block, "signature")
        is_bound = bool(signature) and _is_from_claude(message)
        return Thinking(string_field(block, "content"), signature, is_bound, source=origin)
    call_id = string_field(block, "tool_call_id")
    if kind == "tool-call":
        arguments = block.get("args") or None
        text = arguments if isinstance(arguments, str) else arguments_text(arguments)
        return Call(call_id, string_field(block, "tool_name"), text, source=origin)
    if kind == "file" and isinstance(image := read_item(block.get("content"), block), Image):
        return image
    return read_opaque(block, call_id)


def _is_from_claude(message: WireMessage) -> bool:
    is_claude = "claude" in string_field(message, "model_name")
    return is_claude or message.get("provider_name") == "anthropic"


def _write_part(part: Part, message: WireMessage) -> Block:
    old = block_of(part, "text", "compaction", "thinking", "tool-call", "file")
    if old and _read_part(old, message) == part:
        return old
    if isinstance(part, Text):
        return _write_text(part)
    if isinstance(part, Call):
        return _write_call(part)
    if isinstance(part, Thinking):
        thinking = {"part_kind": "thinking", "content": part.text}
        return block_of(part, "thinking") | thinking | {"signature": part.signature or None}
    if isinstance(part, Opaque) and is_whole_block(part):
        return write_opaque(part)
    return block_of(part, "file") | {"part_kind": "file", "content": write_item(part)}


def _write_text(part: Text) -> Block:
    old: Block = block_of(part, "text", "compaction") or {"part_kind": "text"}
    block: Block = without(old, _ABOUT_THE_OLD_TEXT) | {"content": part.text}
    if details := block.get("provider_details"):
        block["provider_details"] = without(details, _ABOUT_THE_OLD_TEXT)
    return block


def _write_call(call: Call) -> Block:
    old = block_of(call, "tool-call")
    block = old | {"part_kind": "tool-call", "tool_name": call.name, "tool_call_id": call.id}
    if old and _read_part(block, {}) == call:
        return block
    arguments = call.arguments if isinstance(old.get("args"), str) else json.loads(call.arguments)
    # A `tool_kind` promises arguments of a certain shape.
    return without(block, ("tool_kind",)) | {"args": arguments}


def _is_openai_reasoning(block: Block) -> bool:
    return block["part_kind"] == "thinking" and str(block.get("id")).startswith("rs_")


def _reasoning_pairs(blocks: Sequence[Block]) -> list[tuple[object, object]]:
    """Each part of a reasoning item with the ID of what follows it."""
    return [
        (block["id"], after.get("id"))
        for block, after in pairwise([*blocks, {}])
        if _is_openai_reasoning(block)
    ]
