"""The items of a prompt's or a tool result's content, and the parts that cannot be edited."""

import json
from dataclasses import dataclass
from typing import Any

from ctxls.core.errors import MalformedMessageError
from ctxls.core.parts import Image, Opaque, Part, Text
from ctxls.dialects.fields import (
    Block,
    as_object,
    readable_text,
    sorted_json,
    string_field,
    without,
)

NO_TIME = "1970-01-01T00:00:00Z"
"""The timestamp of all that is new, which would otherwise differ between two requests."""

_UNSEEN_FIELDS = ("timestamp", "record_id", "metadata")
_TEXT_KINDS = ("text-content", "structured-content")
_FROM_URL_SAFE, _TO_URL_SAFE = str.maketrans("-_", "+/"), str.maketrans("+/", "-_")


@dataclass(frozen=True, slots=True)
class Origin:
    """The `source` of every part in this dialect."""

    block: Block
    """The framework's part, such as a `UserPromptPart`."""

    item: Any = None
    """The item of that part's content, or None if ours stands for all of it."""


def kind_of(block: Block) -> str:
    if kind := string_field(block, "part_kind"):
        return kind
    raise MalformedMessageError("a part has no `part_kind`")


def block_of(part: Part, *kinds: str) -> Block:
    """The framework's part that this came from if it is of such a kind, or else an empty one."""
    block: Block = part.source.block if part.source else {}
    return block if block.get("part_kind") in kinds else {}


def as_text(value: object) -> str:
    """As the framework shows a value to a model."""
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def read_item(item: object, block: Block) -> Part:
    origin = Origin(block, item)
    if isinstance(item, str):
        return Text(item, source=origin)
    item = as_object(item, "an item of content")
    kind = string_field(item, "kind")
    if kind in _TEXT_KINDS:
        return Text(string_field(item, "content"), source=origin)
    media_type = string_field(item, "media_type")
    if kind == "binary" and media_type.startswith("image/"):
        data = string_field(item, "data").translate(_FROM_URL_SAFE)
        return Image(media_type, data, source=origin)
    return Opaque(kind or "content", sorted_json(item), string_field(item, "url"), source=origin)


def write_item(part: Part) -> Any:
    old = part.source.item if part.source else None
    if old is not None and read_item(old, {}) == part:
        return old
    if isinstance(part, Text):
        return part.text
    if isinstance(part, Image):
        image = old if isinstance(old, dict) else {"kind": "binary"}
        return image | {"media_type": part.media_type, "data": part.data.translate(_TO_URL_SAFE)}
    assert isinstance(part, Opaque), "calls, results and thinking are not content"
    return json.loads(part.content)


def read_opaque(block: Block, link: str = "") -> Opaque:
    content = sorted_json(without(block, _UNSEEN_FIELDS))
    return Opaque(kind_of(block), content, readable_text(block), link, source=Origin(block))


def write_opaque(part: Opaque) -> Block:
    return block_of(part, part.kind) | dict(json.loads(part.content))


def is_whole_block(part: Part) -> bool:
    return isinstance(part, Opaque) and "part_kind" in json.loads(part.content)
