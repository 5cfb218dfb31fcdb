"""OpenAI's Responses API. Each item of `input` is one segment."""

from collections.abc import Sequence
from dataclasses import replace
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
from ctxls.dialects.content import ContentCodec, role_of, split_result
from ctxls.dialects.dialect import Dialect
from ctxls.dialects.fields import (
    Block,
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
from ctxls.dialects.providers.openai import RESPONSES

_ROLES: dict[str, Role] = {
    "user": "user",
    "assistant": "assistant",
    "system": "system",
    "developer": "system",
}
_ARGUMENT_FIELDS = {"function_call": "arguments", "custom_tool_call": "input"}
_OUTPUTS = ("function_call_output", "custom_tool_call_output")
_MADE_BY_THE_MODEL = ("_call", "_request", "_list_tools", "program", "item_reference")


class _Content(ContentCodec):
    foreign_fields = ForeignFields("openai-responses", more_kinds=("text", "image", "thinking"))
    cache_fields = ("prompt_cache_breakpoint", "cache_control")

    def read_known(self, kind: str, block: Block, role: Role, cache: Block | None) -> Part | None:
        if kind in ("input_text", "output_text"):
            return Text(string_field(block, "text"), source=block, cache=cache)
        if kind == "input_image" and (inline := split_data_url(block.get("image_url"))):
            return Image(*inline, source=block, cache=cache)
        return None

    def write_changed(self, part: Text | Image | Call | Thinking, old: Block, role: Role) -> Block:
        if isinstance(part, Image):
            url = data_url(part.media_type, part.data)
            return (old or {"type": "input_image", "detail": "auto"}) | {"image_url": url}
        assert isinstance(part, Text), "calls and reasoning are items of their own"
        block = without(old, ("logprobs",)) | {"type": _text_kind(role), "text": part.text}
        # Annotations point at offsets in the old text.
        has_annotations = "annotations" in old or (not old and role == "assistant")
        return block | {"annotations": []} if has_annotations else block

    def takes_cache(self, part: Part, role: Role) -> bool:
        return role != "assistant" and isinstance(part, Text | Image)


_CONTENT = _Content()


class OpenAIResponses(Dialect):
    name = "openai-responses"
    provider = RESPONSES

    def decode(self, message: WireMessage) -> list[Segment]:
        _CONTENT.foreign_fields.refuse(as_object(message, "it"))
        role, parts = _read_item(message)
        return [Segment(role, parts, string_field(message, "id"), source=message)]

    def encode(self, segments: Sequence[Segment]) -> WireMessage:
        (segment,) = segments
        if segment.role == "tool":
            item = _write_output(segment)
        elif len(segment.parts) == 1 and _is_item(segment.parts[0], segment):
            item = _write_item(segment.parts[0])
        else:
            item = _write_message(segment)
        needs_id = _kind_of(item) in ("reasoning", "item_reference")
        keeps_id = needs_id or string_field(item, "id") in ("", segment.wire_id)
        return dict(item) if keeps_id else without(item, ("id",))

    def split(self, segment: Segment) -> list[Segment]:
        if len(segment.parts) < 2 or segment.role == "tool":
            return [segment]
        runs: list[list[Part]] = []
        for part in segment.parts:
            if not runs or _is_item(part, segment) or _is_item(runs[-1][0], segment):
                runs.append([])
            runs[-1].append(part)
        # Only one of the items can inherit the old one's ID.
        heir = next((run for run in runs if _continues_source(run[0], segment)), None)
        return [
            replace(segment, parts=tuple(run)) if run is heir else Segment(segment.role, tuple(run))
            for run in runs
        ]

    def share_message(self, first: Segment, second: Segment) -> bool:
        return False

    def takes_cache(self, part: Part, role: Role) -> bool:
        return _CONTENT.takes_cache(part, role)

    def to_wire(self, messages: Sequence[Any]) -> Sequence[WireMessage]:
        return dump_sdk_objects(messages)


def _text_kind(role: Role) -> str:
    return "output_text" if role == "assistant" else "input_text"


def _kind_of(item: Block) -> str:
    if kind := string_field(item, "type"):
        return kind
    if "role" not in item and "id" not in item:
        raise MalformedMessageError("it has neither a `type` nor a `role`")
    return "message" if "role" in item else "item_reference"


def _read_item(item: Block) -> tuple[Role, tuple[Part, ...]]:
    kind = _kind_of(item)
    if kind == "message":
        role = role_of(item, _ROLES)
        return role, _CONTENT.read(item.get("content"), role)
    call_id = string_field(item, "call_id")
    if kind in _ARGUMENT_FIELDS:
        name, arguments = string_field(item, "name"), string_field(item, _ARGUMENT_FIELDS[kind])
        return "assistant", (Call(call_id, name, arguments, kind == "function_call", source=item),)
    if kind in _OUTPUTS:
        tool = string_field(item, "name")
        result = Result(call_id, tool, stands_alone=bool(tool and not call_id), source=item)
        return "tool", (result, *_CONTENT.read(item.get("output"), "tool"))
    if kind == "reasoning":
        text, signature = readable_text(item), string_field(item, "encrypted_content")
        return "assistant", (Thinking(text, signature, leads_next_segment=True, source=item),)
    link = call_id or string_field(item, "approval_request_id") or string_field(item, "id")
    maker: Role = "assistant" if kind.endswith(_MADE_BY_THE_MODEL) else "user"
    opaque = Opaque(kind, sorted_json(item), readable_text(item), link, source=item)
    return _ROLES.get(string_field(item, "role"), maker), (opaque,)


def _is_item(part: Part, segment: Segment) -> bool:
    """Whether it is a whole item, and not a block of a message."""
    if isinstance(part, Opaque):
        return bool(part.link) or (part.source is not None and part.source is segment.source)
    return isinstance(part, Call | Thinking)


def _continues_source(part: Part, segment: Segment) -> bool:
    if _is_item(part, segment):
        return part.source is segment.source
    return segment.source is not None and _kind_of(segment.source) == "message"


def _write_item(part: Part) -> Block:
    old: Block = part.source or {}
    if old and _read_item(old)[1] == (part,):
        return old
    if isinstance(part, Call):
        kind = "function_call" if part.takes_json else "custom_tool_call"
        call = {"type": kind, "call_id": part.id, "name": part.name}
        return old | call | {_ARGUMENT_FIELDS[kind]: part.arguments}
    if isinstance(part, Thinking):
        summary = [{"type": "summary_text", "text": part.text}] if part.text else []
        item = without(old, ("content",)) | {"type": "reasoning", "summary": summary}
        return with_strings(item, encrypted_content=part.signature)
    assert isinstance(part, Opaque)
    return dict(exact_json.loads(part.content))


def _write_output(segment: Segment) -> Block:
    result, parts = split_result(segment)
    is_custom = result.answers is not None and not result.answers.takes_json
    kind = "custom_tool_call_output" if is_custom else "function_call_output"
    item = with_strings(result.source or {"type": kind, "output": ""}, call_id=result.call_id)
    return _write_content(item, "output", parts, "tool")


def _write_message(segment: Segment) -> Block:
    old, role = segment.source, segment.role
    if not (old and _kind_of(old) == "message" and _ROLES[old["role"]] == role):
        old = {"type": "message", "role": role, "content": ""}
    return _write_content(old, "content", segment.parts, role)


def _write_content(item: Block, name: str, parts: Sequence[Part], role: Role) -> Block:
    """Text that came from another role has the wrong type here, so it is written anew."""
    old = item.get(name)
    own_blocks = old if isinstance(old, list) else []
    kinds = {_text_kind(role), *(block["type"] for block in own_blocks)}
    fitted = [
        replace(part, source=None)
        if isinstance(part, Text) and part.source and part.source["type"] not in kinds
        else part
        for part in parts
    ]
    return _CONTENT.write_into(item, name, fitted, role)
