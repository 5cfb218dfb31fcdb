"""The fields of a message that no part stands for, and that a provider may not know."""

from collections.abc import Iterator
from dataclasses import replace

from ctxls.core.parts import Opaque, Segment, Thinking
from ctxls.dialects.dialect import Dialect

# A text may be written as a string or as a block.
_OF_A_TEXT_BLOCK = frozenset(["type", "text"])


def without_extra_fields(segment: Segment) -> Segment:
    """Thinking and opaque parts are valid only whole."""
    parts = (
        p if isinstance(p, Thinking | Opaque) else replace(p, source=None) for p in segment.parts
    )
    return Segment(segment.role, tuple(parts), is_sent=segment.is_sent)


def extra_fields(segment: Segment, dialect: Dialect) -> set[str]:
    """Their names. A framework writes each request anew, and sends none."""
    if not dialect.provider.is_certain:
        return set()

    def names(whole: Segment) -> set[str]:
        return set(_names_in([dialect.encode([each]) for each in dialect.split(whole)]))

    return names(segment) - names(without_extra_fields(segment)) - _OF_A_TEXT_BLOCK


def _names_in(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    for each in value if isinstance(value, list) else ():
        yield from _names_in(each)
