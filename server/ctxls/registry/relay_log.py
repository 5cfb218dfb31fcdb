"""Keeps the keys of the replies that a conversation was given, for rebuilding the index.

A key covers the whole history that the reply answered, and a ledger holds only the latest history.
"""

import struct
from collections.abc import Sequence
from contextlib import suppress

from ctxls.store import disk
from ctxls.store.conversations import StoredConversation

_FILE_NAME = "relayed-keys"
_KEY = struct.Struct(">q")


def add(stored: StoredConversation, keys: Sequence[int]) -> None:
    with suppress(OSError):  # The index has them too, and the reply must not fail.
        disk.append_unsynced(stored.directory / _FILE_NAME, b"".join(map(_KEY.pack, keys)))


def read(stored: StoredConversation) -> list[int]:
    try:
        data, _ = disk.read(stored.directory / _FILE_NAME)
    except disk.UnreadableFileError:
        return []
    return [key for (key,) in _KEY.iter_unpack(data[: len(data) - len(data) % _KEY.size])]
