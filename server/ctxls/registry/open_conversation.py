"""One conversation while a gateway serves it."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor
from typing import TYPE_CHECKING, Any, TypeVar

from ctxls.core.errors import CtxlsError, describe_bug
from ctxls.engine.errors import StorageError
from ctxls.engine.served import ServedSession
from ctxls.registry.entry import IndexEntry
from ctxls.registry.index import Index
from ctxls.registry.marks import MarkedHistory
from ctxls.registry.run import Run
from ctxls.registry.sessions import note_written, open_session
from ctxls.store import disk

if TYPE_CHECKING:
    from ctxls.registry.lease import ConversationLease

T = TypeVar("T")


class OpenConversation:
    """It lives on the event loop. Only its session is used elsewhere: by one job at a time."""

    def __init__(self, entry: IndexEntry, index: Index, run: Run, workers: Executor) -> None:
        self.entry = entry
        """As it was when the conversation was last found. The index has the latest."""
        self.stored = entry.stored
        self.history = MarkedHistory()
        """Of its latest turn."""
        self.leases: list[ConversationLease] = []
        self.latest_turn: ConversationLease | None = None
        self._index, self._run, self._workers = index, run, workers
        self._session: ServedSession | None = None
        self._was_opened = False
        self._turn = asyncio.Lock()
        self._jobs: set[asyncio.Task[Any]] = set()

    @property
    def is_idle(self) -> bool:
        return not self.leases and not self._jobs

    @property
    def may_have_edits(self) -> bool:
        return (self._index.get(self.entry.folder) or self.entry).may_have_edits

    @property
    def was_removed(self) -> bool:
        return self._was_opened and not self.stored.exists()

    async def ask(self, job: Callable[[ServedSession], T]) -> T:
        """The job runs to its end even if the request that waits for it is cancelled."""
        return await asyncio.shield(self._start(job))

    def tell(self, job: Callable[[ServedSession], object]) -> asyncio.Task[Any]:
        """For what no request depends on, where a failure is only worth a warning."""
        task = self._start(job)
        task.add_done_callback(self._warn_of_failure)
        return task

    async def settled(self) -> None:
        while self._jobs:
            await asyncio.wait(self._jobs)

    def _start(self, job: Callable[[ServedSession], T]) -> asyncio.Task[T]:
        task = asyncio.create_task(self._in_turn(job))
        self._jobs.add(task)
        task.add_done_callback(self._jobs.discard)
        # Whoever asked may have been cancelled, and then nobody wants the error.
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        return task

    async def _in_turn(self, job: Callable[[ServedSession], T]) -> T:
        async with self._turn:
            result = await asyncio.get_running_loop().run_in_executor(self._workers, self._do, job)
            if self._session:
                note_written(self._index, self.entry.folder, self._session.take_written())
            return result

    def _do(self, job: Callable[[ServedSession], T]) -> T:
        if self.was_removed:
            raise CtxlsError(f"Nothing was sent: {self.stored.live_file} was removed.")
        try:
            if self._session is None:
                self._session, self._was_opened = open_session(self.entry), True
                self.stored.flow.claim(self._run.folder, self._run.name)
            return job(self._session)
        except StorageError:
            self._session = None
            raise
        except OSError as error:
            self._session = None
            cause = disk.explain(error)
            raise StorageError(f"Cannot write {self.stored.live_file}: {cause}.") from error

    def _warn_of_failure(self, done: asyncio.Task[Any]) -> None:
        if not done.cancelled() and (error := done.exception()) and not self.was_removed:
            cause = error if isinstance(error, CtxlsError | OSError) else describe_bug(error)
            self._run.warn(f"{self.stored.live_file} may be out of date: {cause}")
