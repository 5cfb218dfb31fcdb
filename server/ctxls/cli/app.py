"""The table of commands."""

from typing import Annotated

import typer

from ctxls import __version__
from ctxls.cli import (
    check,
    cut,
    demo,
    edit,
    forget,
    gateway,
    history,
    read_commands,
    redact,
    save_commands,
    saved,
    session,
    trim,
)
from ctxls.cli import run as running
from ctxls.cli.help import Command
from ctxls.cli.map import map_


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"ctxls {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Check, repair and safely save an AI agent's live context."""


def serve(
    stdio: Annotated[bool, typer.Option("--stdio", help="The only transport.")] = True,
) -> None:
    """Run the language server."""
    from ctxls import lsp

    raise typer.Exit(lsp.serve())


app = typer.Typer(
    name="ctxls",
    callback=_options,
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command(context_settings=running.CONTEXT_SETTINGS)(running.run)
for command in (
    gateway.gateway,
    gateway.pause,
    gateway.step,
    gateway.resume,
    read_commands.list_,
    saved.open_,
    saved.write_back,
    check.check,
    read_commands.show,
    edit.edit,
    save_commands.save,
    save_commands.apply,
    map_,
    trim.trim,
    cut.cut,
    redact.redact,
    history.log,
    history.diff,
    history.restore,
    history.reapply,
    history.bring_back,
    forget.forget,
    read_commands.rule,
    demo.demo,
    serve,
):
    app.command(command.__name__.rstrip("_").replace("_", "-"))(command)
app.add_typer(session.app, name="session")
for registered in (*app.registered_commands, *session.app.registered_commands):
    registered.cls = Command
    # Left to itself, the list of commands would cut a long summary short.
    registered.short_help = (registered.callback.__doc__ or "").partition("\n")[0]
