"""Anthropic's Messages API. Tool results are blocks of a user message."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ctxls.core import exact_json
from ctxls.core.parts import Call, Image, Part, Result, Role, Segment, Text, Thinking, WireMessage
from ctxls.dialects.content import ContentCodec, role_of, split_result
from ctxls.dialects.dialect import Dialect
from ctxls.dialects.fields import (
    Block,
    arguments_text,
    as_object,
    dump_sdk_objects,
    string_field,
    with_strings,
    without,
)
from ctxls.dialects.foreign_fields import ForeignFields
from ctxls.dialects.providers.anthropic import ANTHROPIC

_ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant", "system": "system"}


class _Content(ContentCodec):
    foreign_fields = ForeignFields("anthropic")
    cache_fields = ("cache_control",)

    def read_known(self, kind: str, block: Block, role: Role, cache: Block | None) -> Part | None:
        if kind == "text":
            return Text(string_field(block, "text"), source=block, cache=cache)
        if kind == "image":
            image = block.get("source")
            if not isinstance(image, dict) or image.get("type") != "base64":
                return None
            media_type, data = string_field(image, "media_type"), string_field(image, "data")
            return Image(media_type, data, source=block, cache=cache)
        if role != "assistant":
            return None
        if kind == "tool_use":
            call_id, name = string_field(block, "id"), string_field(block, "name")
            arguments = arguments_text(block.get("input"))
            return Call(call_id, name, arguments, source=block, cache=cache)
        if kind in ("thinking", "redacted_thinking"):
            signature = string_field(block, "signature" if kind == "thinking" else "data")
            text = string_field(block, "thinking")
            return Thinking(text, signature, bool(signature), source=block, cache=cache)
        return None

    def write_changed(self, part: Text | Image | Call | Thinking, old: Block, role: Role) -> Block:
        match part:
            case Text():
                # Citations vouch for the words that the model wrote.
                return without(old, ("citations",)) | {"type": "text", "text": part.text}
            case Image():
                image = {"type": "base64", "media_type": part.media_type, "data": part.data}
                return old | {"type": "image", "source": image}
            case Call():
                call = {"type": "tool_use", "id": part.id, "name": part.name}
                return old | call | {"input": exact_json.loads(part.arguments)}
            case Thinking():
                return {"type": "thinking", "thinking": part.text, "signature": part.signature}

    def link(self, block: Block) -> str:
        is_call = block["type"].endswith("tool_use")
        return string_field(block, "id" if is_call else "tool_use_id")

    def takes_cache(self, part: Part, role: Role) -> bool:
        if role == "tool":
            return isinstance(part, Result)
        return bool(part.text) if isinstance(part, Text) else not isinstance(part, Thinking)


_CONTENT = _Content()


class Anthropic(Dialect):
    name = "anthropic"
    provider = ANTHROPIC
    has_calls_among_blocks = True

    def decode(self, message: WireMessage) -> list[Segment]:
        _CONTENT.foreign_fields.refuse(as_object(message, "it"))
        role, content = role_of(message, _ROLES), message.get("content")
        if role != "user" or not isinstance(content, list):
            return [Segment(role, _CONTENT.read(content, role), source=message)]
        segments: list[Segment] = []
        prose: list[Part] = []
        for block in content:
            if not isinstance(block, dict) or block.get("type") != "tool_result":
                prose.append(_CONTENT.read_block(block, role))
                continue
            if prose:
                segments.append(Segment(role, tuple(prose), source=message))
                prose = []
            segments.append(Segment("tool", _read_result(block), source=message))
        if prose or not segments:
            segments.append(Segment(role, tuple(prose), source=message))
        return segments

    def encode(self, segments: Sequence[Segment]) -> WireMessage:
        first = segments[0]
        role = _wire_role(first)
        sources = (segment.source for segment in segments if segment.source)
        message = next((old for old in sources if old["role"] == role), {"role": role})
        if len(segments) == 1 and first.role != "tool":
            return _CONTENT.write_into(message, "content", first.parts, first.role)
        blocks: list[Block] = []
        for segment in segments:
            if segment.role == "tool":
                blocks.append(_write_result(segment))
            else:
                blocks += (_CONTENT.write_block(part, segment.role) for part in segment.parts)
        return message | {"content": blocks}

    def share_message(self, first: Segment, second: Segment) -> bool:
        if "tool" not in (first.role, second.role) or _wire_role(first) != _wire_role(second):
            return False
        if first.role == second.role and (first.source is None or second.source is None):
            return True
        return super().share_message(first, second)

    def takes_cache(self, part: Part, role: Role) -> bool:
        return _CONTENT.takes_cache(part, role)

    def to_wire(self, messages: Sequence[Any]) -> Sequence[WireMessage]:
        return dump_sdk_objects(messages)


def _wire_role(segment: Segment) -> str:
    return "user" if segment.role == "tool" else segment.role


def _read_result(block: Block) -> tuple[Part, ...]:
    result = Result(
        string_field(block, "tool_use_id"),
        is_error=bool(block.get("is_error")),
        is_running=block.get("status") == "running",
        source=block,
        cache=_CONTENT.cache_of(block),
    )
    return (result, *_CONTENT.read(block.get("content"), "tool"))


def _write_result(segment: Segment) -> Block:
    result, parts = split_result(segment)
    block = with_strings(result.source or {"type": "tool_result"}, tool_use_id=result.call_id)
    if result.is_error != bool(block.get("is_error")):
        block["is_error"] = result.is_error
    cache, content = result.cache, []
    for part in parts:
        # A marker that was moved into a result belongs on the result's own block.
        if part.cache and part.cache != _CONTENT.cache_of(part.source or {}):
            cache, part = part.cache, replace(part, cache=None)
        content.append(part)
    return _CONTENT.with_cache(_CONTENT.write_into(block, "content", content, "tool"), cache)
