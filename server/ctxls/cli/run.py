"""`ctxls run`: an agent, with a live file for each of its conversations."""

from typing import Annotated

import typer

from ctxls.cli import console
from ctxls.cli.options import Fit, SelfEdit, Window

# What follows the program's name is the program's, even without `--`.
CONTEXT_SETTINGS = {"allow_interspersed_args": False}


def run(
    command: Annotated[
        list[str],
        typer.Argument(
            metavar="-- COMMAND...", help="claude, codex, gemini, opencode, pi or any program."
        ),
    ],
    window: Window = None,
    fit: Fit = None,
    self_edit: SelfEdit = False,
    paused: Annotated[bool, typer.Option("--paused", help="Hold the first request.")] = False,
    no_write_back: Annotated[
        bool,
        typer.Option("--no-write-back", help="Leave the agent's own store alone when it ends."),
    ] = False,
) -> None:
    """Run an agent with a live file for each of its conversations."""
    import asyncio

    from ctxls.cli.agent_run import run_agent

    outcome = asyncio.run(
        run_agent(
            command,
            window=window,
            fit=fit,
            self_edit=self_edit,
            paused=paused,
            write_back=not no_write_back,
        )
    )
    for message in outcome.messages:
        console.tell(message)
    raise typer.Exit(outcome.status)
