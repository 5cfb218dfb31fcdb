"""The lock that the engine and the guarded save share."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from ctxls.core.errors import CtxlsError
from ctxls.store import disk, lock_wait

_PATIENCE_SECONDS = 30
# Holders keep it for milliseconds, and a busy agent leaves only short gaps.
_POLL_SECONDS = 0.001


class LockError(CtxlsError):
    pass


@contextmanager
def locked(path: Path) -> Iterator[None]:
    # filelock would create the folder again after its owner removed it.
    if not path.parent.is_dir():
        raise LockError(f"The folder {path.parent} does not exist.")
    lock = filelock.FileLock(path, mode=disk.PRIVATE_FILE)

    def attempt(seconds: float) -> bool:
        with suppress(filelock.Timeout):
            lock.acquire(seconds, _POLL_SECONDS)
        return lock.is_locked

    try:
        if not lock_wait.wait_for(path, attempt, _PATIENCE_SECONDS):
            raise LockError(f"Another process has held {path} for {_PATIENCE_SECONDS} s.")
    except OSError as error:
        raise LockError(f"Cannot lock {path}: {disk.explain(error)}.") from error
    lock_wait.note_free(path)
    try:
        disk.give_to_owner_of_folder(path)
        yield
    finally:
        lock.release()
