"""Writes what is new in a conversation to its tables."""

import json
from collections.abc import Iterator, Sequence

from ctxls.conversation.arrival import ReceivedHistory
from ctxls.conversation.items import START, Item
from ctxls.conversation.outbound_request import Binding, binding_key, is_bound
from ctxls.conversation.pieces import spell_part
from ctxls.conversation.state import Conversation
from ctxls.core import exact_json
from ctxls.core.parts import Image, Opaque, Thinking
from ctxls.store.conversation_tables import ConversationTables
from ctxls.store.transaction import Transaction


def new_bindings(
    tables: ConversationTables, conversation: Conversation, arrival: ReceivedHistory
) -> dict[tuple[int, str], Binding]:
    """A reply's thinking is bound to the request that ended with the item before it."""
    bindings, history = {}, arrival.history
    for position in arrival.unseen:
        item = history.items[position]
        if (
            any(map(is_bound, item.segment.parts))
            and binding_key(item) not in conversation.bindings
        ):
            request = tables.request_ending_at(history.ids[position - 1] if position else START)
            if request:
                bindings[binding_key(item)] = request
    return bindings


def store_history(transaction: Transaction, arrival: ReceivedHistory, serial: int) -> None:
    """A message that differs only in its cache markers keeps its row."""
    tables, history = ConversationTables(transaction), arrival.history
    stored = tables.history_from(arrival.kept)
    unseen = {history.items[position].message for position in arrival.unseen}
    for index, message in enumerate(history.messages[arrival.kept :], arrival.kept):
        start, end = history.offsets[index : index + 2]
        identity = json.dumps(history.ids[start:end]), b"".join(message.digests)
        if index in stored and stored[index][1:] == identity:
            continue
        text = exact_json.compact_text(message.wire)
        blob = tables.store_message(text)
        tables.put_history(index, serial, (blob, *identity))
        if index in unseen:
            origin = f"message {transaction.add_blob_to_audit(blob)}"
            _store_images(transaction, history.items[start:end], origin)
    tables.cut_history(len(history.messages))
    tables.add_links(arrival.links)


def _store_images(transaction: Transaction, items: Sequence[Item], origin: str) -> None:
    for item in items:
        source = "a tool's result" if item.role == "tool" else item.role
        for part in item.segment.parts:
            if isinstance(part, Image):
                described = f"{origin} ({source})"
                transaction.add_image(part.id, part.media_type, described, part.decoded())


def part_names(items: Sequence[Item]) -> Iterator[str]:
    parts = (part for item in items for part in item.segment.parts)
    return (spell_part(part).id for part in parts if isinstance(part, Thinking | Opaque))
