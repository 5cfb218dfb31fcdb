"""OpenAI's Responses API."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from ctxls.dialects.endpoints.body import Body, RawMessage, to_json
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

# After one of the provider's own tools, the usage covers more than the request.
_HOSTED_CALLS = ("web_search_call", "file_search_call", "code_interpreter_call", "mcp_call")


class ResponsesEndpoint(Endpoint):
    dialect = "openai-responses"
    history_member = "input"
    operations: ClassVar[Mapping[str, Operation]] = {
        "/responses": "generate",
        "/responses/compact": "compact",
        "/responses/input_tokens": "count",
    }

    def read(self, body: Body) -> Prompt:
        return Prompt(
            _history(body),
            body.text("model"),
            body.text("instructions"),
            objects_in(body.get("tools")),
            continues=body.text("previous_response_id") or _name_of(body.get("conversation")),
        )

    def write(
        self, body: Body, history: Sequence[RawMessage], added_instructions: str
    ) -> list[bytes]:
        if added_instructions:
            instructions = paragraphs(body.text("instructions"), added_instructions)
            body = body.with_member("instructions", instructions)
        return body.pieces(self.history_member, history)

    def read_reply(self, reply: Json) -> Reply:
        return _reply(reply, reply["output"])

    def assembler(self) -> ReplyAssembler:
        return _Assembler()


def _history(body: Body) -> list[bytes]:
    if not body.is_array("input"):
        match body.get("input"):
            case None:
                return []
            case str(text):
                return [to_json({"role": "user", "content": text})]
    return body.elements("input")


def _name_of(holder: object) -> str | None:
    """What the provider keeps is named by an ID, or by an object that has one."""
    name = holder.get("id") if isinstance(holder, dict) else holder
    return name if isinstance(name, str) else None


def _reply(response: Json, items: list[Json]) -> Reply:
    is_summed = any(item.get("type") in _HOSTED_CALLS for item in items)
    tokens = None if is_summed else token_count(response.get("usage"), "input_tokens")
    name = _name_of(response.get("conversation")) or _name_of(response)
    return Reply(items, tokens, name)


class _Assembler(ReplyAssembler):
    def __init__(self) -> None:
        self._items: list[Json] = []
        self._response: Json = {}

    def take(self, event: Json) -> None:
        match event.get("type"):
            case "response.output_item.done":
                self._items.append(event["item"])
            case "response.completed" | "response.incomplete":
                self._response, self.has_ended = event["response"], True

    def reply(self) -> Reply | None:
        # Agents keep the items as they were streamed, and the last event may leave them out.
        items = self._items or objects_in(self._response.get("output"))
        return _reply(self._response, items) if self.has_ended else None
