"""Keeps history within its caps. The engine's revisions and audit log are never pruned."""

import time
from contextlib import suppress
from pathlib import Path

from ctxls.store import disk, places
from ctxls.store.blobs import unpack
from ctxls.store.ledger import renew_epoch
from ctxls.store.transaction import Transaction

MAX_AGE_DAYS = 30
MAX_OBSERVED_BYTES = 256 * 1024 * 1024
MAX_OBSERVED_REVISIONS = 2000
MAX_DRAFTS = 200
MAX_PINS = 2000
_DAY = 24 * 60 * 60

_SPARED_REVISIONS = """number NOT IN (
    SELECT max(number) FROM revisions UNION
    SELECT coalesce(max(number), 0) FROM revisions WHERE accepted
)"""
_MANIFESTS = """
    SELECT blocks FROM revisions UNION SELECT messages FROM revisions
    UNION SELECT replaces FROM revisions UNION SELECT blocks FROM drafts
    UNION SELECT base FROM drafts UNION SELECT blocks FROM pins
"""


def prune_drafts(transaction: Transaction) -> None:
    drafts = _drop_oldest(transaction, "drafts", MAX_DRAFTS)
    if _drop_oldest(transaction, "pins", MAX_PINS) or drafts:
        _collect_blobs(transaction)


def prune_observed(transaction: Transaction) -> None:
    """Spares the latest version and the latest accepted one."""
    dropped = _drop_oldest(transaction, "revisions", MAX_OBSERVED_REVISIONS, _SPARED_REVISIONS)
    for table, spared in (("revisions", _SPARED_REVISIONS), ("drafts", "1"), ("pins", "1")):
        query = f"DELETE FROM {table} WHERE time < ? AND {spared}"
        dropped += transaction.connection.execute(query, (_oldest_time(),)).rowcount
    if dropped:
        _collect_blobs(transaction)
    while _byte_count(transaction) > MAX_OBSERVED_BYTES and _halve(transaction):
        _collect_blobs(transaction)


def forget_stale_ledgers() -> None:
    """A file that is never looked at again would otherwise keep its history for ever."""
    with suppress(OSError):
        for ledger in places.observed_ledgers().glob("*.sqlite3"):
            if ledger.stat().st_mtime < _oldest_time():
                forget(ledger)


def forget(ledger: Path) -> None:
    for path in (ledger, Path(f"{ledger}-journal")):
        disk.remove(path)


def _oldest_time() -> float:
    return time.time() - MAX_AGE_DAYS * _DAY


def _count(transaction: Transaction, table: str) -> int:
    return int(transaction.connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0])


def _drop_oldest(transaction: Transaction, table: str, most: int, spared: str = "1") -> int:
    """Past the cap it drops half, so that the cost of collecting blobs is seldom paid."""
    if _count(transaction, table) <= most:
        return 0
    newest = f"SELECT rowid FROM {table} ORDER BY rowid DESC LIMIT {max(most // 2, 1)}"
    query = f"DELETE FROM {table} WHERE rowid NOT IN ({newest}) AND {spared}"
    return transaction.connection.execute(query).rowcount


def _halve(transaction: Transaction) -> int:
    return sum(
        _drop_oldest(transaction, table, _count(transaction, table) - 1, spared)
        for table, spared in (("revisions", _SPARED_REVISIONS), ("drafts", "1"), ("pins", "1"))
    )


def _byte_count(transaction: Transaction) -> int:
    query = """SELECT (page_count - freelist_count) * page_size
        FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
    return int(transaction.connection.execute(query).fetchone()[0])


def _collect_blobs(transaction: Transaction) -> None:
    connection = transaction.connection
    query = "SELECT id FROM blobs EXCEPT SELECT blob FROM audit"
    unused = {blob for (blob,) in connection.execute(query)}
    if transaction.state.dialect:
        unused.difference_update(blob for (blob,) in connection.execute("SELECT blob FROM history"))
    for (manifest,) in connection.execute(_MANIFESTS):
        if manifest is not None:
            unused.difference_update(unpack(manifest))
    connection.executemany("DELETE FROM blobs WHERE id = ?", [(blob,) for blob in unused])
    renew_epoch(transaction)
