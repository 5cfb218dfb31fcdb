"""Tells an exchange that only edits the context from one that gets on with the task."""

import json

from ctxls.core import messages
from ctxls.core.messages import Message
from ctxls.engine import exchanges, prompts
from ctxls.engine.structured.units import RECEIPT, Unit, own_unit


def is_substantive(message: Message) -> bool:
    """Whether it lifts the lock on consecutive proposals."""
    if message["role"] == "toolResult":
        return bool(message["toolName"] != prompts.TOOL_NAME)
    if message["role"] != "assistant":
        return message["role"] in ("user", "bashExecution")
    has_text = any(text.strip() for text in messages.texts_of(message))
    names = {call["name"] for call in exchanges.calls_of(message)}
    return has_text or bool(names - {prompts.TOOL_NAME})


def with_receipt(units: list[Unit], first_new: int) -> list[Unit]:
    """Puts a receipt in the place of a new edit-only exchange, and drops the earlier receipts."""
    for position in range(first_new, len(units)):
        if _is_edit_only(units[position]):
            earlier = [unit for unit in units[:position] if not _is_receipt(unit)]
            return [*earlier, own_unit(RECEIPT, prompts.RECEIPT), *units[position + 1 :]]
    return units


def _is_edit_only(unit: Unit) -> bool:
    reply, *results = map(json.loads, unit)
    return (
        len(exchanges.calls_of(reply)) == len(results) == 1
        and not is_substantive(reply)
        and not results[0].get("isError")
    )


def _is_receipt(unit: Unit) -> bool:
    return RECEIPT in unit[0] and json.loads(unit[0]).get("customType") == RECEIPT
