"""Gemini's generateContent API, and the envelope that Code Assist puts around it.

The shapes are those of Google's SDK. The rule on signatures is from
ai.google.dev/gemini-api/docs/thought-signatures, and the wordings are from users' reports.
"""

import base64
import json
import os
import re

from . import images
from .exchange import RefusalError, new_id
from .streams import halves

UNSIGNED = "skip_thought_signature_validator"
KINDS = {
    *("text", "inlineData", "fileData", "functionCall", "functionResponse", "executableCode"),
    *("codeExecutionResult", "toolCall", "toolResponse"),
}
MEMBERS = {*KINDS, "thought", "thoughtSignature", "videoMetadata", "mediaResolution"}
STATUSES = {400: "INVALID_ARGUMENT", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED"}


def camel_case(fields):
    return {re.sub("_(.)", lambda found: found[1].upper(), k): v for k, v in fields.items()}


class GenerateContent:
    def __init__(self):
        self.signatures = {UNSIGNED}
        self.gives_call_ids = True  # Models before Gemini 3 give none.

    @staticmethod
    def error(status, message, param=None):
        kind = STATUSES.get(status, "INTERNAL")
        return {"error": {"code": status, "message": message, "status": kind}}

    def check(self, request):
        if not request.messages:
            raise RefusalError("malformed", "* GenerateContentRequest.contents: not specified")
        turns = [read_turn(each, f"contents[{i}]") for i, each in enumerate(request.messages)]
        if request.route.endswith(":countTokens"):
            return
        for before, turn in zip([("", []), *turns], [*turns, ("", [])], strict=True):
            check_neighbours(before, turn)
        if turns[-1][0] == "model":
            text = "Requests ending with a model turn are not supported."
            raise RefusalError("assistant-last", text)
        self.check_signatures(turns)

    def check_signatures(self, turns):
        """Only the current turn counts. It starts at the last user message without a result."""
        for position, (role, parts) in reversed(list(enumerate(turns, 1))):
            if role == "user" and not named(parts, "functionResponse"):
                return
            first = next((part for part in parts if "functionCall" in part), None)
            if first and not first.get("thoughtSignature"):
                raise RefusalError(
                    "missing-thinking",
                    "Function call is missing a thought_signature in functionCall parts. "
                    "Additional data, function call "
                    f"`default_api:{first['functionCall']['name']}` , position {position}.",
                )
            if first and standard(first["thoughtSignature"]) not in map(standard, self.signatures):
                raise RefusalError("unsigned-thinking", "Corrupted thought signature.")

    def answer(self, request, reply, input_tokens):
        parts = [{"text": reply.thinking, "thought": True}] if reply.thinking else []
        parts += [{"text": reply.text}] if reply.text else []
        for call in reply.calls:
            name = {"id": call.id or new_id("call")} if self.gives_call_ids else {}
            parts.append({"functionCall": {**name, "name": call.name, "args": call.arguments}})
        signature = base64.b64encode(os.urandom(24)).decode()
        self.signatures.add(signature)
        for part in parts[-len(reply.calls) if reply.calls else -1 :][:1]:
            part["thoughtSignature"] = signature
        usage = {"promptTokenCount": input_tokens, "candidatesTokenCount": 10}
        answer = {
            "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
            "usageMetadata": usage | {"totalTokenCount": input_tokens + 10},
            "responseId": new_id("response"),
        }
        return {"response": answer} if "request" in request.body else answer

    def stream(self, request, answer):
        whole = answer.get("response", answer)
        (candidate,) = whole["candidates"]
        pieces = [piece for part in candidate["content"]["parts"] for piece in pieces_of(part)]
        chunks = [{"candidates": [{"content": {"role": "model", "parts": [p]}}]} for p in pieces]
        last = chunks.pop()["candidates"][0] if chunks else {}
        for chunk in [*chunks, whole | {"candidates": [candidate | last]}]:
            event = chunk if whole is answer else {"response": chunk}
            yield f"data: {json.dumps(event)}\r\n\r\n".encode()


def standard(signature):
    return signature.replace("-", "+").replace("_", "/")


def pieces_of(part):
    """The signature of a text comes last, on an empty one."""
    if "text" not in part or part.get("thought"):
        return [part]
    pieces = [{"text": half} for half in halves(part["text"])]
    return [*pieces, part | {"text": ""}] if "thoughtSignature" in part else pieces


def read_turn(content, place):
    role, parts = content.get("role", "user"), list(map(camel_case, content.get("parts") or []))
    if role not in ("user", "model"):
        raise RefusalError("malformed", "Please use a valid role: user, model.")
    if not parts:
        text = f"* GenerateContentRequest.{place}.parts: contents.parts must not be empty."
        raise RefusalError("blank-text", text)
    for index, part in enumerate(parts):
        check_part(part, role, f"{place}.parts[{index}]")
    return role, parts


def check_part(part, role, place):
    for name in part.keys() - MEMBERS:
        text = f"Invalid JSON payload received. Unknown name \"{name}\" at '{place}'."
        raise RefusalError("malformed", text)
    if len(part.keys() & KINDS) != 1:
        text = f"* GenerateContentRequest.{place}.data: required oneof field 'data' must have one"
        raise RefusalError("malformed", f"{text} initialized field")
    kinds = (("functionCall", "args", "model"), ("functionResponse", "response", "user"))
    for kind, data, speaker in kinds:
        if (fields := part.get(kind)) is None:
            continue
        if not fields.get("name"):
            text = f"* GenerateContentRequest.{place}.{kind}.name: Name cannot be empty."
            raise RefusalError("malformed", text)
        if role != speaker or not isinstance(fields.get(data, {}), dict):
            raise RefusalError("malformed", f"Invalid value at '{place}.{kind}'.")
    for holder in [part, *map(camel_case, part.get("functionResponse", {}).get("parts", []))]:
        blob = camel_case(holder.get("inlineData", {}))
        is_image = blob.get("mimeType", "").startswith("image/")
        if is_image and (images.measure(standard(blob["data"])) or [None])[0] != blob["mimeType"]:
            raise RefusalError("unreadable-image", "Unable to process input image.")


def named(parts, kind):
    return sorted((part[kind]["name"], part[kind].get("id", "")) for part in parts if kind in part)


def check_neighbours(before, turn):
    calls, results = named(before[1], "functionCall"), named(turn[1], "functionResponse")
    if results and not calls:
        raise RefusalError(
            "result-without-call",
            "Please ensure that function response turn comes immediately after a function call "
            "turn.",
        )
    if calls != results:
        raise RefusalError(
            "unanswered-call" if len(calls) >= len(results) else "result-without-call",
            "Please ensure that the number of function response parts is equal to the number of "
            "function call parts of the function call turn.",
        )
    if named(turn[1], "functionCall") and before[0] != "user":
        raise RefusalError(
            "misplaced-call",
            "Please ensure that function call turn comes immediately after a user turn or after a "
            "function response turn.",
        )
