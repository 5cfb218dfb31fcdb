"""Keeps the latest look at a live file, and tells when there is a new one."""

import logging
from collections.abc import Callable
from pathlib import Path

from ctxls.core.errors import describe_bug
from ctxls.store.watching import Watcher
from ctxls.workspace.bases import Bases
from ctxls.workspace.live_file import LiveFile, Look


class Mirror:
    """`look` belongs to the event loop; the other threads take their own."""

    def __init__(self, path: Path, window: int | None) -> None:
        self.live = LiveFile(path, window)
        self.bases = Bases(self.live)
        self.look: Look | None = None
        self._watcher: Watcher | None = None

    def watch(self, on_look: Callable[[Look], None]) -> None:
        def look_again() -> None:
            try:
                on_look(self.live.look())
            except Exception as error:
                logging.getLogger(__name__).error("Cannot look at a file: %s", describe_bug(error))

        if self._watcher is None:
            self.live.host.is_watched = True
            self._watcher = Watcher(lambda: self.live.host.watched_files(), look_again)

    def stop_watching(self) -> Watcher | None:
        watcher, self._watcher = self._watcher, None
        self.live.host.is_watched = False
        if watcher:
            watcher.stop()
        return watcher
