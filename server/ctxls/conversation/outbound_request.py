"""Turns a view into the messages of a request.

Signed thinking is valid only after what was sent when it was produced. So a running digest covers
all that is sent, and each reply to an edited request is bound to the digest of that request.
Any other reply was produced after the agent's own messages, unedited. At a provider's own
compaction all this starts again.
"""

import hashlib
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from ctxls.conversation.history import History
from ctxls.conversation.items import Item
from ctxls.conversation.measures import DIGEST_BYTES, part_size, segment_digest, segment_size
from ctxls.conversation.pieces import spell_part
from ctxls.conversation.remedies import (
    REMOVED_REPLY,
    SentItem,
    exchanges,
    is_system_message,
    mend,
    with_opening_prompt,
)
from ctxls.core import exact_json
from ctxls.core.alignment import common_prefix
from ctxls.core.parts import Part, Result, Segment, Thinking, WireMessage
from ctxls.dialects.dialect import Dialect
from ctxls.dialects.providers.exchange_faults import exchange_faults
from ctxls.dialects.providers.kinds import FaultKind
from ctxls.dialects.providers.provider import Provider


class Binding(NamedTuple):
    prefix: bytes
    setup: bytes
    """The digest of the instructions and tools."""


Bindings = Mapping[tuple[int, str], Binding]
"""By `binding_key`."""


class ItemFault(NamedTuple):
    kind: FaultKind
    item: Item
    part: Part | None = None
    late_result: Item | None = None


class RequestConditions(NamedTuple):
    """All that a request depends on, beside its items."""

    dialect: Dialect
    key: bytes
    provider: Provider
    setup: bytes
    is_setup_altered: bool
    """The instructions or tools that are sent are not the agent's own."""
    lost_links: frozenset[str]


class RewrittenMessage:
    """A message that differs from the agent's."""

    def __init__(self, dialect: Dialect, sent: Sequence[SentItem]) -> None:
        self._dialect = dialect
        self.sent = sent

    @property
    def wire(self) -> WireMessage:
        return self._dialect.encode([each.segment for each in self.sent])

    @cached_property
    def encoded(self) -> bytes:
        """ASCII, so that half a surrogate pair is written as it was read."""
        return exact_json.ascii_text(self.wire).encode()


class _Progress(NamedTuple):
    """Where things stand before an exchange. A later request can go on from here."""

    item_count: int = 0
    message_count: int = 0
    reach: int = -1
    """The last position in the history that anything so far depended on."""
    prefix: bytes = b""
    unedited: int | None = 0
    """How many of the history's items were sent so far, or None once anything differed."""
    intact: int | None = 0
    """The same, but only a difference since the latest compaction counts."""


@dataclass(eq=False)
class OutboundRequest:
    conditions: RequestConditions
    history: History
    view: Sequence[Item]
    steps: list[_Progress]
    messages: list[int | RewrittenMessage] = field(default_factory=list)
    """A number stands for that message of the history, as the agent sent it."""
    sent: list[Sequence[SentItem]] = field(default_factory=list)
    """The segments of each message."""
    sizes: list[int] = field(default_factory=list)
    """What each item of the view adds to the request."""
    bound_sizes: list[int] = field(default_factory=list)
    """How much of that is thinking which any earlier change would drop."""
    exchanges: list[Sequence[SentItem]] = field(default_factory=list)
    known_faults: list[list[ItemFault]] = field(default_factory=list)
    """Of each of the first exchanges, as far as anyone has asked."""

    @cached_property
    def faults(self) -> list[ItemFault]:
        """Only a check asks for them, so a request does not wait for the search."""
        known, provider = self.known_faults, self.conditions.provider
        rest = (faults_of(sent, provider, self.history) for sent in self.exchanges[len(known) :])
        self.known_faults = [*known, *rest]
        return list(chain.from_iterable(self.known_faults))

    @property
    def is_edited(self) -> bool:
        return self.steps[-1].unedited != len(self.history.items)

    @property
    def binding(self) -> Binding | None:
        """What the reply to this request is bound to."""
        return Binding(self.steps[-1].prefix, self.conditions.setup) if self.is_edited else None


