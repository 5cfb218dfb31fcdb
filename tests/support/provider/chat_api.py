"""OpenAI's Chat Completions API."""

import json

from . import images
from .exchange import RefusalError, new_id, wants_thinking_back
from .streams import halves

ROLES = ("system", "developer", "user", "assistant", "tool", "function")


def openai_error(status, message, param=None):
    kind = "server_error" if status >= 500 else "invalid_request_error"
    code = "rate_limit_exceeded" if status == 429 else None
    return {"error": {"message": message, "type": kind, "param": param, "code": code}}


class ChatCompletions:
    error = staticmethod(openai_error)

    def check(self, request):
        if not request.messages:
            raise RefusalError("malformed", "Invalid 'messages': empty array.", param="messages")
        waiting = []
        for i, message in enumerate(request.messages):
            check_message(message, f"messages[{i}]")
            if message.get("tool_calls"):
                check_calls(request, message)
            if message["role"] != "tool":
                check_answered(waiting, i)
                waiting = [call["id"] for call in message.get("tool_calls") or []]
            elif message["tool_call_id"] in waiting:
                waiting.remove(message["tool_call_id"])
            else:
                raise RefusalError(
                    "result-without-call",
                    "Invalid parameter: messages with role 'tool' must be a response to a "
                    "preceeding message with 'tool_calls'.",
                    param=f"messages.[{i}].role",
                )
        check_answered(waiting, len(request.messages))

    def answer(self, request, reply, input_tokens):
        message = {"role": "assistant", "content": reply.text or None}
        if reply.thinking is not None:  # OpenAI sends none, but compatible servers do.
            message["reasoning_content"] = reply.thinking
        for call in reply.calls:
            function = {"name": call.name, "arguments": json.dumps(call.arguments)}
            message.setdefault("tool_calls", []).append(
                {"id": call.id or new_id("call"), "type": "function", "function": function}
            )
        if reply.calls and request.body["model"].startswith("gemini-3"):
            signature = {"thought_signature": new_id("signature")}
            message["tool_calls"][0]["extra_content"] = {"google": signature}
        finish_reason = "tool_calls" if reply.calls else "stop"
        return {
            "id": new_id("chatcmpl"),
            "object": "chat.completion",
            "created": 1,
            "model": request.body["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
            "usage": {
                "prompt_tokens": input_tokens,
                "prompt_tokens_details": {"cached_tokens": input_tokens // 2},
                "completion_tokens": 10,
                "total_tokens": input_tokens + 10,
            },
        }

    def stream(self, request, completion):
        def chunk(choices, usage=None):
            fields = {"object": "chat.completion.chunk", "choices": choices, "usage": usage}
            return f"data: {json.dumps(completion | fields)}\n\n".encode()

        (choice,) = completion["choices"]
        for delta in deltas_of(choice["message"]):
            yield chunk([{"index": 0, "delta": delta, "finish_reason": None}])
        yield chunk([{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}])
        if (request.body.get("stream_options") or {}).get("include_usage"):
            yield chunk([], completion["usage"])
        yield b"data: [DONE]\n\n"


def deltas_of(message):
    yield {"role": "assistant"}
    for name in ("reasoning_content", "content"):
        yield from ({name: piece} for piece in halves(message.get(name) or ""))
    for index, call in enumerate(message.get("tool_calls", [])):
        function = call["function"]
        yield {"tool_calls": [{**call, "index": index, "function": {**function, "arguments": ""}}]}
        for piece in halves(function["arguments"]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}


def check_message(message, place):
    content = message.get("content")
    if message["role"] not in ROLES:
        text = f"Invalid value: '{message['role']}'."
        raise RefusalError("malformed", text, param=f"{place}.role")
    for name in ("content", "tool_calls"):
        if message.get(name) == []:
            text = f"Invalid '{place}.{name}': empty array."
            raise RefusalError("malformed", text, param=f"{place}.{name}")
    if content is None and not (message.get("tool_calls") or message.get("refusal")):
        text = "Invalid value for 'content': expected a string, got null."
        raise RefusalError("malformed", text, param=f"{place}.content")
    for part in content if isinstance(content, list) else []:
        if part["type"] == "image_url" and not images.is_readable_url(part["image_url"]["url"]):
            raise RefusalError("unreadable-image", "You uploaded an unsupported image.")


def check_calls(request, message):
    """The rules of the other providers that speak this format."""
    model, calls = request.body["model"], message["tool_calls"]
    for call in calls if model.startswith("kimi") else ():
        try:
            json.loads(text := call["function"]["arguments"])
        except ValueError:
            error = json.JSONDecodeError("unexpected end of data", text, len(text))
            raise RefusalError("invalid-arguments", str(error)) from None
    # Kimi thinks only if it is asked to.
    is_thinking = model.startswith("deepseek") or request.body.get("thinking")
    if wants_thinking_back(request) and is_thinking and not message.get("reasoning_content"):
        text = "The `reasoning_content` in the thinking mode must be passed back to the API."
        raise RefusalError("missing-thinking", text)
    if model.startswith("gemini-3") and "extra_content" not in calls[0]:
        text = "Function call is missing a thought_signature in functionCall parts."
        raise RefusalError("missing-thinking", text)


def check_answered(waiting, index):
    if waiting:
        raise RefusalError(
            "unanswered-call",
            "An assistant message with 'tool_calls' must be followed by tool messages responding "
            "to each 'tool_call_id'. The following tool_call_ids did not have response messages: "
            + ", ".join(waiting),
            param=f"messages.[{index}].role",
        )
