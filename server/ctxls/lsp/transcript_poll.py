"""Keeps an open conversation up to date with its agent's transcript."""

import logging
import time
from pathlib import Path

from ctxls.core.errors import CtxlsError, describe_bug

# A transcript is read whole, so a large one that keeps growing must not take all the time.
_REST_PER_SECOND_OF_WORK = 4


class TranscriptPoll:
    def __init__(self, live_file: Path) -> None:
        self._live_file = live_file
        self._next_time = 0.0
        self.failure: str | None = None
        """Why the live file may lack the agent's latest turns."""

    def run(self) -> None:
        from ctxls.workspace.saved.opener import follow  # A server starts sooner without it.

        if (started := time.monotonic()) < self._next_time:
            return
        try:
            follow(self._live_file)
            self.failure = None
        except (CtxlsError, OSError) as error:
            self.failure = str(error)
        except Exception as error:
            logging.getLogger(__name__).error("Cannot follow a transcript: %s", describe_bug(error))
            self.failure = "Its transcript cannot be read."
        ended = time.monotonic()
        self._next_time = ended + (ended - started) * _REST_PER_SECOND_OF_WORK
