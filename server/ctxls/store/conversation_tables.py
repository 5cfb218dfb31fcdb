"""The tables of a session with a dialect.

    history     the messages that the agent sent last, each with the `serial` that wrote it
    links       which item has followed which, in any history
    edits       the person's change to each item, dormant or not
    requests    what an edited request held, by its last item
    bindings    the same for the thinking that answered such a request
    parts       every ID that a `CTX_PART` line has named

Only `history`, `edits` and `requests` ever lose a row, so a reader can go on where it stopped.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import NamedTuple

from ctxls.conversation.edits import Edits
from ctxls.conversation.links import Link
from ctxls.conversation.measures import DIGEST_BYTES
from ctxls.conversation.outbound_request import Binding
from ctxls.store.blobs import load_text, store_text
from ctxls.store.edit_rows import EditReader, edit_as_json
from ctxls.store.transaction import Transaction
from ctxls.store.validation import checked


@dataclass(frozen=True)
class Head:
    """The rest of a conversation's state. Digests and the key are in hexadecimal."""

    key: str
    serial: int = 0
    """Rises with every change of the conversation."""
    edits_serial: int = 0
    length: int = 0
    next_id: int = 1
    model: str | None = None
    setup: str = ""
    is_setup_altered: bool = False
    is_named: bool = True
    self_edit: bool | None = None
    """None leaves it as the session was created."""
    is_answered: bool = False
    is_from_transcript: bool = False
    """The history is the one that the agent has saved, and no request has come since."""
    request_size: int = 0
    refusal: Sequence[object] | None = None
    fixed_secrets: Sequence[str] = ()


class _HistoryColumns(NamedTuple):
    position: int
    blob: int
    items: str
    digests: bytes


class HistoryRow(NamedTuple):
    position: int
    text: str
    ids: list[int]
    digests: tuple[bytes, ...]


class ConversationTables:
    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction
        self._connection = transaction.connection

    def head(self) -> Head:
        return Head(**self._transaction.setting("conversation"))

    def set_head(self, head: Head) -> None:
        self._transaction.set(conversation=asdict(head))

    def history_since(self, serial: int) -> Iterator[HistoryRow]:
        """From the first row that a later change wrote."""
        query = """SELECT position, blob, items, digests FROM history
            WHERE position >= (SELECT min(position) FROM history WHERE serial > ?)
            ORDER BY position"""
        for row in self._connection.execute(query, (serial,)):
            position, blob, items, digests = checked(row, _HistoryColumns, "a row of `history`")
            starts = range(0, len(digests), DIGEST_BYTES)
            split = tuple(digests[start : start + DIGEST_BYTES] for start in starts)
            yield HistoryRow(position, load_text(self._connection, blob), json.loads(items), split)

    def history_from(self, position: int) -> dict[int, tuple[int, str, bytes]]:
        query = "SELECT position, blob, items, digests FROM history WHERE position >= ?"
        return {row[0]: row[1:] for row in self._connection.execute(query, (position,))}

    def store_message(self, text: str) -> int:
        return store_text(self._connection, text, is_listed=False)

    def put_history(self, position: int, serial: int, row: tuple[int, str, bytes]) -> None:
        query = "INSERT OR REPLACE INTO history VALUES (?, ?, ?, ?, ?)"
        self._connection.execute(query, (position, serial, *row))

    def cut_history(self, length: int) -> None:
        self._connection.execute("DELETE FROM history WHERE position >= ?", (length,))

    def counts(self) -> tuple[int, int, int]:
        """How far `links`, `bindings` and `parts` reach."""
        tables = ("links", "bindings", "parts")
        query = ", ".join(f"(SELECT coalesce(max(id), 0) FROM {table})" for table in tables)
        links, bindings, parts = self._connection.execute(f"SELECT {query}").fetchone()
        return links, bindings, parts

    def links_after(self, count: int) -> Iterator[Link]:
        query = "SELECT parent, item, digest FROM links WHERE id > ? ORDER BY id"
        return map(Link._make, self._connection.execute(query, (count,)))

    def add_links(self, links: Iterable[Link]) -> None:
        self._connection.executemany("INSERT INTO links VALUES (NULL, ?, ?, ?)", links)

    def bindings_after(self, count: int) -> dict[tuple[int, str], Binding]:
        query = "SELECT item, thinking, prefix, setup FROM bindings WHERE id > ? ORDER BY id"
        return {row[:2]: Binding(*row[2:]) for row in self._connection.execute(query, (count,))}

    def add_bindings(self, bindings: dict[tuple[int, str], Binding]) -> None:
        rows = [(*key, *binding) for key, binding in bindings.items()]
        self._connection.executemany("INSERT INTO bindings VALUES (NULL, ?, ?, ?, ?)", rows)

    def request_ending_at(self, item: int) -> Binding | None:
        query = "SELECT prefix, setup FROM requests WHERE last_item = ?"
        row = self._connection.execute(query, (item,)).fetchone()
        return Binding(*row) if row else None

    def put_request(self, last_item: int, binding: Binding | None) -> None:
        if binding is None:
            self._connection.execute("DELETE FROM requests WHERE last_item = ?", (last_item,))
        else:
            query = "INSERT OR REPLACE INTO requests VALUES (?, ?, ?)"
            self._connection.execute(query, (last_item, *binding))

    def parts_after(self, count: int) -> list[str]:
        rows = self._connection.execute("SELECT name FROM parts WHERE id > ?", (count,))
        return [name for (name,) in rows]

    def add_parts(self, names: Iterable[str]) -> None:
        rows = [(name,) for name in names]
        self._connection.executemany("INSERT OR IGNORE INTO parts VALUES (NULL, ?)", rows)

    def edits(self, known: Edits) -> Edits:
        """An edit that equals a `known` one is that very object, so nothing is composed again."""
        rows = self._connection.execute("SELECT item, edit FROM edits").fetchall()
        reader = EditReader(self._transaction)
        stored = ((item, reader.read(text)) for item, text in rows)
        return {item: known[item] if known.get(item) == edit else edit for item, edit in stored}

    def put_edits(self, old: Edits, new: Edits) -> None:
        gone = [(item,) for item in old if item not in new]
        rows = [(item, edit_as_json(edit)) for item, edit in new.items() if old.get(item) != edit]
        self._connection.executemany("DELETE FROM edits WHERE item = ?", gone)
        self._connection.executemany("INSERT OR REPLACE INTO edits VALUES (?, ?)", rows)
