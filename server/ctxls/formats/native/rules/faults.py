"""Finds what the provider would refuse in the request that a file stands for."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from ctxls.conversation.history import ends_with_reply
from ctxls.conversation.items import Item
from ctxls.conversation.mending import SentItem
from ctxls.conversation.sending import ItemFault, faults_of
from ctxls.core.columns import Columns
from ctxls.core.parts import Call
from ctxls.dialects import limits
from ctxls.dialects.faults import FaultKind, is_oversized
from ctxls.dialects.models import takes_prefill
from ctxls.formats.native.review import Review

_LEAST_BYTES_AROUND_THE_MESSAGES = 256 * 1024


def find_faults(review: Review, window: int | None) -> list[tuple[ItemFault, bool]]:
    """Each fault, and whether the history or the accepted revision has it too."""
    conversation, accepted = review.conversation, review.conversation.outbound.faults
    touched = {item for items, _ in review.touched_exchanges for item in items}
    touched.update(() if review.is_unchanged else review.departed)
    local = [fault for fault in accepted if fault.item not in touched]
    for _, mended in review.touched_exchanges:
        local += faults_of(mended.sent, conversation.dialect)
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
    return fault.kind, fault.part if fault.kind is FaultKind.OVERSIZED_IMAGE else None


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
    own = faults_of(sent, review.conversation.dialect)
    return any((each.kind, each.item.id) == (fault.kind, fault.item.id) for each in own)


def _of_whole_request(
    review: Review, items: Sequence[Item], columns: Columns, window: int | None
) -> Iterator[ItemFault]:
    kinds = review.conversation.dialect.faults
    if FaultKind.DUPLICATE_CALL_ID in kinds:
        yield from _bad_call_ids(
            items, columns, is_strict=bool(review.conversation.dialect.provider)
        )
    if FaultKind.OVERSIZED_IMAGE not in kinds:
        return
    images = [(items[i], image) for i in columns.where("images") for image in items[i].images]
    for item, image in images if len(images) > limits.MANY_IMAGES else ():
        is_reported = is_oversized(image, limits.LONGEST_SIDE)
        if is_oversized(image, limits.LONGEST_SIDE_AMONG_MANY) and not is_reported:
            yield ItemFault(FaultKind.OVERSIZED_IMAGE, item, image)
    if len(images) > limits.most_images(window) or excess_bytes(columns) > 0:
        largest = max(items, key=lambda item: item.byte_count)
        yield ItemFault(FaultKind.OVERSIZED_REQUEST, *(images[0] if images else (largest, None)))


def excess_bytes(columns: Columns) -> int:
    total: int = sum(columns["byte_count"])
    return total + _LEAST_BYTES_AROUND_THE_MESSAGES - limits.MOST_REQUEST_BYTES


def _bad_call_ids(
    items: Sequence[Item], columns: Columns, *, is_strict: bool
) -> Iterator[ItemFault]:
    """A framework rewrites the characters that a provider does not take."""
    ids: list[str] = list(chain.from_iterable(columns["call_ids"]))
    are_well_formed = not is_strict or limits.CALL_ID.fullmatch("".join(["_", *ids]))
    if len(set(ids)) == len(ids) and "" not in ids and are_well_formed:
        return
    seen = Counter[str]()
    for item in map(items.__getitem__, columns.where("call_ids")):
        for call in _calls(item.segment.parts):
            seen[call.id] += 1
            is_malformed = not (limits.CALL_ID.fullmatch(call.id) if is_strict else call.id)
            if seen[call.id] > 1 or is_malformed:
                yield ItemFault(FaultKind.DUPLICATE_CALL_ID, item, call)


def _calls(parts: Iterable[object]) -> Iterator[Call]:
    return (part for part in parts if isinstance(part, Call))


def _assistant_last(review: Review) -> Iterator[tuple[ItemFault, bool]]:
    conversation = review.conversation
    last = next((item for item in reversed(review.view) if item.role != "system"), None)
    if last is None or review.state.is_answered:
        return
    ends = [mended.sent for items, mended in review.touched_exchanges if last in items]
    sent = ends[0] if ends else next(iter(conversation.outbound.sent[-1:]), ())
    if not ends_with_reply(each.segment for each in reversed(sent)):
        return
    has_rule = FaultKind.ASSISTANT_LAST in conversation.dialect.faults
    is_refused = has_rule and not takes_prefill(conversation.model)
    if not ends_with_reply(item.segment for item in reversed(conversation.history.items)):
        # Where an earlier edit and a rewind come to this together, the engine adds a note.
        if not conversation.leaves_reply_last:
            yield ItemFault(FaultKind.ASSISTANT_LAST, last), False
    elif is_refused and not last.call_ids:
        yield ItemFault(FaultKind.ASSISTANT_LAST, last), True
