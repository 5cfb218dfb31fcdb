"""Tells an exchange that only edits the context from one that gets on with the task."""

import json

from ctxls.dialects import pi_messages
from ctxls.dialects.pi_messages import Message
from ctxls.engine import prompts
from ctxls.engine.policies.structured.units import RECEIPT, Unit, own_unit


def is_substantive(message: Message) -> bool:
    """Whether it lifts the lock on consecutive proposals."""
    if answer := pi_messages.answer_in(message):
        return answer.tool != prompts.TOOL_NAME
    if message["role"] != "assistant":
        return pi_messages.is_from_person(message)
    has_text = any(text.strip() for text in pi_messages.texts_of(message))
    names = {call["name"] for call in pi_messages.calls_of(message)}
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
        len(pi_messages.calls_of(reply)) == len(results) == 1
        and not is_substantive(reply)
        and not any(answer.is_error for answer in map(pi_messages.answer_in, results) if answer)
    )


def _is_receipt(unit: Unit) -> bool:
    return RECEIPT in unit[0] and pi_messages.custom_kind(json.loads(unit[0])) == RECEIPT
