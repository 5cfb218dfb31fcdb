"""Writes values as `JSON.stringify` does, in the host's layout or in that of an existing text."""

import math
import re
from collections.abc import Mapping
from decimal import Decimal
from json.encoder import encode_basestring
from typing import Any, NamedTuple

from ctxls.core.encoding import LONE_SURROGATE, first_undecodable

_FIRST_MEMBER = re.compile(r'[{\[](?:[ \t]*+(\r\n?|\n))*+([ \t]*+)(?:"[^"]*+"[ \t]*+:( ?))?')
_ARRAY_INDEX = re.compile("0|[1-9][0-9]{0,9}")
_LAST_ARRAY_INDEX = 2**32 - 2
_PLAIN_EXPONENTS = range(-6, 21)


class Layout(NamedTuple):
    line_end: str
    """Empty for a text on one line."""
    indent: str
    space: str
    """What follows a colon."""

    @staticmethod
    def of(text: str, start: int) -> "Layout":
        """The layout of the container that opens at `start`."""
        found = _FIRST_MEMBER.match(text, start)
        if not found:
            return HOST_LAYOUT
        if not found[1]:
            return Layout("", "", found[3] or "")
        return Layout(found[1], found[2].removeprefix(margin_at(text, start)), found[3] or "")

    def new_line(self, margin: str) -> str:
        return self.line_end + margin if self.line_end else ""

    def separator(self, margin: str) -> str:
        return "," + (self.new_line(margin) or self.space)

    def enclose(self, brackets: str, items: list[str], margin: str) -> str:
        if not items:
            return brackets
        inner = margin + self.indent
        body = self.separator(inner).join(items)
        return f"{brackets[0]}{self.new_line(inner)}{body}{self.new_line(margin)}{brackets[1]}"

    def member(self, key: str, value: Any, margin: str) -> str:
        return f"{quote(key)}:{self.space}{self.write(value, margin)}"

    def write(self, value: Any, margin: str = "") -> str:
        """`margin` is the indentation of the line on which the value starts."""
        if isinstance(value, str):
            return quote(value)
        inner = margin + self.indent
        if isinstance(value, Mapping):
            members = [self.member(key, value[key], inner) for key in _ordered_keys(value)]
            return self.enclose("{}", members, margin)
        if isinstance(value, list | tuple):
            return self.enclose("[]", [self.write(item, inner) for item in value], margin)
        if isinstance(value, bool):
            return "true" if value else "false"
        return "null" if value is None else _number(value)


HOST_LAYOUT = Layout("\n", "  ", " ")
ONE_LINE = Layout("", "", " ")


def margin_at(text: str, offset: int) -> str:
    """The indentation of the line that holds `offset`."""
    line = text[max(text.rfind("\n", 0, offset), text.rfind("\r", 0, offset)) + 1 : offset]
    return line[: len(line) - len(line.lstrip(" \t"))]


def quote(text: str) -> str:
    if first_undecodable(text) is None:
        return encode_basestring(text)
    paired = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
    return LONE_SURROGATE.sub(lambda found: f"\\u{ord(found[0]):04x}", encode_basestring(paired))


def _ordered_keys(members: Mapping[str, Any]) -> list[str]:
    """JavaScript lists the keys that could index an array first, ascending."""
    indexes = {
        key
        for key in members
        if key.isdigit() and _ARRAY_INDEX.fullmatch(key) and int(key) <= _LAST_ARRAY_INDEX
    }
    if not indexes:
        return list(members)
    return sorted(indexes, key=int) + [key for key in members if key not in indexes]


def _number(number: float) -> str:
    double = float(Decimal(number)) if isinstance(number, int) else number
    if not math.isfinite(double):
        return "null"
    if double == 0:
        return "0"
    shortest = Decimal(repr(double)).normalize()
    return format(shortest, "f" if shortest.adjusted() in _PLAIN_EXPONENTS else "e")
