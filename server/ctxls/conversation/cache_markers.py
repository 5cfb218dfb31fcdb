"""Keeps the agent's cache markers in a request from which their blocks were deleted."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from ctxls.conversation.edits import Edits
from ctxls.conversation.outbound_request import OutboundRequest, RewrittenMessage
from ctxls.conversation.remedies import SentItem


def with_cache_markers(outbound: OutboundRequest, edits: Edits) -> list[int | RewrittenMessage]:
    """The messages, with each lost marker on the nearest block that remains, earlier ones first."""
    history, dialect = outbound.history, outbound.conditions.dialect
    messages = list(outbound.messages)
    changed: dict[int, list[SentItem]] = {}
    for position in history.marked:
        original = history.items[position]
        if original.id not in edits:
            continue
        remaining = [item for item in outbound.view if item.id == original.id]
        kept = [id(part.cache) for item in remaining for part in item.segment.parts]
        lost = [part.cache for part in original.segment.parts if id(part.cache) not in kept]
        if not (marker := next(filter(None, lost), None)):
            continue
        for index, place in _nearest(outbound, position):
            group = changed.get(index) or list(outbound.sent[index])
            item, segment = group[place]
            takers = [
                i for i, p in enumerate(segment.parts) if dialect.takes_cache(p, segment.role)
            ]
            if takers and not segment.parts[takers[-1]].cache:
                parts = list(segment.parts)
                parts[takers[-1]] = replace(parts[takers[-1]], cache=marker)
                group[place] = SentItem(item, replace(segment, parts=tuple(parts)))
                changed[index], messages[index] = group, RewrittenMessage(dialect, group)
            if takers:
                break
    return messages


def _nearest(outbound: OutboundRequest, position: int) -> Iterator[tuple[int, int]]:
    """Each segment's message and place in it, from a position of the history outwards."""
    positions = outbound.history.positions
    places = [(i, place) for i, group in enumerate(outbound.sent) for place in range(len(group))]
    split = len(places)
    for offset in reversed(range(len(places))):
        index, place = places[offset]
        own = positions.get(outbound.sent[index][place].item.id)
        if own is not None and own <= position:
            break
        split = split if own is None else offset
    return chain(reversed(places[:split]), places[split:])
