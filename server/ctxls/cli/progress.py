"""A progress bar on standard error, for a terminal only."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import typer

_QUIET_SECONDS = 0.3
_UPDATES = 100


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[], None]]:
    """Gives a function to call after each step. Work that ends at once shows no bar."""
    bar = typer.progressbar(
        length=total,
        label=label,
        file=sys.stderr,
        hidden=not sys.stderr.isatty(),
    )
    started, done, shown = time.monotonic(), 0, 0
    with ExitStack() as stack:

        def advance() -> None:
            nonlocal done, shown
            done += 1
            is_due = done - shown > total // _UPDATES or done == total
            if is_due and time.monotonic() - started >= _QUIET_SECONDS:
                if not shown:
                    stack.enter_context(bar)
                bar.update(done - shown)
                shown = done

        yield advance


@contextmanager
def reading_progress() -> Iterator[Callable[[int, int], None]]:
    """Gives a function that takes the bytes of a transcript read so far, and their total."""
    with progress("Reading", _UPDATES) as advance:
        done = 0

        def report(read: int, total: int) -> None:
            nonlocal done
            while done < min(read, total) * _UPDATES / total:
                done += 1
                advance()

        yield report
