"""OpenAI's Chat Completions, and the many servers that imitate it."""

from collections.abc import Sequence
from typing import Any

from ctxls.core import exact_json
from ctxls.core.errors import MalformedMessageError
from ctxls.core.parts import (
    Call,
    Image,
    Opaque,
    Part,
    Result,
    Role,
    Segment,
    Text,
    Thinking,
    WireMessage,
)
from ctxls.core.reminders import is_quoted_result
from ctxls.dialects.content import ContentCodec, role_of, split_result
from ctxls.dialects.dialect import Dialect
from ctxls.dialects.fields import (
    Block,
    arguments_text,
    as_object,
    data_url,
    dump_sdk_objects,
    readable_text,
    sorted_json,
    split_data_url,
    string_field,
    with_strings,
    without,
)
from ctxls.dialects.foreign_fields import ForeignFields
from ctxls.dialects.providers.openai import CHAT

_ROLES: dict[str, Role] = {
    "user": "user",
    "assistant": "assistant",
    "tool": "tool",
    "system": "system",
    "developer": "system",
    "function": "user",
}
# OpenAI has no thinking here. These are the names that other servers and proxies give it.
_PLAIN_THINKING = ("reasoning_content", "reasoning", "reasoning_text")
_SIGNED_THINKING = ("reasoning_details", "thinking_blocks", "reasoning_opaque")
_THINKING_FIELDS = _PLAIN_THINKING + _SIGNED_THINKING
_OPAQUE_FIELDS = ("refusal", "audio", "function_call")
_PART_FIELDS = (*_THINKING_FIELDS, *_OPAQUE_FIELDS, "tool_calls")


class _Content(ContentCodec):
    foreign_fields = ForeignFields("openai-chat", more_kinds=("image",))
    cache_fields = ("prompt_cache_breakpoint", "cache_control")

    def read_known(self, kind: str, block: Block, role: Role, cache: Block | None) -> Part | None:
        if kind == "text":
            return Text(string_field(block, "text"), source=block, cache=cache)
        image = block.get("image_url")
        if kind == "image_url" and isinstance(image, dict):
            inline = split_data_url(image.get("url"))
            return Image(*inline, source=block, cache=cache) if inline else None
        return None

    def write_changed(self, part: Text | Image | Call | Thinking, old: Block, role: Role) -> Block:
        if isinstance(part, Image):
            image = old.get("image_url", {}) | {"url": data_url(part.media_type, part.data)}
            return old | {"type": "image_url", "image_url": image}
        assert isinstance(part, Text), "calls and thinking are fields of the message"
        return old | {"type": "text", "text": part.text}

    def takes_cache(self, part: Part, role: Role) -> bool:
        return isinstance(part, Text | Image)


_CONTENT = _Content()


class OpenAIChat(Dialect):
    name = "openai-chat"
    provider = CHAT

    def decode(self, message: WireMessage) -> list[Segment]:
        _CONTENT.foreign_fields.refuse(as_object(message, "it"))
        role = role_of(message, _ROLES)
        parts = _CONTENT.read(message.get("content"), role)
        if role == "tool":
            call_id, tool = string_field(message, "tool_call_id"), string_field(message, "name")
            parts = (Result(call_id, tool, source=message), *parts)
        elif role == "assistant":
            parts = (*_read_thinking(message), *parts, *_read_calls_and_others(message))
        return [Segment(role, parts, source=message)]

    def encode(self, segments: Sequence[Segment]) -> WireMessage:
        segment = segments[-1]
        role, old = segment.role, segment.source
        parts = tuple(part for each in segments for part in each.parts)
        message = old if old and _ROLES[old["role"]] == role else {"role": role, "content": ""}
        if role == "assistant":
            return _write_reply(message, parts)
        if role == "tool":
            result, parts = split_result(segment)
            message = with_strings(message, tool_call_id=result.call_id)
        if not parts and message.get("content"):
            return message | {"content": ""}
        return _CONTENT.write_into(message, "content", parts, role)

    def share_message(self, first: Segment, second: Segment) -> bool:
        """Many chat templates demand that roles alternate, also once results are plain text."""
        starts = (part for each in (first, second) for part in each.parts[:1])
        has_result = any(isinstance(part, Text) and is_quoted_result(part.text) for part in starts)
        return has_result and first.role == second.role == "user"

    def takes_cache(self, part: Part, role: Role) -> bool:
        return _CONTENT.takes_cache(part, role)

    def can_hold(self, part: Part, role: Role) -> bool:
        return role == "user" if isinstance(part, Image) else super().can_hold(part, role)

    def to_wire(self, messages: Sequence[Any]) -> Sequence[WireMessage]:
        return dump_sdk_objects(messages)


