"""Lets a gateway finish its writes when it is told to stop."""

import asyncio
import signal
import sys
from collections.abc import Callable


async def until_stopped(announce: Callable[[], None]) -> None:
    """Calls `announce` once a signal would be handled."""
    loop, stopped = asyncio.get_running_loop(), asyncio.Event()
    numbers = [signal.SIGINT, signal.SIGTERM]
    if sys.platform == "win32":
        numbers.append(signal.SIGBREAK)
    previous = [
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stopped.set))
        for number in numbers
    ]
    try:
        announce()
        await stopped.wait()
    finally:
        for number, handler in zip(numbers, previous, strict=True):
            signal.signal(number, handler)
