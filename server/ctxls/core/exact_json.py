"""Reads and writes JSON so that each number keeps its spelling.

A float would turn `1.10` into `1.1`, round a long fraction, and write `1e400` as `Infinity`.
"""

import json
import re
import secrets
from collections.abc import Callable
from typing import Any, Self

_TAG = secrets.token_hex(16)
_TAGGED_NUMBER = re.compile(f'"{_TAG}([^"]*)"')
# Python refuses to read an integer of much more than this.
_MOST_DIGITS = 4000


class SpelledNumber(float):
    """A number that Python would write differently."""

    spelling: str

    def __new__(cls, spelling: str) -> Self:
        number = super().__new__(cls, spelling)
        number.spelling = spelling
        return number

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (self.spelling,)

    def __str__(self) -> str:
        return self.spelling


def _read_float(text: str) -> float:
    return number if repr(number := float(text)) == text else SpelledNumber(text)


def _read_integer(text: str) -> float:
    return SpelledNumber(text) if text == "-0" or len(text) > _MOST_DIGITS else int(text)


_DECODER = json.JSONDecoder(parse_float=_read_float, parse_int=_read_integer)


def loads(text: str | bytes) -> Any:
    if isinstance(text, bytes):
        text = text.decode(json.detect_encoding(text), "surrogatepass")
    return _DECODER.decode(text)


def writer(**options: Any) -> Callable[[object], str]:
    """`options` are those of `json.dumps`."""
    encode = json.JSONEncoder(**options).encode
    return lambda value: _TAGGED_NUMBER.sub(r"\1", encode(_with_tagged_numbers(value)))


def _with_tagged_numbers(value: object) -> object:
    """The encoder cannot be told how to write a float, so such a number passes as a string."""
    if isinstance(value, dict):
        return {name: _with_tagged_numbers(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(_with_tagged_numbers, value))
    return _TAG + value.spelling if isinstance(value, SpelledNumber) else value


ascii_text = writer(separators=(",", ":"))
"""Half a surrogate pair is written as it was read."""
compact_text = writer(ensure_ascii=False, separators=(",", ":"))
