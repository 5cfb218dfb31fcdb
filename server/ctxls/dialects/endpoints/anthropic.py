"""Anthropic's Messages API."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import ClassVar

from ctxls.core import exact_json
from ctxls.dialects.endpoints.body import Body, RawMessage
from ctxls.dialects.endpoints.endpoint import (
    Endpoint,
    Json,
    Operation,
    Prompt,
    Reply,
    ReplyAssembler,
    objects_in,
    paragraphs,
    token_count,
)

# Claude Code opens its instructions with this line, and changes it in every request. The
# provider takes it off before the model or the prompt cache sees it.
_ATTRIBUTION = re.compile(r"\Ax-anthropic-billing-header:.*\n*")
_INPUT_FIELDS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_ERROR_TYPES = {403: "permission_error", 404: "not_found_error", 413: "request_too_large"}
_GROWING_FIELDS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "input_json_delta": "partial_json",
}


class AnthropicEndpoint(Endpoint):
    dialect = "anthropic"
    history_member = "messages"
    operations: ClassVar[Mapping[str, Operation]] = {
        "/messages": "generate",
        "/messages/count_tokens": "count",
    }

    def read(self, body: Body) -> Prompt:
        texts = (str(block.get("text", "")) for block in _system_blocks(body))
        instructions = paragraphs(*(_ATTRIBUTION.sub("", text) for text in texts))
        # A deferred tool reaches the model only through a message that refers to it.
        tools = [
            {name: value for name, value in tool.items() if name != "cache_control"}
            for tool in objects_in(body.get("tools"))
            if not tool.get("defer_loading")
        ]
        return Prompt(body.elements("messages"), body.text("model"), instructions or None, tools)

    def write(
        self, body: Body, history: Sequence[RawMessage], added_instructions: str
    ) -> list[bytes]:
        if added_instructions:
            added = {"type": "text", "text": added_instructions}
            body = body.with_member("system", [*_system_blocks(body), added])
        return body.pieces(self.history_member, history)

    def read_reply(self, reply: Json) -> Reply:
        return _reply(reply["content"], reply.get("usage") or {})

    def assembler(self) -> ReplyAssembler:
        return _Assembler()

    def error(self, status: int, message: str) -> Json:
        kind = _ERROR_TYPES.get(status, "invalid_request_error" if status < 500 else "api_error")
        return {"type": "error", "error": {"type": kind, "message": message}}


def _system_blocks(body: Body) -> list[Json]:
    system = body.get("system")
    if system and isinstance(system, str):
        return [{"type": "text", "text": system}]
    return objects_in(system)


def _reply(content: list[Json], usage: Json) -> Reply:
    messages = [{"role": "assistant", "content": content}] if content else []
    return Reply(messages, input_tokens(content, usage))


def input_tokens(content: list[Json], usage: Json) -> int | None:
    # With the provider's own tools, the total is a sum over passes. The first is the request.
    if passes := objects_in(usage.get("iterations")):
        usage = passes[0] if passes[0].get("type") == "message" else {}
    elif any(block.get("type") in ("server_tool_use", "mcp_tool_use") for block in content):
        usage = {}
    return token_count(usage, *_INPUT_FIELDS)


class _Assembler(ReplyAssembler):
    def __init__(self) -> None:
        self._blocks: dict[int, Json] = {}
        self._pieces: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
        self._usage: Json = {}

    def take(self, event: Json) -> None:
        match event.get("type"):
            case "message_start":
                self._usage = event["message"].get("usage") or {}
            case "content_block_start":
                self._blocks[event["index"]] = event["content_block"]
            case "content_block_delta":
                self._take_delta(event["index"], event["delta"])
            case "content_block_stop" if event.get("incomplete"):
                del self._blocks[event["index"]]
            case "message_delta":
                usage = event.get("usage") or {}
                self._usage |= {name: value for name, value in usage.items() if value}
            case "message_stop":
                self.has_ended = True

    def _take_delta(self, index: int, delta: Json) -> None:
        block, kind = self._blocks[index], delta.pop("type")
        if field := _GROWING_FIELDS.get(kind):
            self._pieces[index, field].append(delta[field])
        elif kind == "citations_delta":
            block["citations"] = [*(block.get("citations") or ()), delta["citation"]]
        else:
            block.update(delta)

    def reply(self) -> Reply | None:
        if not self.has_ended:
            return None
        blocks = {index: dict(block) for index, block in self._blocks.items()}
        for (index, field), pieces in self._pieces.items():
            block = blocks.get(index, {})
            if field != "partial_json":
                block[field] = block.get(field, "") + "".join(pieces)
            else:
                # Arguments are empty for a tool that takes none, and cut short at `max_tokens`.
                with suppress(ValueError):
                    block["input"] = exact_json.loads("".join(pieces))
        return _reply(list(blocks.values()), self._usage)
