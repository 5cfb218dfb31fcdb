"""Finds what the provider would refuse in the request that a file stands for."""

from collections.abc import Iterator, Sequence
from itertools import chain

from ctxls.conversation.history import ends_with_reply
from ctxls.conversation.items import Item
from ctxls.conversation.outbound_request import ItemFault, faults_of
from ctxls.conversation.remedies import SentItem
from ctxls.core.columns import Columns
from ctxls.core.parts import Call
from ctxls.dialects.providers.kinds import FaultKind
from ctxls.dialects.providers.provider import Provider
from ctxls.dialects.providers.request_faults import bad_call_ids, image_faults
from ctxls.formats.native.review import Review

_LEAST_BYTES_AROUND_THE_MESSAGES = 256 * 1024


def find_faults(review: Review, window: int | None) -> list[tuple[ItemFault, bool]]:
    """Each fault, and whether the history or the accepted revision has it too."""
    conversation, accepted = review.conversation, review.conversation.outbound.faults
    touched = {item for items, _ in review.touched_exchanges for item in items}
    touched.update(() if review.is_unchanged else review.departed)
    local = [fault for fault in accepted if fault.item not in touched]
    for _, mended in review.touched_exchanges:
        local += faults_of(mended.sent, conversation.provider, conversation.history)
    if review.state.is_answered:
        local = [fault for fault in local if not _awaits_result(review, fault)]
    known = {(fault.kind, fault.item.id) for fault in accepted}
    found = [(f, (f.kind, f.item.id) in known or _is_in_history(review, f)) for f in local]

    if whole := list(_of_whole_request(review, review.view, review.columns, window)):
        items = conversation.history.items
        earlier = chain(
            _of_whole_request(review, conversation.view, review.state.columns, window),
            () if review.is_unchanged else _of_whole_request(review, items, Columns(items), window),
        )
        inherited = set(map(_identity, earlier))
        found += ((fault, _identity(fault) in inherited) for fault in whole)
    return found + list(_assistant_last(review))


def _identity(fault: ItemFault) -> tuple[FaultKind, object]:
    """Deleting one call or image may move the fault to another, and makes nothing worse."""
    if isinstance(fault.part, Call):
        return fault.kind, fault.part.id
    return fault.kind, None if fault.kind is FaultKind.OVERSIZED_REQUEST else fault.part


def _awaits_result(review: Review, fault: ItemFault) -> bool:
    history = review.conversation.history
    position = history.positions.get(fault.item.id)
    is_latest = position is not None and history.exchange_at(position).stop == len(history.items)
    return is_latest and fault.kind is FaultKind.UNANSWERED_CALL


def _is_in_history(review: Review, fault: ItemFault) -> bool:
    history = review.conversation.history
    if (position := history.positions.get(fault.item.id)) is None:
        return False
    exchange = history.exchange_at(position)
    sent = [SentItem(item, item.segment) for item in history.items[exchange.start : exchange.stop]]
    own = faults_of(sent, review.conversation.provider, history)
    return any((each.kind, each.item.id) == (fault.kind, fault.item.id) for each in own)


def _of_whole_request(
    review: Review, items: Sequence[Item], columns: Columns, window: int | None
) -> Iterator[ItemFault]:
    provider = review.conversation.provider
    if bad := list(bad_call_ids(list(chain.from_iterable(columns["call_ids"])), provider)):
        callers = map(items.__getitem__, columns.where("call_ids"))
        calls = [(item, p) for item in callers for p in item.segment.parts if isinstance(p, Call)]
        yield from (ItemFault(FaultKind.DUPLICATE_CALL_ID, *calls[index]) for index in bad)
    surplus = []
    for fault in faulty_images(items, columns, provider, window):
        if fault.kind is FaultKind.OVERSIZED_REQUEST:
            surplus.append(fault)
        else:
            yield fault
    yield from surplus[:1]
    if not any(columns["images"]) and _request_bytes(columns) > provider.limits.request_bytes:
        yield ItemFault(FaultKind.OVERSIZED_REQUEST, max(items, key=lambda item: item.byte_count))


def faulty_images(
    items: Sequence[Item], columns: Columns, provider: Provider, window: int | None
) -> Iterator[ItemFault]:
    placed = [(items[i], image) for i in columns.where("images") for image in items[i].images]
    images = [image for _, image in placed]
    for index, kind in image_faults(images, provider, window, _request_bytes(columns)):
        yield ItemFault(kind, *placed[index])


def _request_bytes(columns: Columns) -> int:
    total: int = sum(columns["byte_count"])
    return total + _LEAST_BYTES_AROUND_THE_MESSAGES


def _assistant_last(review: Review) -> Iterator[tuple[ItemFault, bool]]:
    conversation = review.conversation
    last = next((item for item in reversed(review.view) if item.role != "system"), None)
    if last is None or review.state.is_answered:
        return
    ends = [mended.sent for items, mended in review.touched_exchanges if last in items]
    sent = ends[0] if ends else next(iter(conversation.outbound.sent[-1:]), ())
    if not ends_with_reply(each.segment for each in reversed(sent)):
        return
    is_refused = FaultKind.ASSISTANT_LAST in conversation.provider.faults
    if not ends_with_reply(item.segment for item in reversed(conversation.history.items)):
        # Where an earlier edit and a rewind come to this together, the engine adds a note.
        if not conversation.leaves_reply_last:
            yield ItemFault(FaultKind.ASSISTANT_LAST, last), False
    elif is_refused and not last.call_ids:
        yield ItemFault(FaultKind.ASSISTANT_LAST, last), True
