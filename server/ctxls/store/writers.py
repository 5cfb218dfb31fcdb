"""Tells whether a plain editor is still writing a file, which it truncates and then fills.

Half such a file reads as a deletion of the rest. Linux and Windows say whether any program has a
file open for writing. Elsewhere only the time of the last write can tell.
"""

import os
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from ctxls.store import disk

PATIENCE_SECONDS = 5.0
_POLL_SECONDS = 0.005
# A program that has written nothing for this long is done, though it never closed the file.
_ABANDONED_SECONDS = 30.0
_LONGEST_GAP_BETWEEN_WRITES_SECONDS = 0.25
_MOST_READS = 5
_SHARING_VIOLATION = 32
_SHARE_READ_AND_DELETE = 5

_grants_leases: dict[int, bool] = {}


class BeingWrittenError(disk.UnreadableFileError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"Another program is still writing {path}. Try again when it is done.")


def is_open(path: Path, *, was_moved: bool = False) -> bool:
    """Whether a program has it open for writing. Pass `was_moved` after a rename or a link."""
    try:
        if (answer := _ask_system(path)) is not None:
            return answer
        status = path.stat()
    except OSError:
        return False
    # A file that came whole, by a rename, has changed since it was last written.
    is_in_place = was_moved or status.st_ctime_ns == status.st_mtime_ns
    return is_in_place and _age(status) < _LONGEST_GAP_BETWEEN_WRITES_SECONDS


def is_being_written(path: Path, *, was_moved: bool = False) -> bool:
    with suppress(OSError):
        return is_open(path, was_moved=was_moved) and _age(path.stat()) < _ABANDONED_SECONDS
    return False


def wait_until_written(paths: Callable[[], Iterable[Path]]) -> None:
    """Gives up on a writer that has stalled. Never call it under a lock."""

    def is_active(path: Path) -> bool:
        with suppress(OSError):
            return _age(path.stat()) < PATIENCE_SECONDS and is_open(path)
        return False

    deadline = time.monotonic() + PATIENCE_SECONDS
    while any(map(is_active, paths())) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)


def read_whole(path: Path, *, was_moved: bool = False) -> tuple[bytes, os.stat_result]:
    """As `disk.read`, but raises `BeingWrittenError` instead of returning a part."""
    for _ in range(_MOST_READS):
        data, status = disk.read(path)
        if is_being_written(path, was_moved=was_moved):
            break
        if is_unchanged(path, status):
            return data, status
    raise BeingWrittenError(path)


def is_unchanged(path: Path, status: os.stat_result) -> bool:
    with suppress(OSError):
        now = path.stat()
        return (now.st_size, now.st_mtime_ns) == (status.st_size, status.st_mtime_ns)
    return False


def _age(status: os.stat_result) -> float:
    return abs(time.time() - status.st_mtime)


if sys.platform == "linux":
    import fcntl

    def _ask_system(path: Path) -> bool | None:
        """Linux refuses a read lease on a file that is open for writing."""
        answer = _is_lease_refused(path)
        return None if answer and not _has_leases(path.parent) else answer

    def _is_lease_refused(path: Path) -> bool | None:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            # A writer that comes now breaks the lease, with a signal that is fatal by default.
            fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
        except OSError as error:
            return isinstance(error, BlockingIOError) or None
        finally:
            os.close(descriptor)
        return False

    def _has_leases(folder: Path) -> bool:
        """A network file system also refuses one on a file that nobody has open."""
        device = folder.stat().st_dev
        if device not in _grants_leases:
            with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
                (closed := Path(scratch, "closed")).touch()
                _grants_leases[device] = _is_lease_refused(closed) is False
        return _grants_leases[device]

elif sys.platform == "win32":
    import _winapi

    def _ask_system(path: Path) -> bool | None:
        """Opens it without sharing the right to write."""
        access, disposition = _winapi.GENERIC_READ, _winapi.OPEN_EXISTING
        try:
            handle = _winapi.CreateFile(
                str(path), access, _SHARE_READ_AND_DELETE, 0, disposition, 0, 0
            )
        except OSError as error:
            return error.winerror == _SHARING_VIOLATION
        _winapi.CloseHandle(handle)
        return False

else:

    def _ask_system(path: Path) -> bool | None:
        return None
