"""Work done progress, for a request that brings a token."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from lsprotocol import types

from ctxls.lsp.positions import Json
from ctxls.lsp.server import Server


@contextmanager
def reading_progress(
    server: Server, token: int | str | None
) -> Iterator[Callable[[int, int], None]]:
    """Gives a function for a worker, which takes the bytes read so far and their total."""
    loop, shown = asyncio.get_running_loop(), 0

    def send(value: Json) -> None:
        if token is not None:
            server.protocol.send_notification(types.PROGRESS, {"token": token, "value": value})

    def report(read: int, total: int) -> None:
        nonlocal shown
        if (percentage := 100 * min(read, total) // max(total, 1)) > shown:
            shown = percentage
            loop.call_soon_threadsafe(send, {"kind": "report", "percentage": percentage})

    send({"kind": "begin", "title": "Reading the transcript", "percentage": 0})
    try:
        yield report
    finally:
        send({"kind": "end"})
