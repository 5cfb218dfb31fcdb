"""`ctxls demo`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from ctxls.cli import console
from ctxls.core.shell import command_line


def demo(
    directory: Annotated[Path, typer.Argument(metavar="DIR")],
    agent: Annotated[
        bool,
        typer.Option("--agent", help="Run a scripted agent through the gateway, until Ctrl+C."),
    ] = False,
) -> None:
    """Make a sample session that needs repair, and print its live file's path."""
    if not agent:
        from ctxls.workspace.demo import make_demo
        from ctxls.workspace.demo.transcript import make_transcript

        print(make_demo(directory))
        command = command_line(["ctxls", "check", make_transcript(directory)])
        console.tell(f"There is also a saved conversation that is full. Try: {command}")
        return
    import asyncio

    from ctxls.gateway.demo import run_demo
    from ctxls.gateway.signals import until_stopped

    async def serve() -> None:
        running = asyncio.create_task(run_demo(directory, partial(print, flush=True), console.tell))
        stopped = asyncio.create_task(until_stopped(lambda: None))
        await asyncio.wait([running, stopped], return_when=asyncio.FIRST_COMPLETED)
        if not running.cancel():
            running.result()
        await asyncio.wait([running])

    asyncio.run(serve())