def build(
    conditions: RequestConditions,
    history: History,
    view: Sequence[Item],
    bindings: Bindings,
    previous: OutboundRequest | None,
) -> OutboundRequest:
    """Only what differs from `previous` is worked out."""
    count = None if conditions.is_setup_altered else 0
    start = _Progress(unedited=count, intact=count)
    outbound = OutboundRequest(conditions, history, view, [start])
    if previous and previous.conditions == conditions:
        _resume(outbound, previous)
    for exchange in exchanges(view, history, outbound.steps[-1].item_count):
        _add_exchange(outbound, exchange, bindings)
    return outbound


def _resume(outbound: OutboundRequest, previous: OutboundRequest) -> None:
    same_view = common_prefix(previous.view, outbound.view)
    same_history = common_prefix(previous.history.items, outbound.history.items)
    valid = min(
        bisect_left(previous.steps, same_view, key=lambda step: step.item_count),
        bisect_left(previous.steps, same_history, key=lambda step: step.reach),
    )
    outbound.steps = previous.steps[: max(valid, 1)]
    step = outbound.steps[-1]
    outbound.messages = previous.messages[: step.message_count]
    outbound.sent = previous.sent[: step.message_count]
    outbound.sizes = previous.sizes[: step.item_count]
    outbound.bound_sizes = previous.bound_sizes[: step.item_count]
    outbound.exchanges = previous.exchanges[: len(outbound.steps) - 1]
    outbound.known_faults = previous.known_faults[: len(outbound.exchanges)]


def _add_exchange(outbound: OutboundRequest, exchange: range, bindings: Bindings) -> None:
    conditions, history = outbound.conditions, outbound.history
    items = outbound.view[exchange.start : exchange.stop]
    *_, reach, prefix, unedited, intact = outbound.steps[-1]
    sizes, bound = dict.fromkeys(items, 0), {}
    sent: list[SentItem] = []
    for item, segment in _mended(outbound, items):
        if restarts := _starts_afresh(item, history):
            prefix = b""
            intact = None if conditions.is_setup_altered else history.positions[item.id]
        if conditions.provider.binds_thinking and any(map(is_bound, segment.parts)):
            binding = bindings.get(binding_key(item))
            is_in_place = intact is not None and history.ids[intact : intact + 1] == [item.id]
            is_valid = binding == (prefix, conditions.setup) if binding else is_in_place
            if binding and restarts:
                is_valid = binding.setup == conditions.setup
            segment = with_valid_thinking(segment, history.original(item.id) if is_valid else None)
            bound[item] = sum(part_size(part) for part in segment.parts if is_bound(part))
            if not segment.parts and not sent and _owes_reply(outbound):
                segment = REMOVED_REPLY
            elif not segment.parts:
                unedited = intact = None
                continue
        is_own = segment is item.segment
        if intact is not None:
            is_next = is_own and history.items[intact : intact + 1] == [item]
            intact = intact + 1 if is_next and not item.is_redacted else None
        if unedited is not None:
            unedited = intact if intact == unedited + 1 else None
        if segment.is_sent:
            digest = item.digest if is_own else segment_digest(segment, conditions.key)
            prefix = hashlib.blake2b(prefix + digest, digest_size=DIGEST_BYTES).digest()
        sizes[item] += item.size if is_own else segment_size(segment)
        sent.append(SentItem(item, segment))
    for group in _grouped(sent, conditions.dialect):
        outbound.messages.append(_message(group, history, conditions.dialect))
        outbound.sent.append(group)
    outbound.sizes += sizes.values()
    outbound.bound_sizes += [bound.get(item, 0) for item in items]
    outbound.exchanges.append(sent)
    latest = max(history.positions.get(item.id, -1) for item in items)
    reach = max(reach, history.exchange_at(latest).stop if latest >= 0 else -1)
    counts = exchange.stop, len(outbound.messages)
    outbound.steps.append(_Progress(*counts, reach, prefix, unedited, intact))


