"""Tells when some files may have changed.

A watch on a file dies at its first atomic replacement, so this watches their folders. A folder
that is missing, or is removed and made again, is picked up at the next idle check. While the
system cannot watch, those checks alone notice changes.
"""

import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

_STEP_MILLISECONDS = 5
_LONGEST_BURST_MILLISECONDS = 30
_IDLE_CHECK_MILLISECONDS = 500

_Stamp = tuple[int, int, int] | None


class Watcher:
    """Calls `on_change` on its own thread, once at the start and then as a hint of change.

    `probe` is polled, for a change that touches no file.
    """

    def __init__(
        self,
        files: Callable[[], Collection[Path]],
        on_change: Callable[[], None],
        probe: Callable[[], object] = lambda: None,
    ) -> None:
        self._files = files
        self._on_change = on_change
        self._probe = probe
        self._probed: object = None
        self._next_probe = 0.0
        self._stopped = threading.Event()
        self._stamps: dict[Path, _Stamp] = {}
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()

    def join(self) -> None:
        self._thread.join()

    def _run(self) -> None:
        while not self._stopped.is_set():
            self._notice(certain=False)
            # watchfiles raises RuntimeError if the system has no watch left or a name is not UTF-8.
            with suppress(OSError, RuntimeError, UnicodeError):
                if folders := self._folders():
                    self._watch(folders)
                    continue
            self._stopped.wait(_IDLE_CHECK_MILLISECONDS / 1000)

    def _watch(self, folders: dict[Path, int]) -> None:
        """Returns when the set of folders has changed."""
        import watchfiles  # It is slow to load, and the first diagnostics do not need it.

        for events in watchfiles.watch(
            *folders,
            watch_filter=None,
            recursive=False,
            debounce=_LONGEST_BURST_MILLISECONDS,
            step=_STEP_MILLISECONDS,
            rust_timeout=_IDLE_CHECK_MILLISECONDS,
            yield_on_timeout=True,
            stop_event=self._stopped,
        ):
            touched = {Path(path) for _, path in events}
            self._notice(certain=not touched.isdisjoint(self._files()))
            if self._folders() != folders or not touched.isdisjoint(folders):
                return

    def _notice(self, *, certain: bool) -> None:
        stamps = {path: _stamp(path) for path in self._files()}
        probed = self._probed
        if time.monotonic() >= self._next_probe:
            self._next_probe = time.monotonic() + _IDLE_CHECK_MILLISECONDS / 1000
            probed = self._probe()
        if certain or stamps != self._stamps or probed != self._probed:
            self._stamps, self._probed = stamps, probed
            self._on_change()

    def _folders(self) -> dict[Path, int]:
        stamps = {path.parent: _stamp(path.parent) for path in self._files()}
        return {folder: stamp[0] for folder, stamp in stamps.items() if stamp}


def _stamp(path: Path) -> _Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size
