"""Mends what an edit breaks in one exchange, so that the provider still takes the request.

A fault that the agent's own history has is left as it is.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from enum import Enum, auto
from itertools import takewhile
from typing import NamedTuple

from ctxls.conversation.history import History
from ctxls.conversation.items import Item
from ctxls.core.parts import Call, Opaque, Part, Result, Segment, Text, Thinking, is_reference
from ctxls.core.secrets import REDACTED
from ctxls.dialects.providers.provider import Provider

REMOVED_RESULT = "[This tool result was removed from the context.]"
REMOVED_PROMPT = Segment("user", (Text("[A turn was removed from the context here.]"),))
REMOVED_REPLY = Segment("assistant", REMOVED_PROMPT.parts)
EMPTY_THINKING = Thinking(" ")
_NO_OUTPUT = "(no output)"


class Remedy(Enum):
    STAND_IN = auto()
    """A call gets a short result."""
    OBSERVATION = auto()
    """A result is sent as user text."""
    DEFERRED = auto()
    """A turn between a call and its result is sent after the result."""
    DROPPED = auto()
    """A part goes with the one that it belonged to."""
    DEFERRED_SYSTEM_MESSAGE = auto()
    """A system message is sent after the user's turns that follow it."""
    STAND_IN_PROMPT = auto()
    """A system message gets a short user message to follow."""
    STAND_IN_THINKING = auto()
    """A reply with calls gets blank thinking, for a provider that requires some."""


class Consequence(NamedTuple):
    remedy: Remedy
    item: Item
    part: Part | None = None


class SentItem(NamedTuple):
    item: Item
    segment: Segment
    """The item's own, unless a remedy changed it or made it."""


class MendedItems(NamedTuple):
    sent: list[SentItem]
    consequences: list[Consequence]


def reply_of(item: Item, history: History) -> int | None:
    """Which of the agent's replies an item is a part of. A note is a part of none."""
    position = history.positions.get(item.id) if item.role == "assistant" else None
    if position is None or history.items[position].role != "assistant":
        return None
    return history.exchange_at(position).start


def exchanges(view: Sequence[Item], history: History, start: int = 0) -> Iterator[range]:
    """The view from an exchange's start on, cut before each of the agent's replies."""
    current = None
    for index in range(start, len(view)):
        reply = reply_of(view[index], history)
        if reply is not None and reply != current:
            if index > start:
                yield range(start, index)
            start, current = index, reply
    if start < len(view):
        yield range(start, len(view))


def exchange_start(view: Sequence[Item], history: History, index: int) -> int:
    start, current = 0, None
    for earlier in range(min(index, len(view) - 1), -1, -1):
        if (reply := reply_of(view[earlier], history)) is not None:
            if current not in (None, reply):
                break
            start, current = earlier, reply
    return start


def lost_links(
    changed: Sequence[Item], originals: Sequence[Item], history: History
) -> frozenset[str]:
    """The links of the parts that the edits have deleted, and the IDs of such running calls."""
    calls = {each for item in originals for each in item.call_ids}
    calls -= {each for item in changed for each in item.call_ids}
    before = Counter(link for item in originals for link in item.links)
    lost = frozenset(before - Counter(link for item in changed for link in item.links))
    return lost | (calls & history.running_calls) if calls else lost


def mend(
    items: Sequence[Item], history: History, lost: frozenset[str], provider: Provider
) -> MendedItems:
    sent = [SentItem(item, item.segment) for item in items]
    position = history.positions.get(items[0].id)
    is_affected = any(item.is_redacted or (lost and _depends_on(item, lost)) for item in items)
    if position is not None and not is_affected:
        own = history.exchange_at(position)
        if history.items[own.start : own.stop] == list(items):
            return MendedItems(sent, [])
    consequences: list[Consequence] = []
    sent = [_with_thinking_apart(each, history, consequences) for each in sent]
    sent = list(_without_loose_parts(sent, lost, consequences))
    if provider.requires_thinking:
        sent = [_with_required_thinking(each, history, consequences) for each in sent]
    sent = _with_results(sent, history, lost, consequences)
    sent = _without_loose_reasoning(sent, history, consequences)
    if provider.places_system_messages and any(is_system_message(each.segment) for each in sent):
        inherited = _misplaced_by_the_agent(items, history)
        sent = _with_system_messages_placed(sent, inherited, consequences)
    return MendedItems(sent, consequences)


