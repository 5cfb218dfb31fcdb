"""Gemini's API, which Vertex AI shares. Code Assist, for a Google login, puts it in an envelope."""

import re
from collections.abc import Mapping, Sequence
from typing import ClassVar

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
from ctxls.dialects.gemini_parts import SIGNATURE, member

_MODEL_IN_PATH = re.compile(r"/models/([^/:]+):\w+/?\Z")
_STATUSES = {403: "PERMISSION_DENIED", 404: "NOT_FOUND"}
_TEXT_MEMBERS = {"text", "thought", SIGNATURE}


class GeminiEndpoint(Endpoint):
    dialect = "gemini"
    history_member = "contents"
    envelopes = ("request", "generateContentRequest")
    operations: ClassVar[Mapping[str, Operation]] = {
        ":generatecontent": "generate",
        ":streamgeneratecontent": "generate",
        ":counttokens": "count",
    }

    def read(self, body: Body) -> Prompt:
        texts = (str(part.get("text", "")) for part in _instructions(body)[1])
        tools = [
            each
            for tool in objects_in(body.get("tools"))
            for each in objects_in(member(tool, "functionDeclarations")) or [tool]
        ]
        model = body.text("model") or (body.envelope and body.envelope.body.text("model"))
        return Prompt(body.elements("contents"), model, paragraphs(*texts) or None, tools)

    def model_in(self, path: str) -> str | None:
        found = _MODEL_IN_PATH.search(path)
        return found and found[1]

    def write(
        self, body: Body, history: Sequence[RawMessage], added_instructions: str
    ) -> list[bytes]:
        if added_instructions:
            name, parts = _instructions(body)
            body = body.with_member(name, {"parts": [*parts, {"text": added_instructions}]})
        return body.pieces(self.history_member, history)

    def read_reply(self, reply: Json) -> Reply:
        assembler = _Assembler()
        assembler.take(reply)
        return assembler.so_far()

    def assembler(self) -> ReplyAssembler:
        return _Assembler()

    def error(self, status: int, message: str) -> Json:
        kind = _STATUSES.get(status, "INVALID_ARGUMENT" if status < 500 else "UNAVAILABLE")
        return {"error": {"code": status, "message": message, "status": kind}}


def _instructions(body: Body) -> tuple[str, list[Json]]:
    """Their member's name, and their parts. The API takes one part in place of a list."""
    for name in ("system_instruction", "systemInstruction"):
        if isinstance(content := body.get(name), dict):
            parts = content.get("parts")
            return name, [parts] if isinstance(parts, dict) else objects_in(parts)
    return name, []


class _Assembler(ReplyAssembler):
    def __init__(self) -> None:
        self._parts: list[tuple[Json, list[str]]] = []
        """Each with the pieces of its text."""
        self._tokens: int | None = None
        self._is_finished = False

    def take(self, event: Json) -> None:
        event = event.get("response") or event
        self._tokens = token_count(event.get("usageMetadata"), "promptTokenCount") or self._tokens
        for candidate in objects_in(event.get("candidates")):
            if not candidate.get("index"):
                for part in objects_in((candidate.get("content") or {}).get("parts")):
                    self._add(part)
                self._is_finished |= bool(candidate.get("finishReason"))
        self.has_ended = self._is_finished and self._tokens is not None

    def _add(self, part: Json) -> None:
        last, pieces = self._parts[-1] if self._parts else ({}, [])
        is_text = "text" in part and part.keys() <= _TEXT_MEMBERS
        if is_text and pieces and last.get("thought") == part.get("thought"):
            pieces.append(part["text"])
            last |= part
        elif part.get("text") or not is_text:
            self._parts.append((part, [part["text"]] if is_text else []))

    def so_far(self) -> Reply:
        parts = [part | {"text": "".join(text)} if text else part for part, text in self._parts]
        return Reply([{"role": "model", "parts": parts}] if parts else [], self._tokens)

    def reply(self) -> Reply | None:
        return self.so_far() if self._is_finished else None