def _read_thinking(message: WireMessage) -> tuple[Thinking, ...]:
    fields = {name: message[name] for name in _THINKING_FIELDS if message.get(name)}
    if not fields:
        return ()
    signed = without(fields, _PLAIN_THINKING)
    signature = sorted_json(signed) if signed else ""
    is_anthropics = "thinking_blocks" in signed or '"format":"anthropic-' in signature
    text = readable_text(next(iter(fields.values())))
    return (Thinking(text, signature, is_anthropics, source=fields),)


def _read_calls_and_others(message: WireMessage) -> list[Part]:
    parts: list[Part] = [
        Opaque(name, sorted_json({name: message[name]}), readable_text(message[name]))
        for name in _OPAQUE_FIELDS
        if message.get(name)
    ]
    calls = message.get("tool_calls") or []
    if not isinstance(calls, list):
        raise MalformedMessageError("`tool_calls` is not a list")
    return parts + [_read_call(as_object(call, "a tool call")) for call in calls]


def _read_call(call: Block) -> Call | Opaque:
    kind = string_field(call, "type") or "function"
    if kind not in ("function", "custom"):
        return Opaque("tool_calls", sorted_json(call), readable_text(call), source=call)
    body = as_object(call.get(kind), f"a tool call's `{kind}`")
    arguments = body.get("arguments" if kind == "function" else "input", "")
    text = arguments if isinstance(arguments, str) else arguments_text(arguments)
    name = string_field(body, "name")
    return Call(string_field(call, "id"), name, text, kind == "function", source=call)


def _write_call(call: Call) -> Block:
    old: Block = call.source or {}
    if old and _read_call(old) == call:
        return old
    kind, field = ("function", "arguments") if call.takes_json else ("custom", "input")
    body = old.get(kind, {}) | {"name": call.name, field: call.arguments}
    return old | {"id": call.id, "type": kind, kind: body}


def _signature_of(reply: WireMessage) -> Block:
    """Gemini signs the first of a reply's calls, and wants that on whichever call comes first."""
    match reply.get("tool_calls"):
        case [{"extra_content": {"google": {"thought_signature": str()}} as extra}, *_]:
            return {"extra_content": extra}
    return {}


def _write_reply(old: WireMessage, parts: Sequence[Part]) -> WireMessage:
    fields: Block = {}
    content: list[Part] = []
    for part in parts:
        if isinstance(part, Call):
            fields.setdefault("tool_calls", []).append(_write_call(part))
        elif isinstance(part, Thinking):
            is_unchanged = _read_thinking(part.source or {}) == (part,)
            fields |= part.source if is_unchanged else {"reasoning_content": part.text}
        elif not isinstance(part, Opaque):
            content.append(part)
        elif part.kind == "tool_calls":
            fields.setdefault("tool_calls", []).append(exact_json.loads(part.content))
        elif part.kind in _OPAQUE_FIELDS and "type" not in exact_json.loads(part.content):
            fields |= exact_json.loads(part.content)
        else:
            content.append(part)
    if calls := fields.get("tool_calls"):
        calls[0] = calls[0] | without(_signature_of(old), calls[0])
    deleted = [name for name in _PART_FIELDS if old.get(name) and name not in fields]
    message = without(old, deleted) | fields
    if not content and (old.get("content") or deleted):
        # Content may be null only beside calls, and may never be an empty list.
        return message | {"content": None if "tool_calls" in fields else ""}
    return _CONTENT.write_into(message, "content", content, "assistant")
