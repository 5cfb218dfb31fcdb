"""The messages of the Pi agent, as its `context` event and its log hold them."""

from collections.abc import Sequence
from dataclasses import replace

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
from ctxls.dialects.content import ContentCodec, split_result
from ctxls.dialects.dialect import Dialect
from ctxls.dialects.fields import (
    Block,
    arguments_text,
    as_object,
    readable_text,
    sorted_json,
    string_field,
    with_strings,
    without,
)
from ctxls.dialects.foreign_fields import ForeignFields

_SUMMARIES = ("branchSummary", "compactionSummary")
_ROLES: dict[str, Role] = {
    "assistant": "assistant",
    "toolResult": "tool",
    "system": "system",
    "developer": "system",
    **dict.fromkeys(("user", "custom", "bashExecution", *_SUMMARIES), "user"),
}
_SYSTEM_FIELDS = ("sections", "toolsAdded", "toolsRemoved")
_SHELL_PROMPT = "$ "


class _Content(ContentCodec):
    foreign_fields = ForeignFields("pi")

    def read_known(self, kind: str, block: Block, role: Role, cache: Block | None) -> Part | None:
        if kind == "text":
            return Text(string_field(block, "text"), source=block)
        if kind == "image" and "data" in block:
            return Image(string_field(block, "mimeType"), string_field(block, "data"), source=block)
        if kind == "toolCall" and role == "assistant":
            call_id, name = string_field(block, "id"), string_field(block, "name")
            return Call(call_id, name, arguments_text(block.get("arguments")), source=block)
        if kind == "thinking" and role == "assistant":
            signature = string_field(block, "thinkingSignature")
            return Thinking(string_field(block, "thinking"), signature, source=block)
        return None

    def write_changed(self, part: Text | Image | Call | Thinking, old: Block, role: Role) -> Block:
        match part:
            case Text():
                # For OpenAI the signature is only the item's ID, which its reasoning needs.
                names_item = string_field(old, "textSignature").startswith(("{", "msg_"))
                kept = old if names_item else without(old, ("textSignature",))
                return kept | {"type": "text", "text": part.text}
            case Image():
                return old | {"type": "image", "data": part.data, "mimeType": part.media_type}
            case Call():
                call = {"type": "toolCall", "id": part.id, "name": part.name}
                arguments = exact_json.loads(part.arguments)
                return without(old, ("argumentsError",)) | call | {"arguments": arguments}
            case Thinking():
                block = old | {"type": "thinking", "thinking": part.text}
                return with_strings(block, thinkingSignature=part.signature)


_CONTENT = _Content()


class Pi(Dialect):
    name = "pi"

    def decode(self, message: WireMessage) -> list[Segment]:
        _CONTENT.foreign_fields.refuse(as_object(message, "it"))
        kind = string_field(message, "role")
        if not kind:
            raise MalformedMessageError("it has no `role`")
        was_cut_short = kind == "assistant" and message.get("stopReason") in ("error", "aborted")
        is_sent = not was_cut_short and not message.get("excludeFromContext")
        role, timestamp = _ROLES.get(kind, "system"), str(message.get("timestamp") or "")
        return [Segment(role, _read_parts(kind, message), timestamp, message, is_sent)]

    def encode(self, segments: Sequence[Segment]) -> WireMessage:
        (segment,) = segments
        old, role, parts = segment.source or {}, segment.role, segment.parts
        kind = old.get("role", "")
        if not old or _ROLES.get(kind, "system") != role:
            return _write(_new_message(segment), segment)
        if _read_parts(kind, old) == parts:
            return dict(old)
        if kind not in _ROLES:
            return _write_system(old, parts)
        if kind == "bashExecution" or kind in _SUMMARIES:
            return _write_text_fields(old, parts) or _write(_new_message(segment), segment)
        return _write(old, segment)

    def share_message(self, first: Segment, second: Segment) -> bool:
        return False


def _read_parts(kind: str, message: WireMessage) -> tuple[Part, ...]:
    if kind == "bashExecution":
        command = Text(_SHELL_PROMPT + string_field(message, "command"))
        return (command, *_CONTENT.read(string_field(message, "output"), "user"))
    if kind in _SUMMARIES:
        return _CONTENT.read(string_field(message, "summary"), "user")
    if kind not in _ROLES:
        return (Opaque(kind, sorted_json(message), readable_text(message)),)
    parts = _CONTENT.read(message.get("content"), _ROLES[kind])
    if kind == "toolResult":
        call_id, tool = string_field(message, "toolCallId"), string_field(message, "toolName")
        return (Result(call_id, tool, bool(message.get("isError")), source=message), *parts)
    if kind == "assistant" and _is_from_claude(message):
        return tuple(_with_binding(part, is_bound=True) for part in parts)
    if kind == "system":
        names = (name for name in _SYSTEM_FIELDS if message.get(name))
        return (*parts, *(Opaque(name, sorted_json(message[name])) for name in names))
    return parts


