"""Rebuilds a conversation's entry in the index from its ledger."""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate, takewhile
from typing import NamedTuple

from ctxls.core.encoding import decode
from ctxls.core.errors import CtxlsError
from ctxls.dialects.dialect import Dialect
from ctxls.dialects.endpoints.body import decoded
from ctxls.dialects.table import DIALECTS
from ctxls.hosts.session_files import SessionFiles
from ctxls.registry import evidence, relay_log
from ctxls.registry.entry import IndexEntry
from ctxls.registry.marks import MarkedHistory
from ctxls.store import disk, places
from ctxls.store.blobs import unpack
from ctxls.store.conversation_tables import ConversationTables
from ctxls.store.conversations import ANY_AGENT, Owner, StoredConversation, owner_in, store_owner
from ctxls.store.ledger import Ledger
from ctxls.store.transaction import Transaction

# Release 0.2 kept a conversation's owner in this file, and not in its ledger.
_SUMMARY_FILE = "conversation.json"


class RecoveredEntry(NamedTuple):
    entry: IndexEntry
    keys: list[int]
    random_id_keys: list[int]
    used: float


def recovered(stored: StoredConversation, *, with_past: bool = True) -> RecoveredEntry | None:
    """None if the ledger cannot be read. A request with its ID then finds it by its folder.

    The past is what it had before its latest history, as before a compaction or a rewind.
    """
    ledger = Ledger(SessionFiles(stored.live_file.parent).ledger)
    with suppress(CtxlsError, OSError, ValueError, TypeError, LookupError):
        with ledger.reading() as transaction:
            owner = owner_in(transaction)
            audit = transaction.audit() if with_past else ()
            found = _read(stored, transaction, owner or _former_owner(stored, transaction), audit)
        if owner is None:
            _migrate(stored, ledger, found.entry.owner)
        return found._replace(keys=found.keys + relay_log.read(stored)) if with_past else found
    return None


def _read(
    stored: StoredConversation, transaction: Transaction, owner: Owner, past: Iterable[str]
) -> RecoveredEntry:
    tables, dialect = ConversationTables(transaction), DIALECTS[transaction.state.dialect or ""]
    head, latest, first = tables.head(), transaction.latest(), transaction.revision(1)
    assert latest is not None
    opening = len(unpack(first.blocks)) if first else 0
    rows = list(tables.history_since(-1))
    history = MarkedHistory().continued((json.loads(row.text) for row in rows), dialect)
    audit = MarkedHistory().continued(map(json.loads, past), dialect)
    # The first request's items have the first IDs, and lead the audit log.
    given = sum(max(row.ids, default=0) <= opening for row in rows)
    keys = _keys(history, given, owner) + _keys(audit, _messages_in(audit, opening, dialect), owner)
    is_saved = not _holds(stored, transaction.text(latest.blocks))
    entry = IndexEntry(
        stored.directory.name,
        dialect.name,
        owner,
        transaction.state.project,
        has_edits=is_saved or bool(tables.edits({}) or transaction.state.write_backs),
        has_bindings=bool(tables.counts()[1]),
        stamp=stored.stamp(),
    )
    if marks := history.marks:
        asked = len(marks)
        while head.is_answered and asked > 1 and marks[asked - 1].is_reply:
            asked -= 1
        end = evidence.end_of(marks[:asked], 0, marks if head.is_answered else None)
        entry = replace(entry, first_mark=marks[0].digest.hex(), end=end)
    return RecoveredEntry(entry, keys, evidence.random_id_keys(audit.marks), latest.time)


def _keys(history: MarkedHistory, given: int, owner: Owner) -> list[int]:
    """Every reply after the `given` messages of the first request was relayed."""
    start = history.counts[given - 1] if given else 0
    keys = evidence.relayed_keys(history.marks[start:])
    return keys if owner.is_named else keys + evidence.content_keys(history.marks, start)


def _messages_in(history: MarkedHistory, segments: int, dialect: Dialect) -> int:
    """How many of its first messages hold that many segments."""
    sizes = (len(dialect.decode(decoded(message))) for message in history.messages)
    return len(list(takewhile(lambda total: total <= segments, accumulate(sizes))))


def _holds(stored: StoredConversation, text: str) -> bool:
    try:
        return decode(disk.read(stored.live_file)[0]) == text
    except disk.UnreadableFileError:
        return False


def _former_owner(stored: StoredConversation, transaction: Transaction) -> Owner:
    agent = stored.directory.name.rpartition("-")[0]
    is_named = ConversationTables(transaction).head().is_named
    with suppress(OSError, ValueError, LookupError, TypeError):
        summary = json.loads((stored.directory / _SUMMARY_FILE).read_bytes())
        agent_ids = (summary["agent_id"],) if summary["agent_id"] else ()
        return Owner(summary["agent"], agent_ids, is_named, summary["parent"])
    return Owner(None if agent == ANY_AGENT else agent, is_named=is_named)


def _migrate(stored: StoredConversation, ledger: Ledger, owner: Owner) -> None:
    with suppress(CtxlsError, OSError):
        with ledger.writing() as transaction:
            store_owner(transaction, owner)
        disk.remove(stored.directory / _SUMMARY_FILE)
        disk.remove(places.session_note(stored.live_file))
