"""The parts of Gemini's `Content`, as `Part` and `FunctionResponse` in Google's SDK define them.

A part has no `type`: the member that holds its data tells its kind. The API takes each name in
camel case or in snake case, and Google's own clients mix the two.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from ctxls.core import exact_json
from ctxls.core.call_ids import number_in
from ctxls.core.errors import MalformedMessageError
from ctxls.core.parts import Call, Image, Opaque, Part, Result, Role, Text, Thinking
from ctxls.dialects.fields import (
    Block,
    arguments_text,
    as_object,
    readable_text,
    sorted_json,
    string_field,
    without,
)

CALL, RESULT, SIGNATURE = "functionCall", "functionResponse", "thoughtSignature"
_IMAGE_TYPES = ("image/png", "image/jpeg", "image/webp", "image/gif")
_URL_SAFE_TO_STANDARD = str.maketrans("-_", "+/")
# Google names the first two. The others are the habits of the AI SDK and of Google's examples.
_TEXT_MEMBERS = ("output", "error", "content", "result")


@cache
def _snake_case(name: str) -> str:
    return re.sub("[A-Z]", lambda letter: f"_{letter[0].lower()}", name)


def key_in(block: Block, name: str) -> str:
    """A member's name, in the spelling that this object uses."""
    return _snake_case(name) if name not in block and _snake_case(name) in block else name


def member(block: Block, name: str) -> Any:
    return block.get(key_in(block, name))


def blocks_in(holder: Block) -> list[Block]:
    parts = holder.get("parts")
    if parts is not None and not isinstance(parts, list):
        raise MalformedMessageError("`parts` is not a list")
    return [as_object(each, "a part") for each in parts or ()]


def read_part(block: Block, role: Role, call_id: str = "") -> Part:
    """`call_id` is for a call that has none."""
    if block.get("text") is not None and member(block, CALL) is None:
        text = string_field(block, "text")
        if block.get("thought") and role == "assistant":
            return Thinking(text, string_field(block, key_in(block, SIGNATURE)), source=block)
        return Text(text, source=block)
    if role == "assistant" and member(block, CALL) is not None:
        call = as_object(member(block, CALL), "a call")
        names = string_field(call, "id") or call_id, string_field(call, "name")
        return Call(*names, arguments_text(call.get("args")), source=block)
    blob = member(block, "inlineData")
    if isinstance(blob, dict) and member(blob, "mimeType") in _IMAGE_TYPES:
        data = string_field(blob, "data")
        # Google's Python SDK writes the URL-safe alphabet.
        data = data.translate(_URL_SAFE_TO_STANDARD) if "-" in data or "_" in data else data
        return Image(member(blob, "mimeType"), data, source=block)
    kind = next((name for name, value in block.items() if isinstance(value, dict)), "part")
    is_servers = kind in ("toolCall", "tool_call", "toolResponse", "tool_response")
    link = string_field(block[kind], "id") if is_servers else ""
    return Opaque(kind, sorted_json(block), readable_text(block.get(kind)), link, source=block)


def write_part(part: Part, role: Role) -> Block:
    old: Block = part.source or {}
    if old and read_part(old, role, _numbered(part.id) if isinstance(part, Call) else "") == part:
        return old
    match part:
        case Text():
            return (old if role == "assistant" else _unsigned(old)) | {"text": part.text}
        case Thinking():
            signature = {SIGNATURE: part.signature} if part.signature else {}
            return {"text": part.text, "thought": True, **signature}
        case Image():
            blob = {"mimeType": part.media_type, "data": part.data}
            return old | {key_in(old, "inlineData"): blob}
        case Call():
            call = _named(member(old, CALL) or {}, part.id, part.name)
            return old | {key_in(old, CALL): call | {"args": exact_json.loads(part.arguments)}}
    assert isinstance(part, Opaque), "a result is not content"
    block: Block = exact_json.loads(part.content)
    return block


def read_result(block: Block, call_id: str) -> list[Part]:
    """`call_id` is for a result that has none."""
    result = as_object(member(block, RESULT), "a result")
    response = as_object(result.get("response") or {}, "a result's `response`")
    name = _text_member(response)
    text = response[name] if name else arguments_text(response) if response else ""
    names = string_field(result, "id") or call_id, string_field(result, "name")
    return [
        Result(*names, is_error=response.get("error") is not None, source=block),
        *([Text(text)] if text else []),
        *(read_part(each, "tool") for each in blocks_in(result)),
    ]


def write_result(result: Result, content: Sequence[Part]) -> Block:
    old: Block = result.source or {}
    tool = result.answers.name if result.answers else result.tool
    is_same = old and read_result(old, _numbered(result.call_id)) == [result, *content]
    if is_same and tool == result.tool:
        return old
    fields = _named(without(member(old, RESULT) or {}, ("parts",)), result.call_id, tool)
    text = "\n".join(part.text for part in content if isinstance(part, Text))
    fields["response"] = _response(text, fields.get("response") or {}, is_error=result.is_error)
    if media := [write_part(part, "tool") for part in content if not isinstance(part, Text)]:
        fields["parts"] = media
    return old | {key_in(old, RESULT): fields}


def _text_member(response: Block) -> str | None:
    """The member that is the whole output. Any other response is shown as JSON."""
    names = [name for name in response if name != "name"]
    is_text = len(names) == 1 and names[0] in _TEXT_MEMBERS and isinstance(response[names[0]], str)
    return names[0] if is_text else None


def _response(text: str, old: Block, *, is_error: bool) -> Block:
    name = _text_member(old)
    if name and (name == "error") == is_error:
        return old | {name: text}
    if old and not name:
        with suppress(ValueError, RecursionError):
            value = exact_json.loads(text)
            if isinstance(value, dict):
                return value
    return {"error" if is_error else "output": text}


def _numbered(call_id: str) -> str:
    return "" if number_in(call_id) is None else call_id


def _named(old: Block, call_id: str, tool: str) -> Block:
    is_on_wire = call_id == old.get("id") or not _numbered(call_id)
    return without(old, ("id",)) | ({"id": call_id} if is_on_wire else {}) | {"name": tool}


def _unsigned(block: Block) -> Block:
    return without(block, (key_in(block, SIGNATURE),))
