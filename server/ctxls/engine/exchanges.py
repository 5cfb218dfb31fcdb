"""Keeps a tool's result with its call, or else makes it a plain observation."""

import json
from collections.abc import Iterable

from ctxls.core import messages
from ctxls.core.messages import Message
from ctxls.engine.recording import to_json


def find_open_call(result: Message, newest_first: Iterable[tuple[int, str]]) -> int | None:
    """The key of the message whose call this result is the first to answer."""
    call_id, answers = result["toolCallId"], 0
    spelled = json.dumps(call_id, ensure_ascii=False)
    for key, text in newest_first:
        if spelled not in text:
            continue
        earlier = json.loads(text)
        if earlier["role"] == "toolResult":
            answers += earlier["toolCallId"] == call_id
        elif calls := [call["id"] for call in calls_of(earlier)].count(call_id):
            return key if calls > answers else None
    return None


def calls_of(message: Message) -> list[Message]:
    is_reply = message["role"] == "assistant"
    return list(messages.blocks_of_type(message, "toolCall")) if is_reply else []


def as_observation(result: Message) -> str:
    content = [block for block in messages.blocks_of(result) if block["type"] in ("text", "image")]
    has_content = any(block["type"] == "image" or block["text"].strip() for block in content)
    return to_json(
        {
            "role": "user",
            "content": content if has_content else [messages.text_block("(no output)")],
        }
    )
