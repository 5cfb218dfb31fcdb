"""Searches all that ctxls has written."""

import sqlite3
import zlib
from contextlib import closing


def holders(secret, *folders):
    """The files that hold it, a ledger's compressed blobs included."""
    files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return [path for path in files if any(secret.encode() in data for data in _contents(path))]


def _contents(path):
    yield path.read_bytes()
    if path.suffix == ".sqlite3":
        with closing(sqlite3.connect(path)) as connection:
            blobs = connection.execute("SELECT data FROM blobs").fetchall()
        yield from (zlib.decompress(data) for (data,) in blobs)
