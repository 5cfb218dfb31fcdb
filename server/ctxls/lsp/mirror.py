"""Keeps the latest state of a live file, and tells when it changes."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from ctxls.core.errors import CtxlsError, describe_bug
from ctxls.core.redaction import Redactions
from ctxls.hosts.engine import EngineHost
from ctxls.hosts.host import Description
from ctxls.hosts.session_files import SessionFiles
from ctxls.lsp.transcript_poll import TranscriptPoll
from ctxls.store.flow_file import FlowFile
from ctxls.store.ledger_purge import purge_count
from ctxls.store.watcher import Watcher
from ctxls.workspace.bases import Bases
from ctxls.workspace.live_file import FileState, LiveFile
from ctxls.workspace.names import name_of

T = TypeVar("T")
# Each holds the file's bytes, and an editor that stops reading stalls the event loop.
_MOST_WAITING_STATES = 8


class Mirror:
    """`file_state` belongs to the event loop; other threads call `inspect` for their own."""

    def __init__(self, path: Path, window: int | None) -> None:
        self.live = LiveFile(path, window)
        self.bases = Bases(self.live)
        self.file_state: FileState | None = None
        self.description = Description()
        self.name = ""
        self.has_ended = False
        """The gateway that last served it is gone."""
        self.has_store = False
        """Its agent saves conversations in a way that ctxls knows."""
        self.transcript = TranscriptPoll(path)
        self.purges = 0
        self.erased = Redactions()
        """What purges have erased, as far as is known. No buffer may hold it again."""
        self.conflict_tokens: dict[str, str] = {}
        """Of the conflict that each tab was last asked about, by its base's name or its URI."""
        self.writer = ThreadPoolExecutor(1)
        """Keeps this file's writes in order. While it waits for a lock, other files go on."""
        self._flow = FlowFile(path)
        self._watcher: Watcher | None = None

    def inspect(self) -> FileState:
        """Reads the disk, so it belongs on a worker."""
        file_state = self.live.inspect()
        self.has_ended = bool(self._flow.read().gateway) and not self._flow.current().gateway
        is_purged = self._notice_purge()
        # Once it has a prompt, only a gateway's conversation changes its description.
        if self.live.format.keeps_parts or is_purged or not self.description.prompt:
            self.description = self.live.host.describe()
            self.name = name_of(self.live, self.description)
            self.has_store = _has_store(self.description.agent)
        return file_state

    def _notice_purge(self) -> bool:
        """Another process may have made it."""
        with suppress(CtxlsError):
            if (purges := purge_count(self.live.host.ledger)) != self.purges:
                self.bases.clear_memory()
                if isinstance(self.live.host, EngineHost):
                    self.erased |= SessionFiles(self.live.path.parent).redactions.read()
                self.purges = purges
                return True
        return False

    async def write(self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self.writer.submit(work))

    def watch(self, on_change: Callable[[FileState], None]) -> None:
        """Calls `on_change` on the running event loop."""
        loop = asyncio.get_running_loop()
        waiting: deque[FileState] = deque(maxlen=_MOST_WAITING_STATES)

        def hand_over() -> None:
            if waiting:
                on_change(waiting.popleft())

        def inspect_again() -> None:
            try:
                waiting.append(self.inspect())
            except Exception as error:
                logging.getLogger(__name__).error("Cannot inspect a file: %s", describe_bug(error))
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(hand_over)

        if self._watcher is None:
            self.live.host.is_watched = True
            self._watcher = Watcher(
                lambda: self.live.host.watched_files(), inspect_again, self._probe
            )

    def _probe(self) -> object:
        """Neither a killed gateway nor an agent that runs without one changes a watched file."""
        if self.has_store:
            self.transcript.run()
        return self._flow.current().gateway, self.transcript.failure

    def stop_watching(self) -> Watcher | None:
        watcher, self._watcher = self._watcher, None
        self.live.host.is_watched = False
        if watcher:
            watcher.stop()
        return watcher


def _has_store(agent: str | None) -> bool:
    if agent is None:
        return False
    from ctxls.agents.table import AGENTS  # A server starts sooner without it.

    return agent in AGENTS and AGENTS[agent].store is not None
