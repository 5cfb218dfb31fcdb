"""The native messages behind a publication, grouped as its units are."""

import json
from collections.abc import Iterable
from itertools import islice

from ctxls.core.facts import Facts
from ctxls.dialects import pi_messages
from ctxls.dialects.pi_messages import Message
from ctxls.engine import exchanges
from ctxls.engine.audit_log import to_json
from ctxls.formats.structured.blocks import UnitBlock
from ctxls.formats.structured.document import StructuredDocument
from ctxls.formats.structured.reader import unseen_units

Unit = tuple[str, ...]
"""One message, or a reply with the results of its calls. An interrupted reply may lack some."""

NOTE, RECEIPT = "ctxls-note", "ctxls-receipt"
"""The kinds of custom message that the engine adds."""


def grouped(texts: Iterable[str], published: StructuredDocument) -> list[Unit]:
    rest = iter(texts)
    return [tuple(islice(rest, len(unit.message_ids))) for unit in published.units]


def extended(units: Iterable[Unit], new: Iterable[str]) -> list[Unit]:
    """A result joins the unit of its call, wherever that is."""
    result = list(units)
    for text in new:
        message = json.loads(text)
        if not pi_messages.is_for_model(message):
            continue
        earlier = ((at, each) for at in reversed(range(len(result))) for each in result[at][::-1])
        placed, caller = exchanges.place(text, message, earlier)
        if caller is None:
            result.append((placed,))
        else:
            result[caller] += (placed,)
    return result


def edited(
    units: list[Unit], published: StructuredDocument, candidate: StructuredDocument, facts: Facts
) -> list[Unit]:
    """What a valid candidate makes of them. Only texts change: all that is hidden is kept."""
    result = []
    for block in (*candidate.units, *unseen_units(candidate, facts)):
        if block.is_note:
            result.append(own_unit(NOTE, block.slots()[0].text))
            continue
        position = published.positions[block.id]
        is_same = block.fingerprint == published.units[position].fingerprint
        result.append(units[position] if is_same else _reworded(units[position], block))
    return result


def own_unit(kind: str, text: str) -> Unit:
    return (to_json(pi_messages.custom_message(kind, text)),)


def for_model(message: Message) -> Message:
    if pi_messages.custom_kind(message) in (NOTE, RECEIPT):
        return {"role": "user", "content": pi_messages.blocks_of(message)}
    return message


def _reworded(unit: Unit, block: UnitBlock) -> Unit:
    natives = [json.loads(text) for text in unit]
    for native, written in zip(natives, block.messages(), strict=True):
        for name, text, _ in written.slots:
            if not name.isdigit():
                native[name] = text
            elif isinstance(native["content"], str):
                native["content"] = text
            else:
                native["content"][int(name)]["text"] = text
    return tuple(map(to_json, natives))
