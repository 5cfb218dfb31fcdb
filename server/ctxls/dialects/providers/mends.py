"""Puts a call right, and keeps as much of it as can be kept."""

import hashlib
import json
import re
from dataclasses import replace

from ctxls.core.call_ids import number_in
from ctxls.core.parts import Call

_LONGEST_PORTABLE_NAME = 64
_NOT_IN_A_NAME = re.compile(r"[^a-zA-Z0-9_-]+")
# Mistral takes exactly nine letters and digits, and no other provider objects to that.
_PORTABLE_ID_LENGTH = 9
_USUAL_ID = re.compile(r"[a-zA-Z0-9_-]{1,40}")
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+(")?|[\[\]{}]', re.DOTALL)


def with_portable_name(call: Call) -> Call:
    return replace(call, name=_NOT_IN_A_NAME.sub("_", call.name)[:_LONGEST_PORTABLE_NAME] or "tool")


def with_portable_id(call: Call, place: str) -> Call:
    """`place` tells apart two calls that have one ID."""
    digest = hashlib.sha256(f"{place} {call.id}".encode(errors="surrogatepass")).hexdigest()
    return replace(call, id=digest[:_PORTABLE_ID_LENGTH])


def is_portable_id(call_id: str) -> bool:
    return bool(re.fullmatch(f"[0-9a-f]{{{_PORTABLE_ID_LENGTH}}}", call_id))


def is_unusual_id(call_id: str) -> bool:
    return not _USUAL_ID.fullmatch(call_id) and number_in(call_id) is None


def is_unusual(call: Call) -> bool:
    """Whether some provider is known to refuse a call like this."""
    return is_unusual_id(call.id) or with_valid_arguments(with_portable_name(call)) != call


def with_valid_arguments(call: Call) -> Call:
    """Closes what was cut short. Anything else that is no JSON object is kept inside one."""
    if not call.takes_json or _is_object(call.arguments):
        return call
    closed = _closed(call.arguments.strip() or "{")
    if _is_object(closed):
        return replace(call, arguments=closed)
    return replace(call, arguments=json.dumps({"arguments": call.arguments}, ensure_ascii=False))


def _closed(text: str) -> str:
    endings: list[str] = []
    for token in _STRING_OR_BRACKET.finditer(text):
        if token[0] in ("[", "{"):
            endings.append("]" if token[0] == "[" else "}")
        elif token[0] in ("]", "}"):
            del endings[-1:]
        elif not token[1]:
            text = text[: token.end()] + '"'
    return text.removesuffix(",") + "null" * text.endswith(":") + "".join(reversed(endings))


def _is_object(text: str) -> bool:
    try:
        # `int` refuses `NaN` and `Infinity`, which are not JSON.
        return isinstance(json.loads(text, parse_constant=int), dict)
    except (ValueError, RecursionError):
        return False
