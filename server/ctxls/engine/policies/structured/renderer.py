"""Writes units as a publication. Within a generation, only the new ones are written."""

import json
import uuid
from collections.abc import Sequence
from itertools import count

from ctxls.dialects import pi_messages
from ctxls.dialects.pi_messages import Message
from ctxls.engine.audit_log import to_json
from ctxls.engine.policies.structured.units import Unit
from ctxls.formats.json_text.decoder import decode_at
from ctxls.formats.json_text.writer import HOST_LAYOUT
from ctxls.formats.structured import render
from ctxls.formats.structured.blocks import UNIT_DEPTH
from ctxls.formats.structured.document import StructuredDocument
from ctxls.formats.structured.units import messages_of
from ctxls.hosts.thinking import thinking_size

# Below a unit lie `messages`, a message, `readOnly`, `blocks` and a block.
_ARGUMENTS_DEPTH = UNIT_DEPTH + 6


def new_generation(units: Sequence[Unit]) -> str:
    return render.publish([_shown_unit(unit) for unit in units], str(uuid.uuid4()), 1)


def next_revision(published: StructuredDocument, units: Sequence[Unit]) -> str:
    """`units` starts with those of `published`."""
    frame, old = published.frame, published.units
    revision = (frame.revision or 0) + 1
    if not old:
        return render.publish([_shown_unit(unit) for unit in units], frame.generation, revision)
    head = "".join(render.publish([], frame.generation, revision).rpartition("[")[:2])
    numbers = count(sum(len(unit.message_ids) for unit in old))
    margin = HOST_LAYOUT.indent * UNIT_DEPTH
    added = (
        HOST_LAYOUT.separator(margin)
        + HOST_LAYOUT.write(render.source_unit(position, _shown_unit(unit), numbers), margin)
        for position, unit in enumerate(units[len(old) :], len(old))
    )
    return "".join([head, *(unit.text for unit in old), *added, published.tail.text])


def message_size(message: Message) -> int:
    written = messages_of(render.source_unit(0, [_shown(message)], count()))[0]
    return written.size + thinking_size(message)


def _shown_unit(unit: Unit) -> list[Message]:
    return [_shown(json.loads(text)) for text in unit]


def _shown(message: Message) -> Message:
    """The message in a form that the format allows, so that no message can disable editing."""
    needs_blocks = message["role"] == "assistant" or pi_messages.answer_in(message)
    if needs_blocks or isinstance(message.get("content"), list):
        return {**message, "content": list(map(_shown_block, pi_messages.blocks_of(message)))}
    return message


def _shown_block(block: Message) -> Message:
    if not pi_messages.is_call(block):
        return block
    arguments = block.get("arguments", {})
    fits = decode_at(to_json(arguments), 0, _ARGUMENTS_DEPTH) is not None
    return {**block, "arguments": arguments if fits else {"omitted": "nested too deeply to show"}}
