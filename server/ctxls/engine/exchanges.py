"""Keeps a tool's result with its call, or else makes it a plain observation."""

import json
from collections.abc import Iterable

from ctxls.dialects import pi_messages
from ctxls.dialects.pi_messages import Message
from ctxls.engine.audit_log import to_json


def place(
    text: str, message: Message, newest_first: Iterable[tuple[int, str]]
) -> tuple[str, int | None]:
    """A new message as it joins a context, and for a result the key of the message that called."""
    if (answer := pi_messages.answer_in(message)) is None:
        return text, None
    caller = _find_open_call(answer.call_id, newest_first)
    return _as_observation(message) if caller is None else text, caller


def _find_open_call(call_id: str, newest_first: Iterable[tuple[int, str]]) -> int | None:
    spelled, answers = json.dumps(call_id, ensure_ascii=False), 0
    for key, text in newest_first:
        if spelled not in text:
            continue
        earlier = json.loads(text)
        if answer := pi_messages.answer_in(earlier):
            answers += answer.call_id == call_id
        elif calls := [call["id"] for call in pi_messages.calls_of(earlier)].count(call_id):
            return key if calls > answers else None
    return None


def _as_observation(result: Message) -> str:
    content = [b for b in pi_messages.blocks_of(result) if b["type"] in ("text", "image")]
    has_content = any(block["type"] == "image" or block["text"].strip() for block in content)
    blocks = content if has_content else [pi_messages.text_block("(no output)")]
    return to_json({"role": "user", "content": blocks})
