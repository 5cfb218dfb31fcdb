"""Finds what a provider would refuse in one exchange. The limits on a whole request are elsewhere.

`ctxls.formats.provider_rules` explains each kind of fault, under the same name.
"""

import json
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from ctxls.core.encoding import LONE_SURROGATE, first_undecodable
from ctxls.core.parts import Call, Image, Opaque, Part, Result, Segment, Text, Thinking
from ctxls.dialects import limits


class FaultKind(StrEnum):
    UNANSWERED_CALL = "unanswered-call"
    RESULT_WITHOUT_CALL = "result-without-call"
    MISPLACED_RESULT = "misplaced-result"
    DUPLICATE_CALL_ID = "duplicate-call-id"
    BLANK_TEXT = "blank-text"
    BROKEN_CHARACTER = "broken-character"
    UNSIGNED_THINKING = "unsigned-thinking"
    DETACHED_REASONING = "detached-reasoning"
    OVERSIZED_IMAGE = "oversized-image"
    UNREADABLE_IMAGE = "unreadable-image"
    OVERSIZED_REQUEST = "oversized-request"
    ASSISTANT_LAST = "assistant-last"


EVERY_PROVIDER = frozenset(
    [FaultKind.UNANSWERED_CALL, FaultKind.RESULT_WITHOUT_CALL, FaultKind.UNREADABLE_IMAGE]
)
ANTHROPIC = frozenset(FaultKind) - {FaultKind.DETACHED_REASONING}
BEHIND_A_FRAMEWORK = ANTHROPIC - {
    FaultKind.UNANSWERED_CALL,
    FaultKind.MISPLACED_RESULT,
    FaultKind.BLANK_TEXT,
    FaultKind.UNSIGNED_THINKING,
    FaultKind.ASSISTANT_LAST,
}
"""What is left once a framework has mended what it can on the way to an unknown provider."""


class Fault(NamedTuple):
    kind: FaultKind
    segment: int
    part: Part | None = None
    late_result: int | None = None
    """The segment that answers this call, but not directly after it."""


def find_faults(segments: Sequence[Segment], kinds: frozenset[FaultKind]) -> list[Fault]:
    sent = [(index, segment) for index, segment in enumerate(segments) if segment.is_sent]
    faults = [*_pairing_faults(sent, kinds), *_detached_reasoning(sent)]
    for index, segment in sent:
        if not segment.parts and segment.role != "system":
            faults.append(Fault(FaultKind.BLANK_TEXT, index))
        faults += (Fault(kind, index, part) for part in segment.parts for kind in part_faults(part))
    return [fault for fault in faults if fault.kind in kinds]


def _pairing_faults(
    sent: Sequence[tuple[int, Segment]], kinds: frozenset[FaultKind]
) -> Iterator[Fault]:
    waiting: defaultdict[str, deque[tuple[int, Call]]] = defaultdict(deque)
    previous_role, is_interrupted = "", False
    for index, segment in sent:
        first = segment.parts[0] if segment.parts else None
        if segment.role == "assistant":
            if previous_role != "assistant":
                yield from _unanswered(waiting)
                is_interrupted = False
            for part in segment.parts:
                if isinstance(part, Call):
                    waiting[part.id].append((index, part))
        elif not isinstance(first, Result):
            # The output of a kind of call that we do not know is as good as a result.
            is_interrupted |= not (isinstance(first, Opaque) and first.link)
        elif not waiting[first.call_id]:
            yield Fault(FaultKind.RESULT_WITHOUT_CALL, index, first)
        else:
            caller, call = waiting[first.call_id].popleft()
            if is_interrupted and FaultKind.MISPLACED_RESULT in kinds:
                yield Fault(FaultKind.MISPLACED_RESULT, index, first, index)
            elif is_interrupted:
                yield Fault(FaultKind.UNANSWERED_CALL, caller, call, index)
        previous_role = segment.role
    yield from _unanswered(waiting)


def _unanswered(waiting: dict[str, deque[tuple[int, Call]]]) -> list[Fault]:
    calls = [each for queue in waiting.values() for each in queue]
    waiting.clear()
    return [Fault(FaultKind.UNANSWERED_CALL, index, call) for index, call in calls]


def _detached_reasoning(sent: Sequence[tuple[int, Segment]]) -> Iterator[Fault]:
    is_followed = False
    for index, segment in reversed(sent):
        first = segment.parts[0] if segment.parts else None
        if not (isinstance(first, Thinking) and first.leads_next_segment):
            is_followed = segment.role == "assistant"
        elif not is_followed:
            yield Fault(FaultKind.DETACHED_REASONING, index, first)


def part_faults(part: Part) -> Iterator[FaultKind]:
    if broken_characters(part):
        yield FaultKind.BROKEN_CHARACTER
    match part:
        case Text() if not part.text or part.text.isspace():
            yield FaultKind.BLANK_TEXT
        case Thinking() if not part.signature:
            yield FaultKind.UNSIGNED_THINKING
        case Image() if part.picture is None or part.picture.media_type != part.media_type:
            yield FaultKind.UNREADABLE_IMAGE
        case Image() if is_oversized(part, limits.LONGEST_SIDE):
            yield FaultKind.OVERSIZED_IMAGE


def is_oversized(image: Image, longest_side: int) -> bool:
    is_too_wide = image.picture is not None and image.picture.longest_side > longest_side
    return is_too_wide or len(image.data) > limits.MOST_IMAGE_BASE64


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
