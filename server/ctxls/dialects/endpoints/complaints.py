"""Reads a provider's refusal, and where in the request it points. The text is untrusted."""

import json
import re
from contextlib import suppress
from typing import NamedTuple

from ctxls.dialects.endpoints.error_texts import read_error
from ctxls.dialects.endpoints.overflows import Overflow, overflow_in

_TOO_LARGE = 413
_CONTENT_STATUSES = (400, _TOO_LARGE, 422)
_ABOUT_THE_SERVICE = re.compile(
    r"credit|billing|quota|api.?key|rate.?limit|usage.limit|throttl|too many requests|overloaded"
    r"|per (?:minute|day)|service unavailable|authentication|permission_error",
    re.IGNORECASE,
)
_ABOUT_A_SETTING = re.compile(
    r"anthropic-beta|model.not.found|(?:invalid|unknown) model|model\b.{0,60}\bnot (?:exist|found)"
    r"|(?:^|\b4\d\d:? |(?:parameter|value):? )\W?"
    r"(?:model|max_(?:\w+_)?tokens|temperature|top_[pk]|thinking|tools|tool_choice|metadata|system)"
    r"[.:\[']",
    re.IGNORECASE,
)
# Without a status, as inside a stream, most errors are the server's or the network's own.
_ABOUT_THE_REQUEST = re.compile(
    r"invalid.?(?:request|prompt|argument|param)|bad.?request|validation", re.IGNORECASE
)
_STEP = r"(?:\.\[?|\[)(\d{1,9})\]?"
_PATH = re.compile(
    rf"\b(?:messages|input|contents){_STEP}(?:\.(?:assistant|user|tool)(?=\.))?"
    rf"(?:\.(?:content|output|parts){_STEP}(?:(?:\.tool_result)?\.content{_STEP})?"
    rf"|\.tool_calls{_STEP})?"
    r"|\bmessage at (?:index|position) (\d{1,9})"
)
_BODY_OFFSET = re.compile(r"request body.*\(char (\d{1,10})\)", re.IGNORECASE)


class Complaint(NamedTuple):
    message: str
    position: int | None = None
    """Of a message in the request as it was sent."""
    block: int | None = None
    inner_block: int | None = None
    """Inside a tool's result."""
    call: int | None = None
    """Among the message's calls, where they are not blocks."""
    parameter: str = ""
    """The field that it is about, if it gives that apart from its message."""
    is_overflow: bool = False
    tokens: int | None = None
    most_tokens: int | None = None


def complaint_in(text: str, status: int | None = None) -> Complaint | None:
    """Reads an error's body, a stream's error event, or what an agent stored of either.

    None if it is not about what the history holds.
    """
    error = read_error(text)
    status = status if status and status >= 400 else error.status
    message = error.message or f"The status was {status}, with no message."
    whole, path = f"{message} {error.details}", _PATH.search(f"{error.parameter} {message}")
    if not path and (status == 429 or _ABOUT_THE_SERVICE.search(whole)):
        return None
    overflow = overflow_in(whole) or (Overflow() if status == _TOO_LARGE else None)
    # A place means that one string is too long. Some servers report an overflow with status 500.
    if overflow and not path:
        return Complaint(message, is_overflow=True, **overflow._asdict())
    if status not in _CONTENT_STATUSES and (
        status or not (path or _ABOUT_THE_REQUEST.search(whole))
    ):
        return None
    if not path:
        is_about_another = not re.match(r"\Z|messages|input|contents", error.parameter)
        return None if is_about_another or _ABOUT_A_SETTING.search(message) else Complaint(message)
    position, block, inner, call, index = (int(each) if each else None for each in path.groups())
    position = index if position is None else position
    return Complaint(message, position, block, inner, call, error.parameter)


def read_complaint(status: int, reply: bytes, request: bytes, member: str) -> Complaint | None:
    """Also follows an offset into the `request`, whose history is in `member`."""
    complaint = complaint_in(reply.decode(errors="replace"), status)
    if complaint and (found := _BODY_OFFSET.search(complaint.message)):
        text = request.decode(errors="replace")
        return complaint._replace(position=_element_at(text, member, int(found[1])))
    return complaint


_BETWEEN_VALUES = re.compile(r"[\s,:]*")


def _element_at(text: str, member: str, offset: int) -> int | None:
    """Which element of the array `member` holds this offset of a JSON object's text."""

    def read(position: int) -> tuple[object, int]:
        return json.JSONDecoder().raw_decode(text, skip(position))

    def skip(position: int) -> int:
        return next(_BETWEEN_VALUES.finditer(text, position)).end()

    with suppress(ValueError, RecursionError):
        name, position = read(text.index("{") + 1)
        while name != member:
            name, position = read(read(position)[1])
        index, position = -1, skip(position) + len("[")
        while position <= offset:
            index, position = index + 1, read(position)[1]
        return index if index >= 0 else None
    return None
