"""Reads and adds to an agent's SQLite database, which the agent may have open."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from ctxls.agents.saved import TranscriptError, WriteBackRefusedError

_READ_WAIT_SECONDS = 1
_WRITE_WAIT_SECONDS = 3


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    """One consistent state. Any failure becomes a `TranscriptError`."""
    # Even a read-only connection would leave a log and its index beside a closed database.
    is_in_use = any(map(Path.exists, journals_of(path.resolve())))
    try:
        options = "mode=ro" if is_in_use else "immutable=1"
        with closing(_connect(path, options, _READ_WAIT_SECONDS)) as connection:
            connection.execute("BEGIN")
            yield connection
    except sqlite3.Error as error:
        raise TranscriptError(f"Cannot read {path}: {_explain(error)}") from error


@contextmanager
def writing(path: Path) -> Iterator[sqlite3.Connection]:
    """One transaction. Any failure of the database becomes a `WriteBackRefusedError`."""
    try:
        with closing(_connect(path, "mode=rw", _WRITE_WAIT_SECONDS)) as connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection
            connection.execute("COMMIT")
    except sqlite3.Error as error:
        raise WriteBackRefusedError(f"Cannot write to {path}: {_explain(error)}") from error


def select(connection: sqlite3.Connection, query: str, *values: object) -> list[dict[str, Any]]:
    return [dict(row) for row in connection.execute(query, values)]


def insert(connection: sqlite3.Connection, table: str, row: Mapping[str, object]) -> None:
    """Leaves out the values for which this version of the table has no column."""
    columns = [each["name"] for each in select(connection, f"PRAGMA table_info({table})")]
    known = [name for name in columns if name in row]
    names = ", ".join('"' + name.replace('"', '""') + '"' for name in known)
    query = f"INSERT INTO {table} ({names or 'id'}) VALUES ({', '.join('?' * (len(known) or 1))})"
    connection.execute(query, [_storable(row[name]) for name in known])


def journals_of(path: Path) -> list[Path]:
    return [path.with_name(path.name + ending) for ending in ("-wal", "-journal")]


def _connect(path: Path, options: str, wait: float) -> sqlite3.Connection:
    if not path.is_file():
        raise TranscriptError(f"{path} is missing, or is not a regular file.")
    address = f"{path.resolve().as_uri()}?{options}"
    connection = sqlite3.connect(address, wait, isolation_level=None, uri=True)
    connection.row_factory = sqlite3.Row
    connection.text_factory = lambda data: data.decode(errors="replace")
    return connection


def _storable(value: object) -> object:
    """SQLite takes no half of a surrogate pair."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


def _explain(error: sqlite3.Error) -> str:
    match getattr(error, "sqlite_errorcode", 0) & 0xFF:
        case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
            return "another program has locked it. Try again when that one has finished."
        case sqlite3.SQLITE_FULL:
            return "the disk is full."
        case sqlite3.SQLITE_ERROR | sqlite3.SQLITE_CONSTRAINT:
            return f"its tables are of a version that ctxls does not know ({error}). Update ctxls."
    return f"{error}."
