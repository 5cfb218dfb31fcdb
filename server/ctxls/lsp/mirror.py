"""Keeps the latest state of a live file, and tells when it changes."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from ctxls.core.errors import describe_bug
from ctxls.hosts.host import Description
from ctxls.store.watching import Watcher
from ctxls.workspace.bases import Bases
from ctxls.workspace.live_file import FileState, LiveFile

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
        self.conflict_tokens: dict[str, str] = {}
        """Of the conflict that each tab was last asked about, by its base's name or its URI."""
        self.writer = ThreadPoolExecutor(1)
        """Keeps this file's writes in order. While it waits for a lock, other files go on."""
        self._watcher: Watcher | None = None

    def inspect(self) -> FileState:
        """Reads the disk, so it belongs on a worker."""
        file_state = self.live.inspect()
        # Only a gateway's conversation changes its description, as when the model is switched.
        if self.live.format.keeps_parts:
            self.description = self.live.host.describe()
        return file_state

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
            self._watcher = Watcher(lambda: self.live.host.watched_files(), inspect_again)

    def stop_watching(self) -> Watcher | None:
        watcher, self._watcher = self._watcher, None
        self.live.host.is_watched = False
        if watcher:
            watcher.stop()
        return watcher
