"""Stores each text once, however many revisions hold it.

A *manifest* names a row of texts: the differences between successive blob IDs, as little-endian
64-bit integers, compressed. A conversation grows in order, so that takes a few dozen bytes.
"""

import hashlib
import sqlite3
import struct
import zlib
from collections.abc import Sequence
from itertools import accumulate
from operator import sub
from typing import NewType

Manifest = NewType("Manifest", bytes)

_FASTEST = 1
_SPARE_CACHED_CHARACTERS = 1 << 20


def pack(ids: Sequence[int]) -> Manifest:
    return Manifest(
        zlib.compress(struct.pack(f"<{len(ids)}q", *map(sub, ids, [0, *ids])), _FASTEST)
    )


def unpack(manifest: Manifest) -> list[int]:
    data = zlib.decompress(manifest)
    return list(accumulate(struct.unpack(f"<{len(data) // 8}q", data)))


def store_text(connection: sqlite3.Connection, text: str, *, is_listed: bool = True) -> int:
    """A text that no manifest will list gets a negative ID, so that theirs stay consecutive."""
    data = text.encode("utf-8", "surrogatepass")
    digest = hashlib.sha256(data).digest()
    row = connection.execute("SELECT id FROM blobs WHERE digest = ?", (digest,)).fetchone()
    if row is None:
        values = (digest, zlib.compress(data, _FASTEST))
        new_id = "NULL" if is_listed else "(SELECT min(coalesce(min(id), 0), 0) - 1 FROM blobs)"
        query = f"INSERT INTO blobs VALUES ({new_id}, ?, ?)"
        return connection.execute(query, values).lastrowid or 0
    return int(row[0])


def load_text(connection: sqlite3.Connection, blob: int) -> str:
    row = connection.execute("SELECT data FROM blobs WHERE id = ?", (blob,)).fetchone()
    if row is None or not isinstance(row[0], bytes):
        raise sqlite3.DatabaseError(f"blob {blob} is missing")
    return zlib.decompress(row[0]).decode("utf-8", "surrogatepass")


class BlobCache:
    """Remembers the latest row of texts, so that the next one costs only what is new in it."""

    def __init__(self) -> None:
        self._ids: dict[str, int] = {}
        self._texts: dict[int, str] = {}
        self._characters = 0

    def store(self, connection: sqlite3.Connection, texts: Sequence[str]) -> Manifest:
        known = zip(map(self._ids.get, texts), texts, strict=True)
        ids = [blob or self._note(store_text(connection, text), text) for blob, text in known]
        self._shed(ids, texts)
        return pack(ids)

    def load(
        self, connection: sqlite3.Connection, manifest: Manifest, in_memory: Sequence[str] = ()
    ) -> list[str]:
        """A text that equals one of those `in_memory` is not held a second time."""
        ids = unpack(manifest)
        if missing := sorted(set(ids).difference(self._texts)):
            shared = dict(zip(in_memory, in_memory, strict=True))
            for blob in missing:
                text = load_text(connection, blob)
                self._note(blob, shared.get(text, text))
        texts = list(map(self._texts.__getitem__, ids))
        self._shed(ids, texts)
        return texts

    def _note(self, blob: int, text: str) -> int:
        self._ids[text], self._texts[blob] = blob, text
        self._characters += len(text)
        return blob

    def _shed(self, ids: Sequence[int], texts: Sequence[str]) -> None:
        characters = sum(map(len, texts))
        if self._characters > 2 * characters + _SPARE_CACHED_CHARACTERS:
            self._ids = dict(zip(texts, ids, strict=True))
            self._texts = dict(zip(ids, texts, strict=True))
            self._characters = characters
