"""The `content` of a message, which in most dialects is a string or a list of typed blocks."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from ctxls.core import exact_json
from ctxls.core.errors import MalformedMessageError
from ctxls.core.parts import Call, Image, Opaque, Part, Result, Role, Segment, Text, Thinking
from ctxls.dialects.fields import (
    Block,
    as_object,
    readable_text,
    sorted_json,
    string_field,
    without,
)
from ctxls.dialects.foreign_fields import ForeignFields


class ContentCodec(ABC):
    """A part's `source` is its block, and its `cache` holds that block's cache fields."""

    foreign_fields: ClassVar[ForeignFields]
    cache_fields: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def read_known(self, kind: str, block: Block, role: Role, cache: Block | None) -> Part | None:
        """None for a block that is opaque."""

    @abstractmethod
    def write_changed(self, part: Text | Image | Call | Thinking, old: Block, role: Role) -> Block:
        """`old` is the block that the part came from, and is empty for a new part."""

    def link(self, block: Block) -> str:
        return ""

    def takes_cache(self, part: Part, role: Role) -> bool:
        return bool(self.cache_fields) and not isinstance(part, Thinking)

    def read(self, content: object, role: Role) -> tuple[Part, ...]:
        if isinstance(content, str):
            return (Text(content),) if content else ()
        if isinstance(content, list):
            return tuple([self.read_block(block, role) for block in content])
        if content is None:
            return ()
        raise MalformedMessageError("its content is neither a string nor a list")

    def read_block(self, value: object, role: Role) -> Part:
        block = as_object(value, "a block")
        self.foreign_fields.refuse(block)
        kind = string_field(block, "type")
        if not kind:
            raise MalformedMessageError("a block has no `type`")
        cache = self.cache_of(block)
        return self.read_known(kind, block, role, cache) or Opaque(
            kind,
            sorted_json(without(block, self.cache_fields)),
            readable_text(block),
            self.link(block),
            source=block,
            cache=cache,
        )

    def cache_of(self, block: Block) -> Block | None:
        for name in self.cache_fields:
            if block.get(name) is not None:
                return {name: block[name] for name in self.cache_fields if name in block}
        return None

    def with_cache(self, block: Block, cache: Block | None) -> Block:
        if self.cache_of(block) == cache:
            return block
        return without(block, self.cache_fields) | (cache or {})

    def write_block(self, part: Part, role: Role) -> Block:
        assert not isinstance(part, Result), "a result is not content"
        old: Block = part.source or {}
        if old and self.read_block(old, role) == part:
            block = old
        elif isinstance(part, Opaque):
            block = exact_json.loads(part.content)
        else:
            block = self.write_changed(part, old, role)
        is_own_marker = part.cache == self.cache_of(old)
        keeps_marker = (is_own_marker and block is old) or self.takes_cache(part, role)
        return self.with_cache(block, part.cache if keeps_marker else None)

    def write(self, parts: Sequence[Part], role: Role, *, prefer_string: bool) -> Any:
        blocks = [self.write_block(part, role) for part in parts]
        if prefer_string and not parts:
            return ""
        if prefer_string and len(parts) == 1 and isinstance(parts[0], Text):
            has_more_than_text = any(without(blocks[0], ("type", "text")).values())
            if not has_more_than_text:
                return parts[0].text
        return blocks

    def write_into(self, holder: Block, name: str, parts: Sequence[Part], role: Role) -> Block:
        """A copy of a message or a result with this content, in the form that it had."""
        old = holder.get(name)
        if not parts and not old:
            return dict(holder)
        return holder | {name: self.write(parts, role, prefer_string=not isinstance(old, list))}


def split_result(segment: Segment) -> tuple[Result, tuple[Part, ...]]:
    result = segment.parts[0]
    assert isinstance(result, Result), "a tool segment starts with its result"
    return result, segment.parts[1:]


def role_of(message: Block, roles: dict[str, Role]) -> Role:
    name = string_field(message, "role")
    if name not in roles:
        raise MalformedMessageError(f"its `role` is not one of {', '.join(roles)}")
    return roles[name]
