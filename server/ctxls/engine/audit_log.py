"""Puts messages in the audit log, with their images. Inside the engine a message is JSON text."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from ctxls.core import errors
from ctxls.core.limits import MAX_FILE_BYTES, MAX_JSON_DEPTH
from ctxls.core.nesting_limit import is_too_deep
from ctxls.dialects import pi_messages
from ctxls.dialects.pi_messages import Message
from ctxls.engine.errors import InvalidMessageError
from ctxls.store.transaction import Transaction

# One message must leave room in the live file, or no edit could ever let it in.
_MOST_MESSAGE_BYTES = MAX_FILE_BYTES // 2


def to_json(message: Mapping[str, Any]) -> str:
    return json.dumps(message, ensure_ascii=False, allow_nan=False, separators=(",", ":"))


def from_json(texts: Iterable[str]) -> list[Message]:
    decoded: list[Message] = json.loads(f"[{','.join(texts)}]")
    return decoded


def listed(history: object) -> list[Any]:
    if not isinstance(history, list | tuple):
        raise InvalidMessageError(
            f"A history must be a list of messages, and this is a {type(history).__name__}."
        )
    return list(history)


def checked(given: Iterable[Mapping[str, Any]]) -> list[Message]:
    """Private copies, as they will come back from the ledger."""
    messages = list(given)
    copies = []
    for number, message in enumerate(messages, 1):
        try:
            copies.append(_checked(message))
        except errors.MalformedMessageError as error:
            place = f"Message {number} of {len(messages)}: " if len(messages) > 1 else ""
            raise InvalidMessageError(f"{place}{error}") from None
    return copies


def _checked(message: Mapping[str, Any]) -> Message:
    # pydantic is slow to load, and a session with a dialect never needs it.
    from ctxls.dialects.pi_schema import validate_message

    try:
        text = to_json(dict(message) if isinstance(message, Mapping) else message)
        copy: Message = json.loads(text)
    except (TypeError, ValueError, RecursionError) as error:
        raise errors.MalformedMessageError(f"Not plain JSON data: {error}.") from error
    validate_message(copy)
    # Python's own limit depends on the caller's stack, so it might refuse the message only later.
    if is_too_deep(copy):
        raise errors.MalformedMessageError(f"It nests more than {MAX_JSON_DEPTH} deep.")
    images = sum(len(block["data"]) for block in pi_messages.blocks_of_type(copy, "image"))
    if len(text.encode("utf-8", "surrogatepass")) - images > _MOST_MESSAGE_BYTES:
        limit = _MOST_MESSAGE_BYTES >> 20
        raise errors.MalformedMessageError(f"Its text is over the limit of {limit} MiB.")
    return copy


def record(transaction: Transaction, new: Iterable[Message]) -> None:
    for message in new:
        origin = pi_messages.describe_origin(transaction.add_to_audit(to_json(message)), message)
        for block in pi_messages.blocks_of_type(message, "image"):
            data = pi_messages.image_bytes(block)
            transaction.add_image(
                pi_messages.image_id(block), pi_messages.image_type(block), origin, data
            )
