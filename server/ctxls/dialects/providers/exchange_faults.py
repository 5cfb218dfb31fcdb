"""Finds what a provider would refuse in one exchange: a reply, and all up to the next reply."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from ctxls.core.parts import Call, Opaque, Part, Result, Segment, Thinking, is_reference
from ctxls.dialects.providers.kinds import FaultKind
from ctxls.dialects.providers.part_faults import part_faults
from ctxls.dialects.providers.provider import Provider

_Sent = Sequence[tuple[int, Segment]]


class Fault(NamedTuple):
    kind: FaultKind
    segment: int
    part: Part | None = None
    late_result: int | None = None
    """The segment that answers this call, but not directly after it."""


def exchange_faults(segments: Sequence[Segment], provider: Provider) -> list[Fault]:
    """A result that follows one which was still running counts as a fault here."""
    sent = [(index, segment) for index, segment in enumerate(segments) if segment.is_sent]
    faults = [*_detached_reasoning(sent), *_misplaced_system_messages(sent)]
    # A reference may stand for any call or result.
    if not any(is_reference(part) for _, segment in sent for part in segment.parts):
        faults += _pairing_faults(sent, provider.faults)
    for index, segment in sent:
        if not segment.parts and segment.role != "system":
            faults.append(Fault(FaultKind.BLANK_TEXT, index))
        for part in segment.parts:
            faults += (Fault(kind, index, part) for kind in part_faults(part, provider))
    return [fault for fault in faults if fault.kind in provider.faults]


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
            if not first.stands_alone:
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


def _misplaced_system_messages(sent: _Sent) -> Iterator[Fault]:
    """One without content only carries settings. The next reply comes where the exchange ends."""
    spoken = [(i, segment) for i, segment in sent if segment.parts or segment.role != "system"]
    runs = [(role, list(run)) for role, run in groupby(spoken, lambda each: each[1].role)]
    roles = ["", *(role for role, _ in runs), "assistant"]
    for before, (role, run), after in zip(roles, runs, roles[2:], strict=False):
        if role == "system" and (before not in ("user", "tool") or after != "assistant"):
            yield from (Fault(FaultKind.MISPLACED_SYSTEM_MESSAGE, index) for index, _ in run)
