"""One live file, and what a look at it and its host shows."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from ctxls.analysis.snapshot import Snapshot
from ctxls.core.document import AnyDocument
from ctxls.core.encoding import decode, encode
from ctxls.core.errors import CtxlsError
from ctxls.hosts.engine import EngineHost
from ctxls.hosts.host import OnDisk, Standing
from ctxls.hosts.table import canonical, host_of
from ctxls.store import disk
from ctxls.store.lock import LockError


@dataclass(frozen=True)
class Look:
    serial: int
    """A later look has a higher one."""
    standing: Standing
    on_disk: OnDisk | None
    problem: disk.UnreadableFileError | None

    @property
    def data(self) -> bytes:
        return encode(self.document.text)

    @property
    def document(self) -> AnyDocument:
        if self.on_disk is None:
            raise self.problem or CtxlsError("The file cannot be read.")
        return self.on_disk.document


class LiveFile:
    def __init__(self, path: Path, window: int | None = None) -> None:
        self.path = canonical(path)
        self.host = host_of(self.path)
        self.format = self.host.format
        self.window = window
        """For a host that does not tell its own."""
        self._recent: AnyDocument | None = None
        self._serials = count()
        self._mutex = threading.RLock()

    def parse(self, text: str) -> AnyDocument:
        """Shares its blocks with the file as last seen."""
        return self._recent.with_text(text) if self._recent else self.format.parse(text)

    @contextmanager
    def locked(self) -> Iterator[None]:
        with self._mutex, self.host.lock():
            yield

    def look(self, *, record: bool = True) -> Look:
        with self._mutex, ExitStack() as stack:
            if not isinstance(self.host, EngineHost) and EngineHost.owns(self.path):
                self.host = host_of(self.path)
            # Where the lock cannot be had, as in a read-only folder, a look is still of use.
            with suppress(LockError):
                if record and self.host.keeps_history():
                    stack.enter_context(self.host.lock())
            return self.look_while_locked(record=record)

    def look_while_locked(self, *, record: bool = True, known: AnyDocument | None = None) -> Look:
        """`known` is a text that the file probably holds, and so need not be parsed again."""
        on_disk, problem = None, None
        try:
            data, status = disk.read(self.path)
            self._recent = known or self._recent
            self._recent = self.parse(decode(data))
            on_disk = OnDisk(self._recent, status)
        except disk.UnreadableFileError as error:
            problem = error.with_traceback(None)
        standing = self.host.look(on_disk, record=record)
        budget = standing.facts.budget
        budget = replace(budget, window=budget.window or self.window)
        standing = replace(standing, facts=replace(standing.facts, budget=budget))
        if problem:
            standing = replace(standing, detail=str(problem))
        return Look(next(self._serials), standing, on_disk, problem)

    def snapshot(self, look: Look) -> Snapshot:
        return Snapshot(self.format, look.document, look.standing.facts)
