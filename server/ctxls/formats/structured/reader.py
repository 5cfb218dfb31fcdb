"""The conversation that the host would make of a document."""

import json
from collections.abc import Sequence
from operator import add

from ctxls.core.facts import Facts
from ctxls.core.format import PlainMessage
from ctxls.core.tokens import USUAL_IMAGE_SIZE
from ctxls.dialects.pi_messages import describe_call
from ctxls.formats.json_text.writer import HOST_LAYOUT
from ctxls.formats.structured.baseline import of_generation, omitted, seen_by
from ctxls.formats.structured.blocks import UnitBlock
from ctxls.formats.structured.document import StructuredDocument
from ctxls.formats.structured.units import Message

_NOT_IN_FILE = "(sent, but not in the file)"


def read(document: StructuredDocument, facts: Facts) -> list[PlainMessage]:
    units = [*document.units, *unseen_units(document, facts)]
    written = [message for unit in units for message in unit.messages()]
    natives: dict[str, PlainMessage] = {}
    if facts.load_messages and of_generation(facts.accepted, document):
        natives = {f"m{number}": each for number, each in enumerate(facts.load_messages())}
    return [_in_full(message, natives.get(message.id)) for message in written]


def origins(document: StructuredDocument, facts: Facts) -> list[Sequence[int]]:
    # The first block is the document's head.
    return [[index] for index, unit in enumerate(document.units, 1) for _ in unit.message_ids]


def _in_full(message: Message, native: PlainMessage | None) -> PlainMessage:
    """The file gives only the place of thinking and images. The host's own message has the rest."""
    if native:
        return native._replace(texts=message.plain().texts)
    kinds = [block.get("type") for block in message.blocks]
    # Our reader makes a float of every number, and the host's layout undoes that.
    calls = (json.loads(HOST_LAYOUT.write(call)) for call in message.calls)
    return message.plain()._replace(
        calls=tuple(map(describe_call, calls)),
        thinking=(_NOT_IN_FILE,) * kinds.count("thinking"),
        attachments=(f"image {_NOT_IN_FILE}",) * kinds.count("image"),
    )


def sizes(document: StructuredDocument, facts: Facts) -> Sequence[int]:
    written: list[int] = document.columns["size"]
    published = of_generation(facts.accepted, document)
    unwritten = dict(facts.thinking_sizes)
    for message_id, images in facts.message_images.items():
        excess = sum(image.size - USUAL_IMAGE_SIZE for image in images)
        unwritten[message_id] = unwritten.get(message_id, 0) + excess
    if not (unwritten and published and document.is_readable):
        return written
    more = (
        sum(unwritten.get(message_id, 0) for message_id in message_ids)
        for message_ids in document.unit_columns["message_ids"]
    )
    # The head and the tail stand around the units.
    return list(map(add, written, [0, *more, 0]))


def unseen_units(document: StructuredDocument, facts: Facts) -> list[UnitBlock]:
    """The units that the host puts back after the listed ones, since the writer never saw them."""
    published = of_generation(facts.accepted, document)
    if not published:
        return []
    seen = seen_by(document, published, facts).likely
    return [published.units[position] for position in omitted(document, published, seen)]