def _depends_on(item: Item, lost: Set[str]) -> bool:
    answered = (part.call_id for part in item.segment.parts[:1] if isinstance(part, Result))
    return not lost.isdisjoint([*item.links, *answered])


def _with_thinking_apart(sent: SentItem, history: History, found: list[Consequence]) -> SentItem:
    """A `fallback` block parts two models' thinking. Without it, only the last model's is sent."""
    item, segment = sent
    original = history.original(item.id) if item.message is None else None
    old = original.segment.parts if original else ()
    ends = [at for at, p in enumerate(old) if isinstance(p, Opaque) and p.kind == "fallback"]
    if not ends or _thinking_and_borders(segment.parts) == _thinking_and_borders(old):
        return sent
    loose = [p for p in segment.parts if isinstance(p, Thinking) and p in old[: ends[-1]]]
    found += (Consequence(Remedy.DROPPED, item, part) for part in loose)
    return SentItem(item, replace(segment, parts=tuple(p for p in segment.parts if p not in loose)))


def _thinking_and_borders(parts: Sequence[Part]) -> list[Part]:
    return [part for part in parts if isinstance(part, Thinking | Opaque)]


def _with_required_thinking(sent: SentItem, history: History, found: list[Consequence]) -> SentItem:
    item, segment = sent
    if not item.call_ids or _has_thinking(segment):
        return sent
    original = history.original(item.id)
    if original and original.call_ids and not _has_thinking(original.segment):
        return sent
    found.append(Consequence(Remedy.STAND_IN_THINKING, item))
    return SentItem(item, replace(segment, parts=(EMPTY_THINKING, *segment.parts)))


def _has_thinking(segment: Segment) -> bool:
    return any(isinstance(part, Thinking) for part in segment.parts)


def with_opening_prompt(
    sent: list[SentItem], previous: Segment | None, history: History
) -> list[SentItem]:
    """For a provider that takes calls only after a prompt or a result, if an edit took that away.

    `previous` is what is sent before this exchange.
    """
    reply = takewhile(lambda each: each.segment.role == "assistant", sent)
    has_calls = any(isinstance(part, Call) for _, segment in reply for part in segment.parts)
    if not has_calls or (previous and previous.role != "assistant"):
        return sent
    if previous is None and history.items[:1] == [sent[0].item]:
        return sent
    return [SentItem(sent[0].item, REMOVED_PROMPT), *sent]


def _without_loose_parts(
    sent: list[SentItem], lost: Set[str], consequences: list[Consequence]
) -> Iterator[SentItem]:
    for item, segment in sent:
        loose: list[Part] = [p for p in segment.parts if isinstance(p, Opaque) and p.link in lost]
        loose += _redacted_thinking(segment) if item.is_redacted else ()
        if item.message is not None and not loose:
            yield SentItem(item, segment)
            continue
        kept = [part for part in segment.parts if part not in loose]
        # A reply cannot end in thinking, which leads up to what follows it.
        while kept and isinstance(kept[-1], Thinking) and not kept[-1].leads_next_segment:
            loose.append(kept.pop())
        consequences += (Consequence(Remedy.DROPPED, item, part) for part in loose)
        if kept:
            yield SentItem(item, replace(segment, parts=tuple(kept)) if loose else segment)


