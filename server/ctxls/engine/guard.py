"""Stands between a session and its files: the lock, the errors, and the stop after a failure."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ctxls.core.errors import CtxlsError
from ctxls.engine.errors import SessionError, StorageError, UncertainWriteError
from ctxls.hosts.session_files import LIVE_FILE_NAMES, SessionFiles
from ctxls.store import disk, writers
from ctxls.store.displaced import displaced_files
from ctxls.store.lock import locked

_REOPEN = "Open the session again to recover it, and see in its audit log what was stored."


class Guard:
    def __init__(self, files: SessionFiles) -> None:
        self._files = files
        self._has_failed = False

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except SessionError:
            raise
        except (CtxlsError, OSError) as error:
            raise StorageError(self._describe(error)) from error

    @contextmanager
    def locked(self) -> Iterator[None]:
        with self.reading():
            writers.wait_until_written(self._editable_files)
            with locked(self._files.lock):
                yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self.locked():
            if self._has_failed:
                raise UncertainWriteError(f"An earlier write did not finish. {_REOPEN}")
            # Set first, so that an interrupt at any point leaves it set.
            self._has_failed = True
            try:
                yield
            except (CtxlsError, OSError) as error:
                if isinstance(error, SessionError) and not isinstance(error, StorageError):
                    self._has_failed = False
                    raise
                raise UncertainWriteError(f"{self._describe(error)} {_REOPEN}") from error
            self._has_failed = False

    def _editable_files(self) -> Iterator[Path]:
        yield from map(self._files.live, LIVE_FILE_NAMES)
        with suppress(OSError):
            yield from (old.path for old in displaced_files(self._files.folder))

    def _describe(self, error: CtxlsError | OSError) -> str:
        if isinstance(error, OSError):
            return f"Cannot write in {self._files.folder}: {disk.explain(error)}."
        return str(error)
