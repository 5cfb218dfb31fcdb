"""Native messages: JSON objects in the shape of Pi's and Prime Agent's logs.

They stay plain dictionaries, so that fields we do not know pass through untouched.
"""

import base64
import hashlib
from collections.abc import Iterator
from typing import Any

from ctxls.core.format import PlainMessage

Message = dict[str, Any]


def text_block(text: str) -> Message:
    return {"type": "text", "text": text}


def blocks_of(message: Message) -> list[Message]:
    """The content of a message of any role, as blocks."""
    if message["role"] == "bashExecution":
        return [text_block(f"$ {message['command']}"), text_block(message["output"])]
    content = message.get("summary", "") if "content" not in message else message["content"]
    return [text_block(content)] if isinstance(content, str) else content


def blocks_of_type(message: Message, kind: str) -> Iterator[Message]:
    return (block for block in blocks_of(message) if block["type"] == kind)


def texts_of(message: Message) -> tuple[str, ...]:
    return tuple(block["text"] for block in blocks_of_type(message, "text"))


def image_bytes(block: Message) -> bytes:
    return base64.b64decode(block["data"])


def image_id(block: Message) -> str:
    return hashlib.sha256(image_bytes(block)).hexdigest()


def plain_message(message: Message) -> PlainMessage:
    images = tuple(map(image_id, blocks_of_type(message, "image")))
    return PlainMessage(message["role"], texts_of(message), images)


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
    source = f"result of {message['toolName']}" if "toolName" in message else message["role"]
    return f"message {position} ({source})"