def _is_from_claude(message: WireMessage) -> bool:
    return message.get("api") == "anthropic-messages" or "claude" in string_field(message, "model")


def _with_binding(part: Part, *, is_bound: bool) -> Part:
    if isinstance(part, Thinking) and part.signature:
        return replace(part, binds_to_prefix=is_bound)
    return part


def _new_message(segment: Segment) -> WireMessage:
    """With every field that Pi reads, and nothing that would differ between two requests."""
    timestamp = (segment.source or {}).get("timestamp", 0)
    message: WireMessage = {"role": segment.role, "content": [], "timestamp": timestamp}
    if segment.role == "tool":
        result, _ = split_result(segment)
        tool = result.tool or (result.answers.name if result.answers else "")
        return message | {"role": "toolResult", "toolName": tool, "isError": False}
    if segment.role == "assistant":
        counts = dict.fromkeys(("input", "output", "cacheRead", "cacheWrite"), 0)
        usage = counts | {"totalTokens": 0, "cost": counts | {"total": 0}}
        origin = {"api": "ctxls", "provider": "ctxls", "model": "note"}
        return message | origin | {"usage": usage, "stopReason": "stop"}
    return message


def _write(old: WireMessage, segment: Segment) -> WireMessage:
    if segment.role == "assistant":
        return _write_reply(old, segment.parts)
    if segment.role == "system":
        return _write_system(old, segment.parts)
    parts = segment.parts
    if segment.role == "tool":
        result, parts = split_result(segment)
        old = with_strings(old, toolCallId=result.call_id)
        if result.is_error != bool(old.get("isError")):
            old = old | {"isError": result.is_error}
    return _CONTENT.write_into(old, "content", parts, segment.role)


def _write_reply(old: WireMessage, parts: Sequence[Part]) -> WireMessage:
    blocks = [
        _CONTENT.write_block(_with_binding(part, is_bound=False), "assistant") for part in parts
    ]
    message = old | {"content": _with_signature_first(blocks, old)}
    if old.get("stopReason") == "toolUse" and not any(isinstance(part, Call) for part in parts):
        message["stopReason"] = "stop"
    is_from_responses = "responses" in string_field(old, "api")
    if is_from_responses and _reasoning_pairs(message) != _reasoning_pairs(old):
        # OpenAI refuses reasoning without the item that followed it, and that item's ID without
        # the reasoning. Pi sends neither from a message that another model wrote.
        message["model"] = "edited"
    return message


def _with_signature_first(blocks: list[Block], old: WireMessage) -> list[Block]:
    """Gemini signs the first of a reply's calls, and wants that on whichever call comes first."""
    own = old["content"] if isinstance(old.get("content"), list) else []
    signature = next((b.get("thoughtSignature") for b in own if b["type"] == "toolCall"), None)
    first = next((block for block in blocks if block["type"] == "toolCall"), None)
    if not signature or first is None or first.get("thoughtSignature"):
        return blocks
    return [b | {"thoughtSignature": signature} if b is first else b for b in blocks]


def _reasoning_pairs(message: WireMessage) -> list[tuple[object, object]]:
    """Each reasoning item with the ID of what follows it."""
    content = message.get("content")
    blocks: list[Block] = content if isinstance(content, list) else []
    return [
        (block.get("thinkingSignature"), after.get("id") or after.get("textSignature"))
        for block, after in zip(blocks, [*blocks[1:], {}], strict=False)
        if block["type"] == "thinking"
    ]


def _write_system(old: WireMessage, parts: Sequence[Part]) -> WireMessage:
    """Such a message is read-only, but a redaction changes it too."""
    message, content = dict(old), []
    for part in parts:
        if isinstance(part, Opaque) and part.kind == old["role"]:
            return dict(exact_json.loads(part.content))
        if isinstance(part, Opaque) and part.kind in _SYSTEM_FIELDS:
            message[part.kind] = exact_json.loads(part.content)
        else:
            content.append(part)
    return _CONTENT.write_into(message, "content", content, "system")


def _write_text_fields(old: WireMessage, parts: Sequence[Part]) -> WireMessage | None:
    """A summary or a shell command, or None if it no longer has that shape."""
    texts = [part.text for part in parts if isinstance(part, Text)]
    if len(texts) != len(parts):
        return None
    if old["role"] in _SUMMARIES:
        return old | {"summary": "\n\n".join(texts)}
    if not texts or not texts[0].startswith(_SHELL_PROMPT):
        return None
    return old | {"command": texts[0].removeprefix(_SHELL_PROMPT), "output": "\n".join(texts[1:])}
