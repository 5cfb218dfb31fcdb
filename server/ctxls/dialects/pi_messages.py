"""Pi's messages as a text or structured session, and Prime Agent's log, hold them.

They stay plain dictionaries, so that fields we do not know pass through untouched.
"""

import base64
import hashlib
import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ctxls.core.format import PlainMessage
from ctxls.core.inert import excerpt
from ctxls.core.secrets import REDACTED

Message = dict[str, Any]
ROLES = (
    "user",
    "assistant",
    "toolResult",
    "bashExecution",
    "custom",
    "branchSummary",
    "compactionSummary",
)


def text_block(text: str) -> Message:
    return {"type": "text", "text": text}


def image_block(media_type: str, data: bytes) -> Message:
    return {"type": "image", "data": base64.b64encode(data).decode(), "mimeType": media_type}


def call_block(call_id: str, name: str, arguments: Message) -> Message:
    return {"type": "toolCall", "id": call_id, "name": name, "arguments": arguments}


def result_message(call: Message, content: list[Message]) -> Message:
    names = {"toolCallId": call["id"], "toolName": call["name"]}
    return {"role": "toolResult", "content": content, **names}


def custom_message(kind: str, text: str) -> Message:
    return {"role": "custom", "customType": kind, "content": text}


def custom_kind(message: Message) -> object:
    return message.get("customType") if message["role"] == "custom" else None


class AnsweredCall(NamedTuple):
    call_id: str
    tool: str
    is_error: bool


def answer_in(message: Message) -> AnsweredCall | None:
    """What a tool's result answers. None for any other message."""
    if message["role"] != "toolResult":
        return None
    return AnsweredCall(message["toolCallId"], message["toolName"], bool(message.get("isError")))


def is_call(block: Message) -> bool:
    return bool(block["type"] == "toolCall")


def calls_of(message: Message) -> list[Message]:
    return list(filter(is_call, blocks_of(message))) if message["role"] == "assistant" else []


def is_from_person(message: Message) -> bool:
    return message["role"] in ("user", "bashExecution")


def is_compaction(message: Message) -> bool:
    return bool(message["role"] == "compactionSummary")


def has_error(message: Message) -> bool:
    return message.get("stopReason") == "error"


def was_cut_short(message: Message) -> bool:
    return message["role"] == "assistant" and message.get("stopReason") in ("error", "aborted")


def timestamp_of(message: Message) -> float:
    value = message.get("timestamp")
    return value if isinstance(value, int | float) else 0


def blocks_of(message: Message) -> list[Message]:
    """The content of a message of any role, as blocks."""
    if message["role"] == "bashExecution":
        return [text_block(f"$ {message['command']}"), text_block(message["output"])]
    content = message["summary" if message["role"].endswith("Summary") else "content"]
    return [text_block(content)] if isinstance(content, str) else content


def blocks_of_type(message: Message, kind: str) -> Iterator[Message]:
    return (block for block in blocks_of(message) if block["type"] == kind)


def texts_of(message: Message) -> tuple[str, ...]:
    return tuple(block["text"] for block in blocks_of_type(message, "text"))


def verbatim_texts(message: Message) -> tuple[str, ...]:
    """Those that any host's rendering of the message must show."""
    return (message["output"],) if message["role"] == "bashExecution" else texts_of(message)


def thinking_of(message: Message) -> tuple[str, ...]:
    return tuple(block.get("thinking", "") for block in blocks_of_type(message, "thinking"))


def describe_call(block: Message) -> str:
    return f"{block.get('name', '')} {json.dumps(block.get('arguments', {}), ensure_ascii=False)}"


def openai_calls(message: Message) -> list[Any]:
    """Calls in OpenAI's shape. They pass through as an unknown field, which no live file shows."""
    calls = message.get("tool_calls")
    return calls if isinstance(calls, list) else []


def image_bytes(block: Message) -> bytes:
    return base64.b64decode(block["data"])


def image_type(block: Message) -> str:
    return str(block["mimeType"])


def image_id(block: Message) -> str:
    return hashlib.sha256(image_bytes(block)).hexdigest()


def plain_message(message: Message) -> PlainMessage:
    images = tuple(map(image_id, blocks_of_type(message, "image")))
    calls = tuple(map(describe_call, blocks_of_type(message, "toolCall")))
    calls += tuple(json.dumps(call, ensure_ascii=False) for call in openai_calls(message))
    return PlainMessage(message["role"], texts_of(message), images, calls, thinking_of(message))


def is_for_model(message: Message) -> bool:
    return not message.get("excludeFromContext")


def reported_tokens(message: Message) -> int:
    """The true size of the request that an assistant message answered, or 0 if unknown."""
    usage = message.get("usage") if message["role"] == "assistant" else None
    if not isinstance(usage, dict):
        return 0
    counts = (usage.get(name) for name in ("input", "cacheRead", "cacheWrite"))
    return sum(count for count in counts if isinstance(count, int) and count > 0)


def describe_origin(position: int, message: Message) -> str:
    source = (
        f"result of {message['toolName']}" if message["role"] == "toolResult" else message["role"]
    )
    return f"message {position} ({excerpt(source)})"


def awaits_reply(last_message: Message) -> bool:
    """Whether a conversation that ends so is in the middle of a turn."""
    if last_message["role"] != "assistant":
        return last_message["role"] in ("user", "toolResult")
    return not was_cut_short(last_message) and bool(calls_of(last_message))


def first_prompt(messages: Iterable[Message]) -> str:
    texts = (
        text for message in messages if message["role"] == "user" for text in texts_of(message)
    )
    return excerpt(next(texts, ""), 80)


def without_redacted_thinking(message: Message) -> Message:
    """A redaction breaks the signature of the thinking that it changes."""
    blocks = blocks_of(message)
    kept = [b for b in blocks if b["type"] != "thinking" or REDACTED not in json.dumps(b)]
    if len(kept) == len(blocks):
        return message
    return {**message, "content": kept or [text_block(REDACTED)]}
