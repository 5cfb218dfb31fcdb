"""Tells whether a gateway still runs.

Each has a folder with a lock in it. The system frees the lock however the process ends, whereas a
process ID may be reused.
"""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from ctxls.store import disk, places
from ctxls.store.lock import LockError, locked


def _lock_in(folder: Path) -> filelock.BaseFileLock:
    return filelock.FileLock(folder / "lock", mode=disk.PRIVATE_FILE)


def new_folder() -> Path:
    return places.gateways() / secrets.token_hex(8)


@contextmanager
def present(folder: Path) -> Iterator[None]:
    disk.make_private_directory(folder.parent)
    lock = _lock_in(folder)
    with locked(folder.parent / ".lock"):
        for other in folder.parent.glob("*/"):
            if not _is_held(other):
                shutil.rmtree(other, ignore_errors=True)
        disk.make_private_directory(folder)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
        shutil.rmtree(folder, ignore_errors=True)


def is_running(folder: Path) -> bool:
    try:
        # One at a time, or each of two callers could take the other for the gateway.
        with locked(folder.parent / ".lock"):
            return folder.is_dir() and _is_held(folder)
    except (LockError, OSError):
        return False


def _is_held(folder: Path) -> bool:
    try:
        with _lock_in(folder).acquire(blocking=False):
            return False
    except filelock.Timeout:
        return True
