"""One SQLite file that finds a conversation by a key, and lists all without opening a ledger.

All that it holds is in the conversations' folders. So it is not synced, and a damaged one is built
again.
"""

import json
import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec

from ctxls.registry.entry import IndexEntry
from ctxls.registry.evidence import Kind, key_of
from ctxls.store import disk
from ctxls.store.conversations import (
    ANY_AGENT,
    StoredConversation,
    conversations_folder,
    stored_folders,
)
from ctxls.store.ledger import sqlite_uri

T = TypeVar("T")

# A change of the tables or of the keys takes a new name, and so a new index.
_FILE_NAME = ".index-1.db"
_SCRIPT = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = ON;
PRAGMA foreign_keys = ON;
CREATE TABLE IF NOT EXISTS entries (
    id INTEGER PRIMARY KEY,
    folder TEXT NOT NULL UNIQUE,
    used REAL NOT NULL,
    entry TEXT NOT NULL,
    overview TEXT
);
CREATE TABLE IF NOT EXISTS keys (
    key INTEGER NOT NULL,
    entry INTEGER NOT NULL REFERENCES entries ON DELETE CASCADE,
    step INTEGER NOT NULL,
    PRIMARY KEY (key, entry)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS keys_by_entry ON keys (entry);
"""
_ID = "(SELECT id FROM entries WHERE folder = ?)"


class Index:
    """One thread at a time may use it. Other processes may use the file meanwhile."""

    def __init__(self) -> None:
        self._path = conversations_folder() / _FILE_NAME
        self._connection = self._connect()
        self._catch_up()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._connection.close()

    def get(self, folder: str) -> IndexEntry | None:
        return next(iter(self._select("WHERE folder = ?", folder)), None)

    def entries(self, unused_since: float | None = None) -> list[IndexEntry]:
        return self._select("WHERE used < coalesce(?, 9e999)", unused_since)

    def named(self, agent: str | None, agent_id: str) -> list[IndexEntry]:
        """One for each dialect that the conversation was met in, the latest first."""
        key = key_of(Kind.NAME, agent or ANY_AGENT, agent_id)
        return self._select("WHERE id IN (SELECT entry FROM keys WHERE key = ?)", key)

    def holders(self, keys: Iterable[int]) -> dict[str, list[int]]:
        """Which of the keys each conversation has, by its folder. The latest used comes first."""
        query = """SELECT folder, keys.key FROM json_each(?) AS wanted
            CROSS JOIN keys ON keys.key = wanted.value JOIN entries ON entries.id = keys.entry
            ORDER BY used DESC"""
        held = defaultdict(list)
        for folder, key in self._rows(query, json.dumps(list(keys))):
            held[folder].append(key)
        return held

    def put(
        self, entry: IndexEntry, keys: Sequence[int] = (), first_held: Sequence[int] = ()
    ) -> None:
        """Adds `keys`, and those of `first_held` that no other conversation has."""
        self._write(lambda: self._put(entry, keys, first_held, time.time()))

    def change(self, folder: str, keys: Sequence[int] = (), **changes: Any) -> None:
        def work() -> None:
            if entry := self.get(folder):
                self._put(replace(entry, **changes), keys, (), time.time())

        self._write(work)

    def take_keys_after(self, folder: str, step: int) -> list[int]:
        """Removes and returns the keys that a conversation got after that step."""
        query = f"DELETE FROM keys WHERE entry = {_ID} AND step > ? RETURNING key"
        return [key for (key,) in self._rows(query, folder, step)]

    def remove(self, folder: str) -> None:
        self._rows("DELETE FROM entries WHERE folder = ?", folder)

    def overviews(self) -> list[tuple[IndexEntry, Any]]:
        """Each entry, with what `put_overview` was last given for it."""
        rows = self._rows("SELECT entry, overview FROM entries")
        return [(_entry(text), json.loads(overview or "null")) for text, overview in rows]

    def put_overview(self, folder: str, overview: object) -> None:
        query = "UPDATE entries SET overview = ? WHERE folder = ?"
        self._rows(query, json.dumps(overview), folder)

    def erase_overviews(self) -> None:
        """They quote a prompt and a refusal, which a purge must reach."""
        self._rows("UPDATE entries SET overview = NULL")
        self.checkpoint()

    def checkpoint(self) -> None:
        """Leaves no trace of what was removed in the write-ahead log."""
        self._rows("PRAGMA wal_checkpoint(TRUNCATE)")

    def remove_vanished(self) -> None:
        present = stored_folders()
        for (folder,) in self._rows("SELECT folder FROM entries"):
            # One that was never written may be another gateway's, at its first request.
            if folder not in present and (entry := self.get(folder)) and entry.stamp:
                self.remove(folder)

    def _put(
        self, entry: IndexEntry, keys: Sequence[int], first_held: Sequence[int], used: float
    ) -> None:
        execute, old = self._connection.execute, self.get(entry.folder)
        ((row,),) = execute(
            """INSERT INTO entries VALUES (NULL, ?1, ?2, ?3, NULL)
            ON CONFLICT (folder) DO UPDATE SET used = ?2, entry = ?3 RETURNING id""",
            (entry.folder, used, json.dumps(msgspec.to_builtins(entry))),
        )
        lasting, step = entry.lasting_keys, entry.end.step if entry.end else 0
        for key in set(old.lasting_keys if old else ()).difference(lasting):
            execute("DELETE FROM keys WHERE key = ? AND entry = ?", (key, row))
        self._connection.executemany(
            "INSERT OR IGNORE INTO keys VALUES (?, ?, ?)",
            [(k, row, step) for k in (*keys, *lasting)],
        )
        self._connection.executemany(
            "INSERT INTO keys SELECT ?1, ?2, ?3 WHERE ?1 NOT IN (SELECT key FROM keys)",
            [(key, row, step) for key in first_held],
        )

    def _select(self, condition: str, *values: object) -> list[IndexEntry]:
        query = f"SELECT entry FROM entries {condition} ORDER BY used DESC"
        return [_entry(text) for (text,) in self._rows(query, *values)]

    def _rows(self, query: str, *values: object) -> list[Any]:
        return self._despite_damage(lambda: self._connection.execute(query, values).fetchall())

    def _write(self, work: Callable[[], None]) -> None:
        def in_transaction() -> None:
            with self._connection:
                self._connection.execute("BEGIN IMMEDIATE")
                work()

        self._despite_damage(in_transaction)

    def _despite_damage(self, work: Callable[[], T]) -> T:
        if self._connection.in_transaction:
            return work()
        try:
            return work()
        except sqlite3.Error as error:
            self._connection.close()
            self._connection = self._connect(error)
            self._catch_up()
            return work()

    def _connect(self, failure: Exception | None = None) -> sqlite3.Connection:
        """Where no file can be written, as on a full disk, the index lives in memory."""
        is_corrupt = type(failure) is sqlite3.DatabaseError
        if failure and not is_corrupt:
            return _opened("file::memory:")
        try:
            for ending in ("", "-wal", "-shm") if is_corrupt else ():
                disk.remove(Path(f"{self._path}{ending}"))
            disk.make_private_directory(self._path.parent)
            with suppress(FileExistsError):
                disk.write_new(self._path, b"")
            return _opened(sqlite_uri(self._path))
        except (sqlite3.Error, OSError) as error:
            return self._connect(OSError() if is_corrupt else error)

    def _catch_up(self) -> None:
        """Adds the conversations that an earlier release stored, or that the index has lost."""
        known = {folder for (folder,) in self._rows("SELECT folder FROM entries")}
        if not (missing := stored_folders() - known):
            return
        from ctxls.registry.recovery import recovered

        folder = conversations_folder()
        found = filter(None, (recovered(StoredConversation(folder / name)) for name in missing))
        # An ID belongs to the conversation that had it first.
        for each in sorted(
            found, key=lambda each: (each.entry.owner.source is not None, each.used)
        ):
            self._write(partial(self._put, *each))


def _opened(uri: str) -> sqlite3.Connection:
    connection = sqlite3.connect(uri, isolation_level=None, uri=True, check_same_thread=False)
    try:
        connection.executescript(_SCRIPT)
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def _entry(text: str) -> IndexEntry:
    # msgspec's own parser refuses half a surrogate pair, which a path or a header may hold.
    return msgspec.convert(json.loads(text), IndexEntry)
