"""`ctxls gateway`, and the commands that hold an agent's requests and let them go."""

from pathlib import Path
from typing import Annotated

import typer

from ctxls.cli import console
from ctxls.cli.options import Fit, Output, OutputOption, SelfEdit, ServedPath, Window
from ctxls.store.flow_file import Action, FlowFile, NotServedError


def gateway(
    upstream: Annotated[str, typer.Option(metavar="URL", help="The provider's base URL.")],
    port: Annotated[int, typer.Option(min=0, max=65535, help="By default, any free one.")] = 0,
    window: Window = None,
    fit: Fit = None,
    self_edit: SelfEdit = False,
) -> None:
    """Stand between any agent and its provider, and print the base URL to give the agent."""
    import asyncio

    from ctxls.gateway.descriptors import raise_open_file_limit
    from ctxls.gateway.server import Gateway
    from ctxls.gateway.signals import until_stopped
    from ctxls.registry.run import Run

    run = Run(
        window=window,
        fit=fit,
        self_edit=self_edit,
        project=str(Path.cwd()),
        on_warning=lambda message: console.tell(f"warning: {message}"),
    )

    async def serve() -> None:
        async with Gateway(run, port) as running:
            await until_stopped(lambda: print(running.route(upstream), flush=True))

    raise_open_file_limit()
    asyncio.run(serve())


def pause(path: ServedPath, output: OutputOption = Output.TEXT) -> None:
    """Hold the agent's requests, so that each can be read and edited before it goes."""
    _apply("pause", path, output, "Paused. `ctxls step` lets one request go, `ctxls resume` all.")


def step(path: ServedPath, output: OutputOption = Output.TEXT) -> None:
    """Let the held request go, and hold the one after it."""
    is_held = FlowFile(path).followed().current().held
    done = "One request may go. The one after it" if is_held else "No request is held. The next"
    _apply("step", path, output, f"{done} will be held.")


def resume(path: ServedPath, output: OutputOption = Output.TEXT) -> None:
    """End a pause, and let all requests go."""
    _apply("resume", path, output, "Resumed.")


def _apply(action: Action, path: Path, output: Output, message: str) -> None:
    try:
        flow = FlowFile(path).apply(action)
    except NotServedError as error:
        console.refuse(str(error))
    if output is Output.JSON:
        console.print_json(flow.as_json())
    else:
        console.show(message)
