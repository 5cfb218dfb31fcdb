"""All that a unit sends: its slots, and the read-only blocks that only its descriptors name."""

from collections.abc import Iterator, Sequence

from ctxls.core.facts import Facts
from ctxls.core.outline import Part, PartEditing, PartKind
from ctxls.core.tokens import USUAL_IMAGE_SIZE
from ctxls.formats.json_text.decoder import canonical
from ctxls.formats.structured.blocks import UnitBlock
from ctxls.formats.structured.document import StructuredDocument
from ctxls.formats.structured.units import objects_at, string_at


def parts(document: StructuredDocument, index: int, facts: Facts) -> Sequence[Part]:
    unit = document.blocks[index]
    if not isinstance(unit, UnitBlock) or not unit.decodes:
        return ()
    return sorted([*unit.entry.parts, *_read_only_parts(unit, facts)], key=lambda part: part.span)


def _read_only_parts(unit: UnitBlock, facts: Facts) -> Iterator[Part]:
    source = unit.source()
    for number, message in objects_at(unit.value(), "messages"):
        role, has_thinking = string_at(message, "role"), False
        images = iter(facts.message_images.get(string_at(message, "id"), ()))
        for position, block in objects_at(message.get("readOnly"), "blocks"):
            path = ("messages", number, "readOnly", "blocks", position)
            if block.get("type") == "toolCall" and "arguments" in block:
                tool, span = string_at(block, "name"), source.span((*path, "arguments"))
                size = len(tool) + len(canonical(block["arguments"]))
                kind = PartKind.ARGUMENTS
                yield Part("arguments", role, span, size, kind, tool, PartEditing.READ_ONLY)
            elif block.get("type") == "image":
                span, kind = source.span((*path, "type")), PartKind.IMAGE
                size = next((image.size for image in images), USUAL_IMAGE_SIZE)
                yield Part("image", role, span, size, kind, None, PartEditing.READ_ONLY)
            has_thinking = has_thinking or block.get("type") == "thinking"
        if has_thinking and "id" in message:
            # The message's ID stands for its thinking.
            span = source.span(("messages", number, "id"))
            size = facts.thinking_sizes.get(string_at(message, "id"), 0)
            yield Part("thinking", role, span, size, PartKind.THINKING, None, PartEditing.READ_ONLY)
