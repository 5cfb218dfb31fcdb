"""Reads a provider's refusal, and where in the request it points. The text is untrusted."""

import json
import re
from contextlib import suppress
from typing import NamedTuple

_CONTENT_STATUSES = (400, 413, 422)
_LONGEST_MESSAGE = 2000
_NOT_ABOUT_CONTENT = re.compile(
    r"credit|billing|quota|api.?key|rate.limit|usage.limit|anthropic-beta"
    r"|^(?:model|max_tokens|temperature|top_[pk]|thinking|tools|tool_choice|metadata)[.:\[]",
    re.IGNORECASE,
)
_STEP = r"(?:\.\[?|\[)(\d{1,9})\]?"
_PATH = re.compile(
    rf"\b(?:messages|input){_STEP}"
    rf"(?:\.(?:content|output){_STEP}(?:(?:\.tool_result)?\.content{_STEP})?)?"
)
_OFFSET = re.compile(r"\(char (\d{1,10})\)")
_NUMBER = r"(\d[\d,]{0,14})"
_TOO_LONG = tuple(
    re.compile(pattern.format(tokens=f"(?P<tokens>{_NUMBER})", most=f"(?P<most>{_NUMBER})"))
    for pattern in (
        r"too long: {tokens} tokens > {most}",
        r"exceed context limit: {tokens} \+ \d+ > {most}",
        r"maximum context length is {most} tokens\..{{0,40}}?(?:resulted in|requested) {tokens}",
        r"limit of {most} tokens\..{{0,40}}?resulted in {tokens}",
    )
)


class Complaint(NamedTuple):
    message: str
    position: int | None = None
    """Of a message in the request as it was sent."""
    block: int | None = None
    inner_block: int | None = None
    """Inside a tool's result."""
    tokens: int | None = None
    most_tokens: int | None = None


def read_complaint(status: int, reply: bytes, request: bytes, member: str) -> Complaint | None:
    """None if the refusal is not about what the history, in `member`, holds."""
    message, parameter = _error_in(reply)
    is_about_another = bool(parameter) and not parameter.startswith(member)
    if status not in _CONTENT_STATUSES or is_about_another or _NOT_ABOUT_CONTENT.search(message):
        return None
    complaint = Complaint(message or f"The status was {status}, with no message.")
    if found := next(filter(None, (each.search(message) for each in _TOO_LONG)), None):
        tokens, most = (int(found[name].replace(",", "")) for name in ("tokens", "most"))
        return complaint._replace(tokens=tokens, most_tokens=most or None)
    if found := _PATH.search(f"{parameter} {message}"):
        index, block, inner = (None if each is None else int(each) for each in found.groups())
        return complaint._replace(position=index, block=block, inner_block=inner)
    if found := _OFFSET.search(message):
        text = request.decode(errors="replace")
        return complaint._replace(position=_element_at(text, member, int(found[1])))
    return complaint


def _error_in(reply: bytes) -> tuple[str, str]:
    message, parameter = reply.decode(errors="replace").strip(), ""
    with suppress(ValueError, RecursionError):
        match json.loads(reply):
            case {"error": {"message": str(message)} as error}:
                parameter = str(error.get("param") or "")
            case {"error": str(message)} | {"message": str(message)} | {"detail": str(message)}:
                pass
    return message[:_LONGEST_MESSAGE], parameter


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
