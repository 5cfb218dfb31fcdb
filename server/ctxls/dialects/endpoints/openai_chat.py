"""OpenAI's Chat Completions API."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from ctxls.dialects.endpoints.body import Body, RawMessage, decoded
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

# Some providers repeat these in every chunk. All other strings arrive in pieces.
_WHOLE_FIELDS = ("role", "id", "type", "name", "format")


class ChatEndpoint(Endpoint):
    dialect = "openai-chat"
    history_member = "messages"
    operations: ClassVar[Mapping[str, Operation]] = {"/chat/completions": "generate"}

    def read(self, body: Body) -> Prompt:
        return Prompt(
            body.elements("messages"),
            body.text("model"),
            tools=objects_in(body.get("tools") or body.get("functions")),
        )

    def write(
        self, body: Body, history: Sequence[RawMessage], added_instructions: str
    ) -> list[bytes]:
        if added_instructions:
            history = _with_instructions(history, added_instructions)
        return body.pieces(self.history_member, history)

    def messages_added_to(self, history: Sequence[RawMessage]) -> int:
        return len(_with_instructions(history[:1], "")) - len(history[:1])

    def read_reply(self, reply: Json) -> Reply:
        message = reply["choices"][0]["message"]
        return Reply([message], token_count(reply.get("usage"), "prompt_tokens"))

    def assembler(self) -> ReplyAssembler:
        return _Assembler()


def _with_instructions(history: Sequence[RawMessage], text: str) -> list[RawMessage]:
    """Many models' templates allow one system message only, so it extends the first."""
    first = decoded(history[0]) if history else {}
    match first:
        case {"role": "system" | "developer", "content": str(content)}:
            return [{**first, "content": paragraphs(content, text)}, *history[1:]]
        case {"role": "system" | "developer", "content": list(blocks)}:
            return [{**first, "content": [*blocks, {"type": "text", "text": text}]}, *history[1:]]
    return [{"role": "system", "content": text}, *history]


class _Assembler(ReplyAssembler):
    def __init__(self) -> None:
        self._message: Json = {"role": "assistant", "content": None}
        self._calls: dict[object, Json] = {}
        self._tokens: int | None = None
        self._is_finished = False

    def take(self, event: Json) -> None:
        self._tokens = token_count(event.get("usage"), "prompt_tokens") or self._tokens
        for choice in objects_in(event.get("choices")):
            if not choice.get("index"):
                delta = choice.get("delta") or {}
                for call in objects_in(delta.pop("tool_calls", None)):
                    _extend(self._calls.setdefault(call.pop("index", call.get("id")), {}), call)
                _extend(self._message, delta)
                self._is_finished |= bool(choice.get("finish_reason"))

    def reply(self) -> Reply | None:
        calls = {"tool_calls": list(self._calls.values())} if self._calls else {}
        return Reply([self._message | calls], self._tokens) if self._is_finished else None


def _extend(whole: Json, delta: Json) -> None:
    for name, value in delta.items():
        if isinstance(value, dict):
            _extend(whole.setdefault(name, {}), value)
        elif isinstance(value, str | list) and name not in _WHOLE_FIELDS and whole.get(name):
            whole[name] += value
        elif value:
            whole[name] = value
        elif value is not None:
            whole.setdefault(name, value)
