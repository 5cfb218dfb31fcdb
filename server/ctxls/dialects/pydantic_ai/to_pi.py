"""Turns pydantic-ai's messages into the session's."""

import json
from collections.abc import Iterable
from typing import Any

from pydantic import TypeAdapter
from pydantic_ai.messages import (
    BinaryContent,
    CachePoint,
    FilePart,
    FileUrl,
    ModelResponse,
    ModelResponsePart,
    RetryFeedbackPart,
    StructuredContent,
    TextContent,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    ToolReturnPart,
    UserContent,
    UserPromptPart,
)

from ctxls.dialects.pi_messages import Message, text_block
from ctxls.dialects.pydantic_ai.conventions import (
    CARRIED,
    FIELDS,
    REQUEST_PART,
    RESPONSE_PART,
    USER_CONTENT,
)

ConversationPart = UserPromptPart | ToolReturnPart | RetryFeedbackPart
"""The parts of a request that are conversation. The others are instructions and bookkeeping."""

_STOP_REASONS = {"length": "length", "error": "error", "content_filter": "error"}


def from_request_part(part: ConversationPart) -> Message:
    if isinstance(part, ToolReturnPart):
        return _from_result(part)
    content = part.model_response() if isinstance(part, RetryFeedbackPart) else part.content
    return {"role": "user", "content": _blocks([content] if isinstance(content, str) else content)}


def from_response(response: ModelResponse) -> Message:
    usage = response.usage
    cached = usage.cache_read_tokens + usage.cache_write_tokens
    return {
        "role": "assistant",
        "content": [_from_response_part(part) for part in response.parts],
        "provider": response.provider_name,
        "model": response.model_name,
        "usage": {
            "input": max(usage.input_tokens - cached, 0),
            "output": usage.output_tokens,
            "cacheRead": usage.cache_read_tokens,
            "cacheWrite": usage.cache_write_tokens,
        },
        "stopReason": _stop_reason(response),
        "timestamp": round(response.timestamp.timestamp() * 1000),
    }


def result_blocks(part: ToolReturnPart) -> list[Message]:
    if not part.files:
        return [text_block(part.model_response_str(wrap_if_error=False))]
    return _blocks(part.content_items(mode="str", wrap_if_error=False))


def placeholder(item: UserContent) -> str:
    """Stands for an attachment that is not an image's bytes. Editing it drops the attachment."""
    if isinstance(item, FileUrl):
        return f"[attachment: {item.url}]"
    return f"[attachment: {item.media_type if isinstance(item, BinaryContent) else 'a file'}]"


def _from_result(part: ToolReturnPart) -> Message:
    message = {
        "role": "toolResult",
        "toolCallId": part.tool_call_id,
        "toolName": part.tool_name,
        "content": result_blocks(part),
        "isError": part.outcome != "success",
    }
    # The framework reads these results itself, so their text is not enough.
    is_plain = part.tool_kind is None and part.outcome in ("success", "failed")
    return message if is_plain else {**message, CARRIED: _dump(REQUEST_PART, part)}


def _blocks(items: Iterable[UserContent]) -> list[Message]:
    return [_block(item) for item in items if not isinstance(item, CachePoint)]


def _block(item: UserContent) -> Message:
    if isinstance(item, str):
        return text_block(item)
    if isinstance(item, TextContent):
        return text_block(item.render() if isinstance(item, StructuredContent) else item.content)
    if isinstance(item, BinaryContent) and item.is_image:
        return _image(item)
    return {**text_block(placeholder(item)), CARRIED: _dump(USER_CONTENT, item)}


def _image(image: BinaryContent) -> Message:
    media_type = image.media_type.partition(";")[0].strip()
    return {"type": "image", "data": image.base64, "mimeType": media_type}


def _from_response_part(part: ModelResponsePart) -> Message:
    block: Message
    if isinstance(part, TextPart):
        block = text_block(part.content)
    elif isinstance(part, ThinkingPart):
        block = {"type": "thinking", "thinking": part.content, "thinkingSignature": part.signature}
    elif isinstance(part, ToolCallPart):
        # A model may write NaN, which JSON cannot hold.
        arguments = json.loads(json.dumps(part.args_as_dict(), default=str), parse_constant=str)
        name, call_id = part.tool_name, part.tool_call_id
        block = {"type": "toolCall", "id": call_id, "name": name, "arguments": arguments}
    elif isinstance(part, FilePart) and part.content.is_image:
        block = _image(part.content)
    else:
        # Like thinking, a provider's own tool activity is kept whole, and cannot be edited.
        return {"type": "thinking", "thinking": "", CARRIED: _dump(RESPONSE_PART, part)}
    names = ("id", "provider_name", "provider_details", "tool_kind")
    fields = {name: value for name in names if (value := getattr(part, name, None)) is not None}
    return {**block, CARRIED: _dump(FIELDS, fields)} if fields else block


def _stop_reason(response: ModelResponse) -> str:
    if response.state in ("interrupted", "incomplete"):
        return "aborted"
    usual = "toolUse" if response.tool_calls else "stop"
    return _STOP_REASONS.get(response.finish_reason or "", usual)


def _dump(adapter: TypeAdapter[Any], value: object) -> Any:
    return json.loads(adapter.dump_json(value, fallback=str))
