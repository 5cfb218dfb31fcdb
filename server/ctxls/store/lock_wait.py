"""Waits for a file that another process has locked: once, for a bounded time, and not in silence.

One command makes many transactions. If each waited in full, a lock that is never released would
hold the command for minutes. So after one wait has run out, the next ones give up quickly.
"""

import logging
import time
from collections.abc import Callable
from pathlib import Path

from ctxls.core.inert import visible

_SILENT_SECONDS = 1.0
_QUICK_SECONDS = 0.2
_IMPATIENT_FOR_SECONDS = 30

_gave_up_at: dict[Path, float] = {}


def wait_for(path: Path, attempt: Callable[[float], bool], seconds: float) -> bool:
    """`attempt` tries for as long as it is told, and says whether it succeeded."""
    if path in _gave_up_at and time.monotonic() - _gave_up_at[path] < _IMPATIENT_FOR_SECONDS:
        return attempt(_QUICK_SECONDS)
    if attempt(min(_SILENT_SECONDS, seconds)):
        return True
    logging.getLogger(__name__).warning(
        "Waiting up to %g s for another process to unlock %s", seconds, visible(str(path))
    )
    if attempt(max(seconds - _SILENT_SECONDS, 0)):
        return True
    _gave_up_at[path] = time.monotonic()
    return False


def note_free(path: Path) -> None:
    """The lock that was given up on is gone, so the next one gets a full wait."""
    _gave_up_at.pop(path, None)
