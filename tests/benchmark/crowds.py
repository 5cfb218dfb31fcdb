"""The gateway with many conversations: in flight at once, and stored."""

import asyncio
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter

import aiohttp
import psutil
from aiohttp import web

from benchmark.contexts import MEGABYTE
from benchmark.overheads import ask, instant_provider
from benchmark.report import milliseconds, row, table, timed
from ctxls.gateway.descriptors import raise_open_file_limit
from support.commands import ctxls_process
from support.gateway import gateway_process

IN_FLIGHT = 500
STORED = 5000


def opening(number):
    return [{"role": "user", "content": f"Find the cause of ticket {number}, and mend it."}]


def name_of(number):
    """Every other conversation has no ID."""
    return f"ticket {number}" if number % 2 else ""


def in_flight():
    table("In flight at once", "Answered", "Until the last reply", "Memory")
    raise_open_file_limit()
    asyncio.run(_in_flight())


async def _in_flight():
    everyone = asyncio.Barrier(IN_FLIGHT)

    async def answer(request):
        await everyone.wait()
        content = [{"type": "text", "text": "Done."}]
        return web.json_response({"type": "message", "role": "assistant", "content": content})

    async def status_of(number):
        body, name = {"model": "m", "messages": opening(number)}, name_of(number)
        headers = {"x-ctxls-conversation": name} if name else {}
        async with client.post(f"{gateway.url}/v1/messages", json=body, headers=headers) as reply:
            await reply.read()
            return reply.status

    provider = web.ServerRunner(web.Server(answer))
    await provider.setup()
    await web.TCPSite(provider, "127.0.0.1", 0, backlog=IN_FLIGHT).start()
    with gateway_process(f"http://127.0.0.1:{provider.addresses[0][1]}") as gateway:
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as client:
            start = perf_counter()
            statuses = await asyncio.gather(*map(status_of, range(IN_FLIGHT)))
        seconds, memory = perf_counter() - start, psutil.Process(gateway.pid).memory_info().rss
    await provider.cleanup()
    verdict = "met" if set(statuses) == {200} else "**missed**"
    answered = f"{statuses.count(200)} (all: {verdict})"
    row(f"{IN_FLIGHT} conversations", answered, f"{seconds:.1f} s", f"{memory / MEGABYTE:.0f} MB")


def stored():
    table(f"With {STORED:,} stored", "Time", "With none", "Target")
    full, empty = tempfile.mkdtemp(), tempfile.mkdtemp()
    with instant_provider() as direct:
        with gateway_process(direct, CTXLS_STATE_DIR=full) as filler, ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda n: ask(filler.url, opening(n), name_of(n)), range(STORED)))
            filler.terminate()
            filler.wait()
        blocks = sum(path.stat().st_blocks for path in Path(full).rglob("*"))
        environment = os.environ | {"CTXLS_STATE_DIR": full}
        listing = partial(ctxls_process, "list", "--all", env=environment)
        assert listing().out.count("ticket") == STORED
        listings = [timed(listing) for _ in range(7)]
        with (
            gateway_process(direct, CTXLS_STATE_DIR=full) as crowded,
            gateway_process(direct, CTXLS_STATE_DIR=empty) as alone,
        ):
            pairs = [
                [ask(each.url, opening(n), name_of(n)) for each in (crowded, alone)]
                for n in range(STORED, STORED + 60)
            ]
    ours, floor = zip(*pairs[4:], strict=True)
    ratio, seconds = median(ours) / median(floor), median(listings)
    verdict = f"{ratio:.2f} (≤ 1.2: {'met' if ratio <= 1.2 else '**missed**'})"
    row("A first request", milliseconds(ours), milliseconds(floor), verdict)
    row(
        "`ctxls list`",
        milliseconds(listings),
        "",
        f"< 1 s: {'met' if seconds < 1 else '**missed**'}",
    )
    print(f"\nA conversation of one exchange takes {blocks * 512 / STORED / 1000:.0f} kB of disk.")