def _redacted_thinking(segment: Segment) -> list[Part]:
    """A redaction breaks the signature of the thinking that it changes or comes before."""
    intact = takewhile(lambda part: not _holds_redaction(part), segment.parts)
    return [part for part in segment.parts[len(list(intact)) :] if isinstance(part, Thinking)]


def _holds_redaction(part: Part) -> bool:
    match part:
        case Text():
            return REDACTED in part.text
        case Thinking():
            return REDACTED in part.text or REDACTED in part.signature
        case Call():
            return REDACTED in part.arguments
    return isinstance(part, Opaque) and REDACTED in part.content


def _with_results(
    sent: list[SentItem], history: History, lost: Set[str], found: list[Consequence]
) -> list[SentItem]:
    """Puts each result directly after the reply that called for it."""
    waiting: defaultdict[str, deque[tuple[int, Call]]] = defaultdict(deque)
    body: list[SentItem] = []
    results: list[tuple[int, SentItem]] = []
    last_result = 0
    for item, segment in sent:
        first = segment.parts[0] if segment.parts else None
        if isinstance(first, Result) and waiting[first.call_id]:
            caller, call = waiting[first.call_id].popleft()
            if first.source is None or first.tool not in ("", call.name):
                segment = replace(segment, parts=(replace(first, answers=call), *segment.parts[1:]))
            results.append((caller, SentItem(item, segment)))
            last_result = len(body)
            continue
        if isinstance(first, Result) and _has_lost_its_call(item, first, history, lost):
            found.append(Consequence(Remedy.OBSERVATION, item, first))
            segment = _observation(segment)
        for part in segment.parts:
            if isinstance(part, Call) and segment.role == "assistant":
                waiting[part.id].append((len(body), part))
        body.append(SentItem(item, segment))
    for caller, call in (each for queue in waiting.values() for each in queue):
        item, segment = body[caller]
        if segment.is_sent and not history.lacks_result(item.id, call.id):
            found.append(Consequence(Remedy.STAND_IN, item, call))
            stand_in = Segment("tool", (Result(call.id, answers=call), Text(REMOVED_RESULT)))
            _insert_in_call_order(results, (caller, SentItem(item, stand_in)), segment)
    ordered, deferred = _in_order(body, results, history)
    late = (body[index] for index in deferred if index < last_result)
    found += (
        Consequence(Remedy.DEFERRED, item)
        for item, segment in late
        if item.role != "tool" and segment.is_sent
    )
    return ordered


def _insert_in_call_order(
    results: list[tuple[int, SentItem]], new: tuple[int, SentItem], reply: Segment
) -> None:
    """An agent that stores each result with its call can keep no other order."""
    places = {part.id: at for at, part in enumerate(reply.parts) if isinstance(part, Call)}

    def place(result: tuple[int, SentItem]) -> int:
        first = result[1].segment.parts[0]
        return places[first.call_id] if result[0] == new[0] and isinstance(first, Result) else -1

    later = (at for at, each in enumerate(results) if place(each) > place(new))
    results.insert(next(later, len(results)), new)


def _has_lost_its_call(item: Item, result: Result, history: History, lost: Set[str]) -> bool:
    if result.call_id in lost or not history.lacks_call(item.id, result.call_id):
        return True
    exchange = history.exchange_at(history.positions[item.id])
    parts = (part for at in exchange for part in history.items[at].segment.parts)
    return any(isinstance(p, Opaque) and is_reference(p) and p.link in lost for p in parts)


def _in_order(
    body: list[SentItem], results: list[tuple[int, SentItem]], history: History
) -> tuple[list[SentItem], list[int]]:
    """Also returns the indexes in `body` of what comes after the reply's results."""
    answers = defaultdict(list)
    reply = [i for i, each in enumerate(body) if reply_of(each.item, history) is not None]
    members = set(reply)
    for caller, result in results:
        answers[reply[-1] if caller in members else caller].append(result)
    first_call = min((caller for caller, _ in results if caller in members), default=len(body))
    deferred = [index for index in range(first_call, len(body)) if index not in members]
    order = [*range(first_call), *(index for index in reply if index >= first_call), *deferred]
    return [each for index in order for each in (body[index], *answers[index])], deferred


