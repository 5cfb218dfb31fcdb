"""Replaces a file atomically, and tells what stood there if it was not what the caller read."""

import glob
import os
import secrets
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ctxls.store import disk, writers

_MARK = ".ctxls-"


class OvertakenError(Exception):
    """Another writer got there first. Nothing was replaced."""


def _temporary_beside(path: Path) -> Path:
    return path.with_name(f".{path.name}{_MARK}{secrets.token_hex(6)}")


def clear_leftovers(path: Path) -> None:
    """Removes the temporary files of a killed save. Call it under the file's lock."""
    for leftover in path.parent.glob(f".{glob.escape(path.name)}{_MARK}*"):
        disk.remove(leftover)


def replace(path: Path, data: bytes, expected: bytes, mode: int) -> bytes | None:
    """Puts `data` in place of `expected`, and never creates `path`.

    Where files can be exchanged, this always writes, and returns the displaced bytes if they
    were not `expected`. Elsewhere it compares first, and raises `OvertakenError` instead.
    """
    temporary = _temporary_beside(path)
    try:
        disk.write_new(temporary, data, mode, path.stat())
        if disk.exchange(temporary, path):
            displaced = _read_displaced(temporary, path)
        elif (displaced := writers.read_whole(path)[0]) == expected:
            disk.rename(temporary, path)
        else:
            raise OvertakenError
    finally:
        with suppress(OSError):
            disk.remove(temporary)
    return None if displaced == expected else displaced


def _read_displaced(temporary: Path, path: Path) -> bytes:
    """A text that cannot be read whole cannot be merged forward either, so it goes back."""
    try:
        if writers.is_open(temporary):
            raise writers.BeingWrittenError(path)
        return disk.read(temporary)[0]
    except disk.UnreadableFileError:
        disk.exchange(temporary, path)
        raise


@contextmanager
def staged(
    path: Path, data: Iterable[bytes], replaces: os.stat_result | None = None
) -> Iterator[Path]:
    """A whole, hidden file beside `path`, for the caller to check and move there."""
    clear_leftovers(path)
    temporary = _temporary_beside(path)
    mode = stat.S_IMODE(replaces.st_mode) if replaces else disk.PRIVATE_FILE
    try:
        disk.write_new(temporary, data, mode, replaces)
        yield temporary
    finally:
        with suppress(OSError):
            disk.remove(temporary)
    # The file is in place, so a failure here must not be reported as if it were not.
    with suppress(OSError):
        disk.sync_directory(path.parent)


def write_private(
    path: Path, data: bytes, rename: Callable[[Path, Path], None] | None = None
) -> None:
    """Creates or replaces one of our own files. `rename` is another way to put it in place."""
    disk.make_private_directory(path.parent)
    temporary = _temporary_beside(path)
    try:
        disk.write_new(temporary, data)
        (rename or disk.rename)(temporary, path)
    finally:
        disk.remove(temporary)
    disk.sync_directory(path.parent)
