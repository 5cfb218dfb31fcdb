"""Turns the session's messages into pydantic-ai's, whichever host first wrote them."""

import json
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby

from pydantic_ai.messages import (
    BinaryImage,
    FilePart,
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    ModelResponsePart,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    ToolReturnPart,
    UserContent,
    UserPromptPart,
)

from ctxls.core.encoding import well_formed
from ctxls.dialects.pi_messages import Message, blocks_of, image_bytes
from ctxls.dialects.pydantic_ai import to_pi
from ctxls.dialects.pydantic_ai.conventions import (
    CARRIED,
    FROM_SESSION,
    REQUEST_PART,
    RESPONSE_PART,
    USER_CONTENT,
)


def to_model_messages(messages: Iterable[Message]) -> list[ModelMessage]:
    """Leaves out what an edit has emptied, since providers refuse empty text."""
    converted: list[ModelMessage] = []
    for is_reply, run in groupby(messages, key=lambda message: message["role"] == "assistant"):
        if is_reply:
            converted += map(_response, run)
        else:
            converted.append(ModelRequest(list(filter(None, map(_request_part, run)))))
    return [message for message in converted if message.parts]


def _request_part(message: Message) -> ModelRequestPart | None:
    items = [item for item in map(_item, blocks_of(message)) if item]
    texts = [item for item in items if isinstance(item, str)]
    content = "\n\n".join(texts) if len(texts) == len(items) else items
    if message["role"] != "toolResult":
        return UserPromptPart(content, timestamp=FROM_SESSION) if content else None
    if CARRIED in message:
        original = REQUEST_PART.validate_json(json.dumps(message[CARRIED]))
        assert isinstance(original, ToolReturnPart)
        if to_pi.result_blocks(original) == message["content"]:
            return replace(original, timestamp=FROM_SESSION)
    return ToolReturnPart(
        message["toolName"],
        content,
        message["toolCallId"],
        timestamp=FROM_SESSION,
        outcome="failed" if message.get("isError") else "success",
    )


def _item(block: Message) -> UserContent | None:
    if block["type"] == "image":
        return _image(block)
    if block["type"] != "text":
        return None
    if CARRIED in block:
        attachment = USER_CONTENT.validate_json(json.dumps(block[CARRIED]))
        if to_pi.placeholder(attachment) == block["text"]:
            return attachment
    return well_formed(block["text"]) if block["text"].strip() else None


def _image(block: Message) -> BinaryImage:
    return BinaryImage(image_bytes(block), media_type=block["mimeType"])


def _response(message: Message) -> ModelResponse:
    return ModelResponse(
        list(filter(None, map(_response_part, blocks_of(message)))),
        model_name=message.get("model"),
        provider_name=message.get("provider"),
        timestamp=FROM_SESSION,
    )


def _response_part(block: Message) -> ModelResponsePart | None:
    fields = block.get(CARRIED, {})
    if "part_kind" in fields:
        return RESPONSE_PART.validate_json(json.dumps(fields))
    match block["type"]:
        case "thinking":
            signature = block.get("thinkingSignature")
            return ThinkingPart(block.get("thinking", ""), signature=signature, **fields)
        case "toolCall":
            call = ToolCallPart(block["name"], block.get("arguments"), block["id"], **fields)
            return ToolCallPart.narrow_type(call)
        case "image":
            return FilePart(_image(block), **fields)
    return TextPart(well_formed(block["text"]), **fields) if block["text"].strip() else None
