"""The parts of a `ModelRequest`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ctxls.core.parts import Opaque, Part, Result, Role, Segment, Text, WireMessage
from ctxls.dialects.content import split_result
from ctxls.dialects.fields import Block, string_field, with_strings, without
from ctxls.dialects.pydantic_ai.items import (
    NO_TIME,
    Origin,
    as_text,
    block_of,
    is_whole_block,
    kind_of,
    read_item,
    read_opaque,
    write_item,
    write_opaque,
)

# The content of these is usually one string, which can be edited.
_PROSE = ("system-prompt", "retry-feedback", "retry-prompt", "capability", "compaction")
_FILE_ADDRESSES = ("image-url", "audio-url", "video-url", "document-url", "uploaded-file")
# The framework's own records of the run. They may stand between two results.
_RECORDS = (
    *("instruction-baseline", "model-settings-delta"),
    *("tool-availability-delta", "capability-load-delta"),
)


def read(block: Block, message: WireMessage) -> Segment:
    kind, content = kind_of(block), block.get("content")
    if kind == "tool-return" or (kind == "retry-prompt" and block.get("tool_name")):
        return Segment("tool", _read_result(block), source=message)
    parts: tuple[Part, ...]
    if kind == "user-prompt" and isinstance(content, str | list) and content != []:
        parts = _read_prompt(block)
    elif kind in _PROSE and isinstance(content, str) and not block.get("encrypted_content"):
        parts = (Text(content, source=Origin(block)),)
    else:
        parts = (read_opaque(block),)
    return Segment(_role_of(block), parts, source=message, is_sent=kind not in _RECORDS)


def write(segment: Segment) -> Block:
    if segment.role == "tool":
        return _write_result(segment)
    first, *others = segment.parts
    if not others and isinstance(first, Opaque) and is_whole_block(first):
        return write_opaque(first)
    prose = block_of(first, *_PROSE)
    if prose and not others and isinstance(first, Text) and _role_of(prose) == segment.role:
        return prose | {"content": first.text}
    return _write_prompt(segment.parts)


def split(segment: Segment) -> list[Segment]:
    """What was put beside a part that is no prompt becomes a prompt of its own."""
    blocks = segment.source["parts"] if segment.source else []
    for index, part in enumerate(segment.parts):
        block = part.source.block if part.source else {}
        if block.get("part_kind") != "user-prompt" and any(block is own for own in blocks):
            runs = segment.parts[:index], (part,), segment.parts[index + 1 :]
            return [replace(segment, parts=run) for run in runs if run]
    return [segment]


def is_prompt_content(part: Part) -> bool:
    """Whether it is written as an item of a prompt, which a cache point can follow."""
    if isinstance(part, Opaque):
        return part.kind != "cache-point" and not is_whole_block(part)
    return not block_of(part, *_PROSE) and part != Text("")


def _role_of(block: Block) -> Role:
    kind, rendering = block["part_kind"], block.get("rendering")
    if kind == "retry-prompt" and block.get("tool_name"):
        return "tool"
    is_instruction = isinstance(rendering, dict) and rendering.get("voice") == "instruction"
    is_fixed = is_instruction or kind in ("system-prompt", "instruction-delta", *_RECORDS)
    return "system" if is_fixed else "user"


def _read_prompt(block: Block) -> tuple[Part, ...]:
    content = block["content"]
    parts: list[Part] = []
    for item in content if isinstance(content, list) else [content]:
        is_cache_point = isinstance(item, dict) and item.get("kind") == "cache-point"
        if is_cache_point and parts and not parts[-1].cache and is_prompt_content(parts[-1]):
            parts[-1] = replace(parts[-1], cache=item)
        else:
            parts.append(read_item(item, block))
    return tuple(parts)


def _write_prompt(parts: Sequence[Part]) -> Block:
    prompts = filter(None, (block_of(part, "user-prompt") for part in parts))
    old = next(prompts, {"part_kind": "user-prompt", "timestamp": NO_TIME})
    items: list[Any] = []
    for part in parts:
        if isinstance(part, Opaque) and is_whole_block(part):
            # It came from a response. Only what is readable of it fits in a prompt.
            items.append(part.text or f"[{part.kind}]")
        else:
            items.append(write_item(part))
        if part.cache:
            items.append(part.cache)
    is_plain = len(items) == 1 and isinstance(items[0], str)
    as_string = is_plain and not isinstance(old.get("content"), list)
    return old | {"content": items[0] if as_string else items}


def _read_result(block: Block) -> tuple[Part, ...]:
    call_id, tool = string_field(block, "tool_call_id"), string_field(block, "tool_name")
    is_error = block["part_kind"] == "retry-prompt" or block.get("outcome", "success") != "success"
    result = Result(call_id, tool, is_error, source=Origin(block))
    content = block.get("content")
    items = content if isinstance(content, list) else [content]
    if any(_is_file(item, block) for item in items):
        shown = (item if _is_file(item, block) else as_text(item) for item in items)
        return (result, *(read_item(item, block) for item in shown))
    return (result,) if content in (None, "") else (result, Text(as_text(content)))


def _is_file(item: object, result: Block) -> bool:
    """A tool's own data may look like a file's address, so the framework lists the real ones."""
    if not isinstance(item, dict):
        return False
    if item.get("kind") == "binary":
        return "data" in item and "media_type" in item
    return item.get("kind") in _FILE_ADDRESSES and bool(result.get("content_file_digests"))


def _write_result(segment: Segment) -> Block:
    result, parts = split_result(segment)
    tool = result.tool or (result.answers.name if result.answers else "")
    new = {"part_kind": "tool-return", "tool_name": tool, "content": "", "timestamp": NO_TIME}
    block = block_of(result, "tool-return", "retry-prompt") or new
    old_result, *old_parts = _read_result(block)
    assert isinstance(old_result, Result)
    block = with_strings(block, tool_call_id=result.call_id)
    if result.is_error != old_result.is_error:
        block |= {"part_kind": "tool-return", "outcome": "failed" if result.is_error else "success"}
    if list(parts) == old_parts:
        return block
    texts = [part.text for part in parts if isinstance(part, Text)]
    content = "\n\n".join(texts) if len(texts) == len(parts) else list(map(write_item, parts))
    # A `tool_kind` promises content of a certain shape.
    return without(block, ("tool_kind",)) | {"content": content}
