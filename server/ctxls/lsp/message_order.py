"""Keeps a document's messages in order while slow work for that document runs on a worker."""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import Any


class HeldMessages:
    """For a request that runs in a task, `dispatch` returns the event of that task's start."""

    def __init__(self, dispatch: Callable[[Any], asyncio.Event | None]) -> None:
        self._dispatch = dispatch
        self._queues: dict[str, deque[Any]] = {}
        self._drains: set[asyncio.Task[None]] = set()

    def hold(self, uri: str, until: asyncio.Future[None]) -> None:
        if uri not in self._queues:
            self._queues[uri] = deque()
            drain = asyncio.create_task(self._drain(uri))
            self._drains.add(drain)
            drain.add_done_callback(self._drains.discard)
        self._queues[uri].appendleft(until)

    def submit(self, message: Any) -> None:
        queue = self._queues.get(_uri_of(message)) if self._queues else None
        if queue is None:
            self._dispatch(message)
        else:
            queue.append(message)

    async def _drain(self, uri: str) -> None:
        queue = self._queues[uri]
        while queue:
            item = queue.popleft()
            if isinstance(item, asyncio.Future):
                await asyncio.wait([item])
            elif started := self._dispatch(item):
                # A handler must take its snapshot before the next change.
                await started.wait()
        del self._queues[uri]


def _uri_of(message: Any) -> str:
    params = getattr(message, "params", None)
    if arguments := getattr(params, "arguments", None):
        params = arguments[0]
    if isinstance(params, dict):
        return str(params.get("uri"))
    return str(getattr(getattr(params, "text_document", None), "uri", None))
