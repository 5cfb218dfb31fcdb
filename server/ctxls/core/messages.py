"""Native messages: JSON objects in the shape of Pi's and Prime Agent's logs.

They stay plain dictionaries, so that fields we do not know pass through untouched.
"""

import base64
import hashlib
import json
from collections.abc import Iterable, Iterator
from typing import Any

from ctxls.core.format import PlainMessage
from ctxls.core.inert import excerpt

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
    was_cut_short = last_message.get("stopReason") in ("error", "aborted")
    return not was_cut_short and any(blocks_of_type(last_message, "toolCall"))


def first_prompt(messages: Iterable[Message]) -> str:
    texts = (
        text for message in messages if message["role"] == "user" for text in texts_of(message)
    )
    return excerpt(next(texts, ""), 80)
