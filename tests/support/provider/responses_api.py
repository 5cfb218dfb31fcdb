"""OpenAI's Responses API."""

import json

from . import responses_rules
from .chat_api import openai_error
from .exchange import new_id
from .streams import event, halves


class Responses:
    error = staticmethod(openai_error)

    def __init__(self):
        self._reasoning_of = {}
        self.foreign_reasoning = set()  # Encrypted for another account.

    def check(self, request):
        responses_rules.check_parts(request.messages)
        responses_rules.check_items(request.messages, self.foreign_reasoning)
        if not request.body.get("previous_response_id"):  # Else the calls are with the provider.
            responses_rules.check_pairs(request.messages)
            responses_rules.check_reasoning(request.messages, dict(self._reasoning_of))

    def failed_stream(self, refusal):
        response = {"id": new_id("resp"), "object": "response", "output": []}
        yield event("response.created", response=response | {"status": "in_progress"})
        error = {"code": refusal.rule, "message": refusal.message}
        yield event("response.failed", response=response | {"status": "failed", "error": error})

    def answer(self, request, reply, input_tokens):
        output = [*([message(reply.text)] if reply.text else []), *map(call_item, reply.calls)]
        if reply.thinking is not None:
            thought = reasoning(reply.thinking)
            self._reasoning_of.update({item["id"]: thought["id"] for item in output[:1]})
            output.insert(0, thought)
        if asks_for_compaction(request):
            output = [{"type": "compaction", "id": new_id("cmp"), "encrypted_content": "opaque"}]
        return {
            "id": new_id("resp"),
            "object": "response",
            "created_at": 1,
            "status": "completed",
            "model": request.body["model"],
            "output": output,
            "usage": {
                "input_tokens": input_tokens,
                "input_tokens_details": {"cached_tokens": input_tokens // 2},
                "output_tokens": 10,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": input_tokens + 10,
            },
        }

    def stream(self, request, response):
        for number, (kind, fields) in enumerate(events_of(response)):
            yield event(f"response.{kind}", sequence_number=number, **fields)


def asks_for_compaction(request):
    kinds = [item.get("type") for item in request.messages[-1:]]
    return request.route.endswith("/compact") or kinds == ["compaction_trigger"]


def message(text):
    return {
        "type": "message",
        "id": new_id("msg"),
        "role": "assistant",
        "status": "completed",
        "content": [{"type": "output_text", "text": text, "annotations": []}],
    }


def reasoning(text):
    return {
        "type": "reasoning",
        "id": new_id("rs"),
        "summary": [{"type": "summary_text", "text": text}],
        "encrypted_content": new_id("encrypted"),
    }


def call_item(call):
    common = {"call_id": call.id or new_id("call"), "name": call.name, "status": "completed"}
    if isinstance(call.arguments, str):
        return {"type": "custom_tool_call", "id": new_id("ctc"), **common, "input": call.arguments}
    arguments = json.dumps(call.arguments)
    return {"type": "function_call", "id": new_id("fc"), **common, "arguments": arguments}


def events_of(response):
    yield "created", {"response": response | {"status": "in_progress", "output": [], "usage": None}}
    for index, item in enumerate(response["output"]):
        growing = [name for name in ("content", "summary", "arguments", "input") if name in item]
        emptied = item | {name: item[name][:0] for name in growing}
        yield "output_item.added", {"output_index": index, "item": emptied}
        for kind, fields in events_within(item):
            yield kind, {"item_id": item["id"], "output_index": index, **fields}
        yield "output_item.done", {"output_index": index, "item": item}
    yield "completed", {"response": response}


def events_within(item):
    match item:
        case {"content": [part]}:
            yield from part_events(part, "content_part", "output_text", content_index=0)
        case {"summary": [part]}:
            yield from part_events(
                part, "reasoning_summary_part", "reasoning_summary_text", summary_index=0
            )
        case {"arguments": text}:
            yield from text_events("function_call_arguments", "arguments", text)
        case {"input": text}:
            yield from text_events("custom_tool_call_input", "input", text)


def part_events(part, part_kind, text_kind, **place):
    yield f"{part_kind}.added", {"part": part | {"text": ""}, **place}
    yield from text_events(text_kind, "text", part["text"], logprobs=[], **place)
    yield f"{part_kind}.done", {"part": part, **place}


def text_events(kind, name, text, **fields):
    yield from ((f"{kind}.delta", {"delta": piece, **fields}) for piece in halves(text))
    yield f"{kind}.done", {name: text, **fields}
