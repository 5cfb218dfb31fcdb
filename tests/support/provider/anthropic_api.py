"""Anthropic's Messages API."""

import json

from . import anthropic_rules, anthropic_thinking
from .exchange import new_id
from .streams import event, halves

ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}


class Messages:
    def __init__(self):
        self._calls_after_thinking = set()

    def check(self, request):
        anthropic_rules.check(request)
        anthropic_thinking.check(request)
        anthropic_thinking.check_open_loop(request, self._calls_after_thinking)

    def error(self, status, message, param=None):
        error = {"type": ERROR_TYPES.get(status, "api_error"), "message": message}
        return {"type": "error", "error": error, "request_id": new_id("req")}

    def answer(self, request, reply, input_tokens):
        calls = [
            {
                "type": "tool_use",
                "id": c.id or new_id("toolu"),
                "name": c.name,
                "input": c.arguments,
            }
            for c in reply.calls
        ]
        content = [*([{"type": "text", "text": reply.text}] if reply.text else []), *calls]
        content = [*opening_blocks(request, reply), *content]
        if reply.thinking is not None:
            self._calls_after_thinking.update(call["id"] for call in calls)
        cached = input_tokens // 2  # The request's size is the sum of the three input figures.
        return {
            "id": new_id("msg"),
            "type": "message",
            "role": "assistant",
            "model": request.body["model"],
            "content": content,
            "stop_reason": "tool_use" if calls else "end_turn",
            "stop_sequence": None,
            "usage": {
                "input_tokens": input_tokens - cached,
                "cache_creation_input_tokens": 0,
                "cache_read_input_tokens": cached,
                "output_tokens": 10,
            },
        }

    def stream(self, request, message):
        yield event("message_start", message={**message, "content": [], "stop_reason": None})
        yield event("ping")
        for index, block in enumerate(message["content"]):
            emptied, deltas = split(block)
            yield event("content_block_start", index=index, content_block={**block, **emptied})
            for delta in deltas:
                yield event("content_block_delta", index=index, delta=delta)
            yield event("content_block_stop", index=index)
        ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
        yield event("message_delta", delta=ending, usage={"output_tokens": 10})
        yield event("message_stop")


def opening_blocks(request, reply):
    if not reply.compaction and not reply.declined and reply.thinking is None:
        return  # A benchmark's request is not checked, and may not be readable.
    prefix = anthropic_thinking.check(request)

    def thinking(text):
        prefix.last_signature = prefix.sign(text)
        return {"type": "thinking", "thinking": text, "signature": prefix.last_signature}

    if reply.compaction:
        yield (compaction := {"type": "compaction", "content": reply.compaction})
        prefix = anthropic_thinking.Prefix(request.body)
        prefix.add("assistant", compaction)
    if reply.declined:
        yield thinking(reply.declined)
        yield {"type": "fallback", "from": {"model": "one"}, "to": {"model": "another"}}
    if reply.thinking is not None:
        yield thinking(reply.thinking)


def split(block):
    """The fields that start empty, and the deltas that fill them."""
    kind = block["type"]
    if kind == "tool_use":
        pieces = halves(json.dumps(block["input"]))
        return {"input": {}}, [{"type": "input_json_delta", "partial_json": p} for p in pieces]
    deltas = [{"type": f"{kind}_delta", kind: piece} for piece in halves(block[kind])]
    if kind == "text":
        cited = [{"type": "citations_delta", "citation": c} for c in block.get("citations", [])]
        return {"text": ""} | ({"citations": []} if cited else {}), [*cited, *deltas]
    signature = {"type": "signature_delta", "signature": block["signature"]}
    return {"thinking": "", "signature": ""}, [*deltas, signature]
