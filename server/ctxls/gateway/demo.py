"""A scripted agent and a scripted model, with the real gateway between them. It needs no key."""

import asyncio
import os
import secrets
import socket
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import aiohttp
from aiohttp import web

from ctxls.agents.generic import CONVERSATION_HEADER
from ctxls.core.parts import Segment, Text, WireMessage
from ctxls.core.tokens import CHARACTERS_PER_TOKEN
from ctxls.dialects.table import DIALECTS
from ctxls.gateway.server import Gateway
from ctxls.registry.run import Run
from ctxls.store.conversations import StoredConversation
from ctxls.workspace.demo import WINDOW
from ctxls.workspace.demo.conversation import exchanges

_DIALECT = DIALECTS["anthropic"]
_IDLE_SECONDS = 20
_POLL_SECONDS = 0.2
# Long enough for a person to see that a save is pending before it is accepted.
_THINKING_SECONDS = 2


async def run_demo(
    project: Path, announce: Callable[[Path], None], say: Callable[[str], None]
) -> None:
    """Goes on until it is cancelled. The agent asks again after each save, and now and then."""
    model = web.Application(client_max_size=0)
    model.router.add_post("/v1/messages", _answer)
    runner = web.AppRunner(model, access_log=None)
    await runner.setup()
    try:
        listener = socket.create_server(("127.0.0.1", 0))
        await web.SockSite(runner, listener).start()
        run = Run(
            on_warning=say,
            window=WINDOW,
            agent="demo",
            project=str(project.resolve()),
            name=os.environ.get("CTXLS_RUN", ""),
        )
        async with Gateway(run) as gateway:
            base = gateway.route(f"http://127.0.0.1:{listener.getsockname()[1]}", is_direct=True)
            await _converse(gateway, f"{base}/v1/messages", announce, say)
    finally:
        await runner.cleanup()


async def _answer(request: web.Request) -> web.Response:
    messages, size = (await request.json())["messages"], len(await request.read())
    tokens = size // CHARACTERS_PER_TOKEN
    text = f"That request held {len(messages)} messages, about {tokens:,} tokens."
    return web.json_response({"role": "assistant", "content": [{"type": "text", "text": text}]})


async def _converse(
    gateway: Gateway, url: str, announce: Callable[[Path], None], say: Callable[[str], None]
) -> None:
    history, stored = _opening(), None
    headers = {CONVERSATION_HEADER: secrets.token_hex(8)}
    async with aiohttp.ClientSession(headers=headers, timeout=aiohttp.ClientTimeout()) as client:
        while True:
            async with client.post(url, json={"model": "demo", "messages": history}) as response:
                answer: Any = await response.json()
            if response.ok:
                history += [answer, _DIALECT.encode([Segment("user", (Text("And now?"),))])]
            served = await gateway.stored()
            if stored is None:
                stored = served[0].stored
                announce(stored.live_file)
            say(answer["content"][0]["text"] if response.ok else answer["error"]["message"])
            await _until_saved(stored)


async def _until_saved(stored: StoredConversation) -> None:
    stamp, deadline = stored.stamp(), time.monotonic() + _IDLE_SECONDS
    while stored.stamp() == stamp and time.monotonic() < deadline:
        await asyncio.sleep(_POLL_SECONDS)
    await asyncio.sleep(_THINKING_SECONDS)


def _opening() -> list[WireMessage]:
    messages = (message for exchange in exchanges() for message in exchange)
    segments = (segment for message in messages for segment in DIALECTS["pi"].decode(message))
    return [
        _DIALECT.encode([Segment(s.role, tuple(replace(part, source=None) for part in s.parts))])
        for s in segments
    ]
