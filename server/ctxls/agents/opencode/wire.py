"""OpenCode's history as the package for each provider writes it.

Each message comes with one piece for each of its parts, in order. Results have no pieces, since a
call and its result are one stored part.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from ctxls.agents.jsonl import Row
from ctxls.agents.members import member_at, object_at, text_at
from ctxls.agents.opencode.model import ANTHROPIC, CHAT, GEMINI, RESPONSES, Model
from ctxls.agents.opencode.steps import Step, StepPiece, arguments_of, media_of, outcome_of
from ctxls.core.parts import WireMessage


class Sent(NamedTuple):
    wire: WireMessage
    step: Step
    pieces: Sequence[StepPiece] = ()


def history_of(steps: Sequence[Step], model: Model) -> list[Sent]:
    writers = {CHAT: _chat, ANTHROPIC: _anthropic, RESPONSES: _responses, GEMINI: _gemini}
    history = [
        each for step in steps if step.pieces for each in writers[model.dialect](step, model)
    ]
    return list(_joined_by_role(history)) if model.dialect == ANTHROPIC else history


def _of_type(step: Step, kind: str) -> list[StepPiece]:
    return [piece for piece in step.pieces if piece.sent["type"] == kind]


def _is_image(file: Row) -> bool:
    return text_at(file, "mime").startswith("image/")


def _output(tool: Row, block: Callable[[Row], Row]) -> str | list[Row]:
    text, _, attachments = outcome_of(tool)
    files = [block(each | {"type": "file"}) for each in attachments]
    return [block({"type": "text", "text": text})] * bool(text) + files if files else text


def _chat(step: Step, model: Model) -> Iterator[Sent]:
    if step.message.role == "user":
        yield _chat_prompt(step, step.pieces)
        return
    wire: WireMessage = {"role": "assistant", "content": ""}
    pieces, tools = [], _of_type(step, "tool")
    for kind, member in (("reasoning", "reasoning_content"), ("text", "content")):
        joined = _of_type(step, kind)
        if text := "".join(piece.sent["text"] for piece in joined):
            wire[member] = text
            parts = tuple(part for piece in joined for part in piece.parts)
            pieces.append(StepPiece(step, parts, {"type": kind, "text": text}))
    for _, _, tool in tools:
        function = {"name": text_at(tool, "tool"), "arguments": arguments_of(tool)}
        call = {"id": tool["callID"], "type": "function", "function": function}
        wire.setdefault("tool_calls", []).append(call)
    yield Sent(wire, step, pieces + tools)
    for _, _, tool in tools:
        result = {"tool_call_id": tool["callID"], "content": outcome_of(tool).text}
        yield Sent({"role": "tool", **result}, step)
    if media := media_of(step, model):
        yield _chat_prompt(step, media)


def _chat_prompt(step: Step, pieces: list[StepPiece]) -> Sent:
    blocks = [_chat_block(piece.sent) for piece in pieces]
    content = blocks[0]["text"] if len(blocks) == 1 and "text" in blocks[0] else blocks
    return Sent({"role": "user", "content": content}, step, pieces)


def _chat_block(part: Row) -> Row:
    if part["type"] == "text":
        return {"type": "text", "text": part["text"]}
    if _is_image(part):
        return {"type": "image_url", "image_url": {"url": text_at(part, "url")}}
    name = text_at(part, "filename") or "document.pdf"
    return {"type": "file", "file": {"filename": name, "file_data": text_at(part, "url")}}


def _anthropic(step: Step, model: Model) -> Iterator[Sent]:
    made = [(piece, block) for piece in step.pieces if (block := _anthropic_block(piece.sent))]
    if made:
        wire = {"role": step.message.role, "content": [block for _, block in made]}
        yield Sent(wire, step, [piece for piece, _ in made])
    for _, _, tool in _of_type(step, "tool"):
        result = {"tool_use_id": tool["callID"], "content": _output(tool, _anthropic_block)}
        error = {"is_error": True} if outcome_of(tool).is_error else {}
        yield Sent({"role": "user", "content": [{"type": "tool_result", **result, **error}]}, step)


def _anthropic_block(part: Row) -> Row:
    """Empty for thinking that Anthropic did not sign."""
    if part["type"] == "text":
        return {"type": "text", "text": part["text"]}
    if part["type"] == "tool":
        call = {"id": part["callID"], "name": text_at(part, "tool")}
        return {"type": "tool_use", **call, "input": member_at(part, "state", "input") or {}}
    if part["type"] == "reasoning":
        own = object_at(part, "metadata", "anthropic")
        if isinstance(signature := own.get("signature"), str):
            return {"type": "thinking", "thinking": part["text"], "signature": signature}
        data = text_at(own, "redactedData")
        return {"type": "redacted_thinking", "data": data} if data else {}
    url, name = text_at(part, "url"), text_at(part, "filename")
    inline = {"type": "base64", "media_type": text_at(part, "mime"), "data": url.partition(",")[2]}
    source = inline if url.startswith("data:") else {"type": "url", "url": url}
    if _is_image(part):
        return {"type": "image", "source": source}
    return {"type": "document", "source": source} | ({"title": name} if name else {})


def _joined_by_role(history: list[Sent]) -> Iterator[Sent]:
    for role, run in groupby(history, key=lambda each: each.wire["role"]):
        messages = list(run)
        content = [block for each in messages for block in each.wire["content"]]
        pieces = [piece for each in messages for piece in each.pieces]
        yield Sent({"role": role, "content": content}, messages[0].step, pieces)


def _responses(step: Step, model: Model) -> Iterator[Sent]:
    if step.message.role == "user":
        content = [_responses_block(piece.sent) for piece in step.pieces]
        yield Sent({"role": "user", "content": content}, step, step.pieces)
        return
    for piece in step.pieces:
        if item := _responses_item(piece.sent):
            yield Sent(item, step, [piece])
    for _, _, tool in _of_type(step, "tool"):
        result = {"call_id": tool["callID"], "output": _output(tool, _responses_block)}
        yield Sent({"type": "function_call_output", **result}, step)


def _responses_block(part: Row) -> Row:
    if part["type"] == "text":
        return {"type": "input_text", "text": part["text"]}
    if _is_image(part):
        return {"type": "input_image", "image_url": text_at(part, "url")}
    name = text_at(part, "filename") or "data"
    return {"type": "input_file", "filename": name, "file_data": text_at(part, "url")}


def _responses_item(part: Row) -> Row | None:
    own = object_at(part, "metadata", "openai") or object_at(part, "metadata", "azure")
    if part["type"] == "text":
        phase = {"phase": own["phase"]} if own.get("phase") else {}
        content = [{"type": "output_text", "text": part["text"]}]
        return {"role": "assistant", "content": content, **phase}
    if part["type"] == "tool":
        call = {"call_id": part["callID"], "name": text_at(part, "tool")}
        return {"type": "function_call", **call, "arguments": arguments_of(part)}
    if not (encrypted := text_at(own, "reasoningEncryptedContent")):
        return None
    summary = [{"type": "summary_text", "text": part["text"]}] if part["text"] else []
    return {"type": "reasoning", "encrypted_content": encrypted, "summary": summary}


def _gemini(step: Step, model: Model) -> Iterator[Sent]:
    if pieces := [piece for piece in step.pieces if piece.sent.get("text") != ""]:
        yield _gemini_message("user" if step.message.role == "user" else "model", step, pieces)
    if tools := _of_type(step, "tool"):
        results = [{"functionResponse": _gemini_result(tool, model)} for _, _, tool in tools]
        yield Sent({"role": "user", "parts": results}, step)
    if not model.has_media_in_results and (media := media_of(step, model)):
        yield _gemini_message("user", step, media)


def _gemini_message(role: str, step: Step, pieces: list[StepPiece]) -> Sent:
    return Sent({"role": role, "parts": [_gemini_part(each.sent) for each in pieces]}, step, pieces)


def _gemini_part(part: Row) -> Row:
    """A call goes without its ID."""
    own = object_at(part, "metadata", "google") or object_at(part, "metadata", "vertex")
    signature = text_at(own, "thoughtSignature")
    signed = {"thoughtSignature": signature} if signature else {}
    if part["type"] == "tool":
        call = {"name": text_at(part, "tool"), "args": member_at(part, "state", "input") or {}}
        return {"functionCall": call, **signed}
    if part["type"] == "file":
        url, mime = text_at(part, "url"), text_at(part, "mime")
        inline = {"inlineData": {"mimeType": mime, "data": url.partition(",")[2]}}
        return (
            inline if url.startswith("data:") else {"fileData": {"mimeType": mime, "fileUri": url}}
        )
    return {"text": part["text"], **signed} | ({"thought": True} if part["type"] != "text" else {})


def _gemini_result(tool: Row, model: Model) -> Row:
    name, (text, _, attachments) = text_at(tool, "tool"), outcome_of(tool)
    files = [_gemini_part(each | {"type": "file"}) for each in attachments]
    media = {"parts": files} if files and model.has_media_in_results else {}
    content = text or ("Tool executed successfully." if files else "")
    return {"name": name, "response": {"name": name, "content": content}, **media}
