"""One live file, and its state as read from the disk and from its host."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import count
from pathlib import Path

from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.core.document import AnyDocument
from ctxls.core.encoding import decode
from ctxls.core.errors import CtxlsError
from ctxls.core.format import AnyFormat
from ctxls.hosts.engine import EngineHost
from ctxls.hosts.host import DiskFile, SyncStatus
from ctxls.hosts.table import canonical, host_of
from ctxls.hosts.thinking import thinking_by_first_line
from ctxls.store import disk, writers
from ctxls.store.lock import LockError
from ctxls.workspace.outputs import moved_file


@dataclass(frozen=True)
class FileState:
    serial: int
    """A later state has a higher one."""
    sync_status: SyncStatus
    on_disk: DiskFile | None
    data: bytes
    problem: disk.UnreadableFileError | None

    @property
    def document(self) -> AnyDocument:
        if self.on_disk is None:
            raise self.problem or CtxlsError("The file cannot be read.")
        return self.on_disk.document


class LiveFile:
    def __init__(self, path: Path, window: int | None = None) -> None:
        self.path = canonical(path)
        self.host = host_of(self.path)
        self.window = window
        """For a host that does not tell its own."""
        self._recent: tuple[bytes, AnyDocument] = (b"", self.format.parse(""))
        self._serials = count()
        self._mutex = threading.RLock()
        self._is_locked = False

    @property
    def format(self) -> AnyFormat:
        return self.host.format

    def parse(self, text: str) -> AnyDocument:
        """Shares its blocks with the file as last seen."""
        return self._recent[1].with_text(text)

    def expect(self, data: bytes, document: AnyDocument) -> None:
        """If the next inspection finds these bytes, it need not read them as text again."""
        self._recent = (data, document)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The holder may take it again."""
        with self._mutex, ExitStack() as stack:
            if not self._is_locked:
                stack.enter_context(self.host.lock())
                self._is_locked = True
                stack.callback(setattr, self, "_is_locked", False)
            yield

    def locked_to_save(self) -> AbstractContextManager[None]:
        """First lets a plain editor finish writing the file."""
        if not self._is_locked:
            writers.wait_until_written(lambda: [self.path])
        return self.locked()

    def inspect(self, *, record: bool = True) -> FileState:
        with self._mutex, ExitStack() as stack:
            if not isinstance(self.host, EngineHost) and EngineHost.owns(self.path):
                self.host = host_of(self.path)
                self._recent = (b"", self.format.parse(""))
            # Where the lock cannot be had, as in a read-only folder, the file can still be read.
            with suppress(LockError):
                if record and self.host.keeps_history():
                    stack.enter_context(self.locked())
            return self.inspect_while_locked(record=record)

    def inspect_while_locked(self, *, record: bool = True) -> FileState:
        on_disk, problem = None, None
        try:
            data, status = disk.read(self.path)
            if data != self._recent[0]:
                self.expect(data, self.parse(decode(data)))
            on_disk = DiskFile(self._recent[1], status)
        except disk.UnreadableFileError as error:
            problem = error.with_traceback(None)
            if isinstance(problem, disk.MissingFileError):
                problem = disk.MissingFileError(f"{problem} {self.host.absence}".rstrip())
        sync_status = self.host.inspect(on_disk, record=record)
        budget = sync_status.facts.budget
        budget = replace(budget, window=budget.window or self.window)
        facts = replace(
            sync_status.facts,
            budget=budget,
            moved_file=moved_file,
            logged_thinking=cache(partial(thinking_by_first_line, self.host.audit)),
        )
        sync_status = replace(sync_status, facts=facts)
        sync_status = replace(
            sync_status, detail=" ".join([sync_status.detail, *sync_status.remarks])
        )
        if problem:
            sync_status = replace(sync_status, detail=str(problem))
        return FileState(next(self._serials), sync_status, on_disk, self._recent[0], problem)

    def snapshot(self, file_state: FileState) -> DocumentSnapshot:
        return DocumentSnapshot(self.format, file_state.document, file_state.sync_status.facts)
