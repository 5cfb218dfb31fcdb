"""The standard decoder, made as strict as the host's. Every number becomes a double."""

import json
import re
from typing import Any, NamedTuple, NoReturn

from ctxls.core.limits import MAX_JSON_DEPTH

WHITESPACE = " \t\n\r"
GAP = r"[ \t\n\r]*+"
STRING = r'"(?:[^"\\\x00-\x1f]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+"'

_GAP = re.compile(GAP)
_ALL_BUT_BRACKETS = re.compile(r'(?:[^"\[\]{}]++|"(?:[^"\\\n]++|\\.)*+"?)++')


class Decoded(NamedTuple):
    value: Any
    end: int
    repeats_a_key: bool


class _RepeatedKeyError(Exception):
    pass


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(name)


def _object_with_unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise _RepeatedKeyError
    return members


_DECODER = json.JSONDecoder(parse_int=float, parse_constant=_refuse_constant)
_KEY_CHECKING_DECODER = json.JSONDecoder(
    parse_int=float, parse_constant=_refuse_constant, object_pairs_hook=_object_with_unique_keys
)
_CANONICAL_ENCODER = json.JSONEncoder(sort_keys=True, ensure_ascii=False, check_circular=False)


def skip_gap(text: str, position: int) -> int:
    found = _GAP.match(text, position)
    return found.end() if found else position


def value_at(text: str, start: int) -> tuple[Any, int]:
    """The value that starts here, and its end, in a text that is known to be valid."""
    return _DECODER.raw_decode(text, start)


def decode_at(text: str, start: int, depth: int = 0) -> Decoded | None:
    """None if the value is malformed or, lying `depth` containers deep, nests past the limit."""
    try:
        try:
            decoded = Decoded(*_KEY_CHECKING_DECODER.raw_decode(text, start), False)
        except _RepeatedKeyError:
            decoded = Decoded(*value_at(text, start), True)
    except (ValueError, RecursionError):
        return None
    return None if _nests_past(decoded.value, MAX_JSON_DEPTH - depth) else decoded


def decode_rest(text: str, start: int, depth: int = 0) -> Decoded | None:
    """As `decode_at`, for a value with nothing but whitespace around it."""
    decoded = decode_at(text, skip_gap(text, start), depth)
    return decoded if decoded and skip_gap(text, decoded.end) == len(text) else None


def is_unfinished(text: str) -> bool:
    """Whether the only fault of `text` is that it stops, outside a string, too early."""
    try:
        _DECODER.decode(text)
    except json.JSONDecodeError as error:
        return error.pos == len(text)
    except (ValueError, RecursionError):
        pass
    return False


def open_brackets(text: str) -> int:
    """How many more brackets `text` opens than it closes."""
    brackets = _ALL_BUT_BRACKETS.sub("", text)
    return 2 * (brackets.count("{") + brackets.count("[")) - len(brackets)


def canonical(value: object) -> str:
    """Equal exactly when the host holds two decoded values equal, which `==` does not tell."""
    return _CANONICAL_ENCODER.encode(value)


def _nests_past(value: Any, limit: int) -> bool:
    level = [value] if type(value) in (dict, list) else []
    for _ in range(limit):
        if not level:
            break
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
    return bool(level)
