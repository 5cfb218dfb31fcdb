"""Holds a request while its conversation is paused."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from ctxls.core.errors import CtxlsError
from ctxls.gateway.errors import RequestRefusedError
from ctxls.store.pausing import Flow, FlowFile

_POLL_SECONDS = 0.03


async def hold(flow: FlowFile, is_replaced: Callable[[], bool]) -> None:
    """Returns at a step, or when the pause ends. A client that hangs up cancels it."""
    flow.update(lambda each: replace(each, waiting=each.waiting + 1))
    takes_step = False
    try:
        while (current := flow.read()).paused and not takes_step:
            if is_replaced():
                raise RequestRefusedError("A retry of this request has taken its place.")
            takes_step = current.steps > 0
            if not takes_step:
                await asyncio.sleep(_POLL_SECONDS)
    finally:
        # The conversation may have been forgotten meanwhile.
        with suppress(CtxlsError, OSError):
            flow.update(lambda each: _left(each, takes_step))


def _left(flow: Flow, takes_step: bool) -> Flow:
    steps = max(flow.steps - takes_step, 0)
    return replace(flow, waiting=max(flow.waiting - 1, 0), steps=steps)
