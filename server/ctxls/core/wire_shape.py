"""What belongs to a wire format itself, and so stays when a redacted string occurs in it."""

import re
from collections.abc import Collection
from dataclasses import dataclass

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
# Digits stand in a name only as in `base64`, `1h` and `web_search_20250305`.
_NAME = re.compile(r"(?:[A-Za-z$_./+-]|\d{1,2}(?!\d))+(?:(?<=_)20\d{6})?")
_NUMBER_OR_TIME = re.compile(r"[\d.:+eTZ-]+")
_LONGEST_ID = 23


@dataclass(frozen=True)
class WireShape:
    """Whatever this does not describe is redacted, so a gap in it cannot cause a leak."""

    words: frozenset[str] = frozenset()
    """The lower-case words of which its field names and kinds are made."""
    kind_fields: frozenset[str] = frozenset()
    """Their values say what a block or a setting is."""
    measure_fields: re.Pattern[str] | None = None
    """Their numbers are counts, limits and times, which a string cannot stand for."""
    id_fields: frozenset[str] = frozenset()
    """Their short values are the format's own labels."""
    data_fields: frozenset[str] = frozenset()
    """An object in one of these is a tool's or an agent's own, down to its keys."""
    block_fields: frozenset[str] = frozenset()
    """They hold blocks, or else a tool's own objects, which have neither a kind nor a text."""
    text_fields: frozenset[str] = frozenset()
    """They hold what a model reads, as a string or as a list of blocks."""

    def is_name(self, text: str) -> bool:
        words = _WORD.findall(text) if _NAME.fullmatch(text) else []
        return bool(words) and all(word.lower() in self.words for word in words)

    def is_data(self, field: str, members: Collection[str]) -> bool:
        if field in self.block_fields:
            return "text" not in members and self.kind_fields.isdisjoint(members)
        return field in self.data_fields

    def is_measure(self, field: str) -> bool:
        return bool(self.measure_fields and self.measure_fields.fullmatch(field))

    def owns(self, field: str, value: str) -> bool:
        """`value` is a string, or a number as it is written."""
        return (
            (field in self.kind_fields and self.is_name(value))
            or (field in self.id_fields and len(value) <= _LONGEST_ID)
            or (self.is_measure(field) and bool(_NUMBER_OR_TIME.fullmatch(value)))
        )


NO_SHAPE = WireShape()
"""Of a tool's own data, in which nothing is exempt."""
