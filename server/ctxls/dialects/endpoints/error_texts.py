"""Finds the cause in an error, inside whatever routers and agents have wrapped it in."""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

_LONGEST_MESSAGE = 2000
_MOST_WRAPPERS = 6
_STATUS = re.compile(
    r"\A(?:[\w .-]{0,40}?(?:error|status|http)(?: code)?\W{1,3})?([45]\d\d)\b(?![.,]\d| tokens)",
    re.IGNORECASE,
)
_JSON_START = re.compile(r'\{\s*"')


class ProviderError(NamedTuple):
    message: str
    parameter: str = ""
    """The member of the request that it is about."""
    details: str = ""
    """Its other fields, such as its type and code, as JSON."""
    status: int | None = None
    """The HTTP status, if the text itself gives one."""


def read_error(text: str) -> ProviderError:
    error = ProviderError(text.strip())
    if found := _STATUS.match(error.message):
        error = error._replace(status=int(found[1]))
    for _ in range(_MOST_WRAPPERS):
        if (cause := _cause_of(error)) is None:
            break
        error = cause
    return error._replace(message=error.message[:_LONGEST_MESSAGE])


def _cause_of(error: ProviderError) -> ProviderError | None:
    """None if its message wraps no other error."""
    fields: Any
    match _json_in(error.message):
        case {"error": {"metadata": {"raw": str(message)}} as fields} if message.strip():
            pass  # OpenRouter's own message is only "Provider returned error".
        case {"error": {"message": str(message)} as fields}:
            pass
        case {"response": {"error": {"message": str(message)} as fields}}:
            pass
        case ({"error": str(message)} | {"message": str(message)}) as fields:
            pass
        case {"detail": str(message)} as fields:
            pass
        case _:
            return None
    others = {name: value for name, value in fields.items() if isinstance(value, str | int)}
    others = {name: value for name, value in others.items() if value != message}
    code = fields.get("code")
    return ProviderError(
        message.strip(),
        str(fields.get("param") or error.parameter),
        error.details + json.dumps(others)[:_LONGEST_MESSAGE],
        error.status or (code if isinstance(code, int) and 400 <= code < 600 else None),
    )


def _json_in(text: str) -> object:
    if start := _JSON_START.search(text):
        with suppress(ValueError, RecursionError):
            return json.JSONDecoder().raw_decode(text, start.start())[0]
    return None
