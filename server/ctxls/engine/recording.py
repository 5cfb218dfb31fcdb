"""Puts messages in the audit log, with their images."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from ctxls.core import messages
from ctxls.core.message_schema import InvalidMessageError, validate_message
from ctxls.core.messages import Message
from ctxls.store.transaction import Transaction


def to_json(message: Mapping[str, Any]) -> str:
    return json.dumps(message, ensure_ascii=False, allow_nan=False, separators=(",", ":"))


def checked(given: Iterable[Mapping[str, Any]]) -> list[Message]:
    """Private copies, as they will come back from the ledger."""
    try:
        copies: list[Message] = [json.loads(to_json(message)) for message in given]
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidMessageError(f"A message must be plain JSON data: {error}.") from error
    for message in copies:
        validate_message(message)
    return copies


def record(ledger: Transaction, new: Iterable[Message]) -> None:
    for message in new:
        origin = messages.describe_origin(ledger.add_to_audit(to_json(message)), message)
        for block in messages.blocks_of_type(message, "image"):
            data = messages.image_bytes(block)
            ledger.add_image(messages.image_id(block), block["mimeType"], origin, data)
