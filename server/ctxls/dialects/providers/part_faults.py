"""Finds what a provider would refuse in one part, wherever it stands."""

import json
from collections.abc import Iterator

from ctxls.core.encoding import LONE_SURROGATE, first_undecodable
from ctxls.core.parts import Call, Opaque, Part, Text, Thinking
from ctxls.dialects.providers.kinds import FaultKind
from ctxls.dialects.providers.provider import Limits, Provider


def part_faults(part: Part, provider: Provider) -> list[FaultKind]:
    return [kind for kind in _faults(part, provider.limits) if kind in provider.faults]


def _faults(part: Part, limits: Limits) -> Iterator[FaultKind]:
    if broken_characters(part):
        yield FaultKind.BROKEN_CHARACTER
    match part:
        case Text() if not part.text or part.text.isspace():
            yield FaultKind.BLANK_TEXT
        case Thinking() if not part.signature and part.source is not None:
            yield FaultKind.UNSIGNED_THINKING
        case Call() if len(part.name) > limits.tool_name or len(part.id) > limits.call_id:
            yield FaultKind.OVERLONG_NAME


def broken_characters(part: Part) -> set[str]:
    """The halves of surrogate pairs that it holds."""
    match part:
        case Text() | Thinking():
            text = part.text
        case Opaque():
            text = part.content
        case Call():
            text = _with_escapes_read(part.arguments) if part.takes_json else part.arguments
        case _:
            return set()
    return set() if first_undecodable(text) is None else set(LONE_SURROGATE.findall(text))


def _with_escapes_read(arguments: str) -> str:
    if "\\ud" not in arguments and "\\uD" not in arguments:
        return arguments
    try:
        return json.dumps(json.loads(arguments), ensure_ascii=False)
    except (ValueError, RecursionError):
        return arguments