def _observation(segment: Segment) -> Segment:
    result, *content = segment.parts
    parts = [part for part in content if not isinstance(part, Text) or part.text.strip()]
    parts = parts or [Text(_NO_OUTPUT)]
    parts[-1] = replace(parts[-1], cache=parts[-1].cache or result.cache)
    return replace(segment, role="user", parts=tuple(parts), wire_id="")


def _without_loose_reasoning(
    sent: list[SentItem], history: History, consequences: list[Consequence]
) -> list[SentItem]:
    """A reasoning item and the item after it are valid only together, while that has its ID."""
    kept: list[SentItem] = []
    for each in reversed(sent):
        position = history.positions.get(each.item.id, -1)
        if _is_reasoning(each.segment):
            follower = history.ids[position + 1 : position + 2]
            has_follower = kept and kept[-1].segment.role == "assistant"
            if position < 0 or not has_follower or [kept[-1].item.id] != follower:
                consequences.append(Consequence(Remedy.DROPPED, each.item, each.segment.parts[0]))
                continue
        kept.append(each)
    kept.reverse()
    present = {item.id for item, segment in kept if _is_reasoning(segment)}
    return [
        SentItem(item, replace(segment, wire_id=""))
        if segment.wire_id and _reasoning_before(item, history) not in (None, *present)
        else SentItem(item, segment)
        for item, segment in kept
    ]


def _is_reasoning(segment: Segment) -> bool:
    first = segment.parts[0] if len(segment.parts) == 1 else None
    return isinstance(first, Thinking) and first.leads_next_segment


def _reasoning_before(item: Item, history: History) -> int | None:
    """The ID of the latest reasoning item of the same reply."""
    reply = reply_of(item, history)
    if reply is None:
        return None
    earlier = reversed(history.items[reply : history.positions[item.id] + 1])
    return next((each.id for each in earlier if _is_reasoning(each.segment)), None)


def is_system_message(segment: Segment) -> bool:
    """One without content only carries settings, and may stand anywhere."""
    return segment.role == "system" and bool(segment.parts)


def _with_system_messages_placed(
    sent: list[SentItem], left_alone: Set[Item], consequences: list[Consequence]
) -> list[SentItem]:
    """Each must follow the user and precede a reply, as the end of the exchange does.

    It stays a system message, since deleting its neighbour must not weaken what it says.
    """
    placed: list[SentItem] = []
    waiting: list[SentItem] = []
    deferred: dict[Item, None] = {}
    follows_user = False
    for each in [*sent, None]:
        if each and is_system_message(each.segment) and each.item not in left_alone:
            waiting.append(each)
            continue
        if each is None or each.segment.role == "assistant":
            if waiting and not follows_user:
                consequences += (Consequence(Remedy.STAND_IN_PROMPT, item) for item, _ in waiting)
                placed.append(SentItem(waiting[0].item, REMOVED_PROMPT))
            placed, waiting, follows_user = placed + waiting, [], False
        elif each.segment.role != "system":
            deferred |= dict.fromkeys(item for item, _ in waiting)
            follows_user = True
        placed += [each] if each else []
    consequences += (Consequence(Remedy.DEFERRED_SYSTEM_MESSAGE, item) for item in deferred)
    return placed


def _misplaced_by_the_agent(items: Sequence[Item], history: History) -> set[Item]:
    positions = (history.positions.get(item.id) for item in items if item.role == "system")
    found: list[Consequence] = []
    for exchange in {history.exchange_at(at) for at in positions if at is not None}:
        own = [
            SentItem(item, item.segment) for item in history.items[exchange.start : exchange.stop]
        ]
        _with_system_messages_placed(own, set(), found)
    return {each.item for each in found}
