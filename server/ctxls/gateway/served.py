"""One conversation while a gateway serves it. All work on its session runs on its own thread."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from ctxls.core.errors import CtxlsError, describe_bug
from ctxls.engine.errors import StorageError
from ctxls.engine.served import ServedSession
from ctxls.gateway.marks import MarkedHistory
from ctxls.store import disk
from ctxls.store.conversations import StoredConversation, Summary

T = TypeVar("T")


@dataclass(frozen=True)
class GatewayInfo:
    """What a conversation needs to know of its gateway."""

    folder: Path
    agent: str | None
    project: str | None
    warn: Callable[[str], None]


class ServedConversation:
    def __init__(self, stored: StoredConversation, summary: Summary, gateway: GatewayInfo) -> None:
        self.stored = stored
        self.summary = summary
        self.history = MarkedHistory()
        self.users = 0
        """How many requests are under way."""
        self.latest_turn: Any = None
        """The exchange of its latest turn."""
        self._gateway = gateway
        self._session: ServedSession | None = None
        self._worker = ThreadPoolExecutor(1)
        self._mutex = threading.Lock()

    @property
    def path(self) -> Path:
        return self.stored.live_file

    @property
    def may_have_edits(self) -> bool:
        return self.stored.may_have_edits(self.summary)

    def update(self, **changes: Any) -> None:
        with self._mutex:
            self.summary = replace(self.summary, **changes)

    def submit(self, job: Callable[[ServedSession], T]) -> Future[T]:
        return self._worker.submit(self._run, job)

    def submit_quietly(self, job: Callable[[ServedSession], object]) -> None:
        """For what no request waits for, where a failure is only worth a warning."""
        self.submit(job).add_done_callback(self.warn_of_failure)

    def warn_of_failure(self, done: Future[Any]) -> None:
        if error := done.exception():
            cause = error if isinstance(error, CtxlsError | OSError) else describe_bug(error)
            self._gateway.warn(f"{self.path} may be out of date: {cause}")

    def when_idle(self) -> Future[None]:
        return self._worker.submit(lambda: None)

    def close(self) -> None:
        self._worker.shutdown()

    def _run(self, job: Callable[[ServedSession], T]) -> T:
        try:
            return job(self._open())
        except StorageError:
            self._session = None
            raise
        except OSError as error:
            self._session = None
            raise StorageError(f"Cannot write {self.path}: {disk.explain(error)}.") from error

    def _open(self) -> ServedSession:
        if not self.stored.directory.exists():
            self._start_anew()
        if self._session is None:
            session = ServedSession.create(
                self.stored.directory,
                dialect=self.summary.dialect,
                project=self._gateway.project,
                exist_ok=True,
            )
            session.on_written = self._write_summary
            self.stored.flow.claim(self._gateway.folder)
            self._session = session
        return self._session

    def _start_anew(self) -> None:
        tombstone = self.stored.tombstone(self._gateway.folder)
        if self.summary.has_edits and not tombstone.exists():
            raise StorageError(f"{self.stored.directory} was removed, and its edits with it.")
        disk.remove(tombstone)
        self._session = None
        self.update(has_edits=False, stamp="")

    def _write_summary(self, has_edits: bool) -> None:
        self.update(has_edits=has_edits, stamp=self.stored.stamp())
        self.stored.write(self.summary)
