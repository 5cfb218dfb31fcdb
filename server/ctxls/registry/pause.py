"""Holds a request while its conversation is paused."""

import asyncio
import secrets
from collections.abc import Callable
from contextlib import suppress

from ctxls.core.errors import CtxlsError
from ctxls.store.conversations import StoredConversation

# Commands in other processes end a pause, by writing the file.
_POLL_SECONDS = 0.03


async def hold(stored: StoredConversation, is_replaced: Callable[[], bool]) -> None:
    """Returns at a step, or when the pause ends. A client that hangs up cancels it."""
    flow, request = stored.flow, secrets.token_hex(4)
    try:
        flow.update(lambda each: each.holding(request))
        while request in (current := flow.read()).waiting and current.paused:
            if is_replaced():
                raise CtxlsError("A retry of this request has taken its place.")
            await asyncio.sleep(_POLL_SECONDS)
    finally:
        with suppress(CtxlsError, OSError):
            flow.update(lambda each: each.without(request))
    if not stored.exists():
        raise CtxlsError(f"Nothing was sent: {stored.live_file} was removed during the pause.")