def _starts_afresh(item: Item, history: History) -> bool:
    original = item.has_compaction and history.original(item.id)
    return bool(original and original.has_compaction)


def _mended(outbound: OutboundRequest, items: Sequence[Item]) -> list[SentItem]:
    """One exchange, made to fit after what is sent before it."""
    conditions, history = outbound.conditions, outbound.history
    sent = mend(items, history, conditions.lost_links, conditions.provider).sent
    if sent and sent[0].segment.role != "assistant" and _owes_reply(outbound):
        return [SentItem(items[0], REMOVED_REPLY), *sent]
    if conditions.dialect.calls_follow_user:
        previous = outbound.sent[-1][-1].segment if outbound.sent else None
        return with_opening_prompt(sent, previous, history)
    return sent


def _owes_reply(outbound: OutboundRequest) -> bool:
    """A system message must precede a reply, even if that was only thinking and is dropped."""
    last = outbound.sent[-1][-1].segment if outbound.sent else None
    return bool(
        last and is_system_message(last) and outbound.conditions.provider.places_system_messages
    )


def faults_of(sent: Sequence[SentItem], provider: Provider, history: History) -> list[ItemFault]:
    def is_excused(fault: ItemFault) -> bool:
        if fault.kind is FaultKind.RESULT_WITHOUT_CALL and isinstance(fault.part, Result):
            return fault.part.call_id in history.running_calls
        is_misplaced = fault.kind is FaultKind.MISPLACED_SYSTEM_MESSAGE
        # An agent that keeps its instructions in its history sends them apart from it.
        return is_misplaced and fault.item in history.items[: history.instruction_count]

    faults = (
        ItemFault(kind, sent[index].item, part, None if late is None else sent[late].item)
        for kind, index, part, late in exchange_faults([s for _, s in sent], provider)
    )
    return [fault for fault in faults if not is_excused(fault)]


def binding_key(item: Item) -> tuple[int, str]:
    """A retry may count as the same item, but its thinking is its own."""
    thinking = next(filter(is_bound, item.segment.parts), None)
    return item.id, spell_part(thinking).id if thinking else ""


def is_bound(part: Part) -> bool:
    return isinstance(part, Thinking) and part.binds_to_prefix


def with_valid_thinking(segment: Segment, original: Item | None) -> Segment:
    """Keeps signed thinking only as far as the segment still is `original`."""
    intact = common_prefix(original.segment.parts, segment.parts) if original else 0
    rest = [part for part in segment.parts[intact:] if not is_bound(part)]
    if intact + len(rest) == len(segment.parts):
        return segment
    return replace(segment, parts=(*segment.parts[:intact], *rest))


def _grouped(sent: Sequence[SentItem], dialect: Dialect) -> Iterator[list[SentItem]]:
    group: list[SentItem] = []
    for item, whole in sent:
        is_original = whole is item.segment and item.message is not None
        for segment in [whole] if is_original else dialect.split(whole):
            if group and not _share_message(group[-1], SentItem(item, segment), dialect):
                yield group
                group = []
            group.append(SentItem(item, segment))
    if group:
        yield group


def _share_message(first: SentItem, second: SentItem, dialect: Dialect) -> bool:
    """Two messages that the agent itself sent in a row are never joined."""
    is_untouched = first.segment is first.item.segment and second.segment is second.item.segment
    earlier = first.item.message
    is_next = is_untouched and earlier is not None and second.item.message == earlier + 1
    return not is_next and dialect.share_message(first.segment, second.segment)


def _message(group: list[SentItem], history: History, dialect: Dialect) -> int | RewrittenMessage:
    index = group[0].item.message
    if index is not None and not history.messages[index].redacted_digests:
        own = history.items[history.offsets[index] : history.offsets[index + 1]]
        is_whole = own == [each.item for each in group]
        if is_whole and all(segment is item.segment for item, segment in group):
            return index
    return RewrittenMessage(dialect, group)
