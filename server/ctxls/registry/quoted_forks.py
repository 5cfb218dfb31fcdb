"""Finds the source of a fork whose first request asks for a summary, and quotes the history."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from ctxls.agents.table import agent_for
from ctxls.core.errors import CtxlsError
from ctxls.dialects.endpoints.body import RawMessage
from ctxls.engine.served import ServedSession
from ctxls.registry.entry import IndexEntry
from ctxls.registry.open_conversations import OpenConversations

# A quotation has no key in the index, so each possible source must be opened.
_MOST_SOURCES_TRIED = 8


class QuotedSource(NamedTuple):
    entry: IndexEntry
    shared: list[Any]
    """Those of its messages that the request quotes."""


async def quoted_source(
    request: Sequence[RawMessage], entries: Iterable[IndexEntry], conversations: OpenConversations
) -> QuotedSource | None:
    """Of the `entries`, latest first, the one that is quoted furthest."""
    best = None
    for entry in islice(entries, _MOST_SOURCES_TRIED):
        if (quoted_start := agent_for(entry.owner.agent).quoted_start) is None:
            return None
        with suppress(CtxlsError):
            state = await conversations.open(entry).ask(ServedSession.accepted)
            if (length := quoted_start(request, state)) > (len(best.shared) if best else 0):
                best = QuotedSource(entry, [each.given for each in state.history.messages[:length]])
    return best
