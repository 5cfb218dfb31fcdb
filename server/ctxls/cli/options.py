"""Arguments and options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from ctxls.cli.locating import live_file_at, newest_live_file, session_directory_at
from ctxls.core.format import Side


class Output(StrEnum):
    TEXT = "text"
    JSON = "json"


def _live_file(context: typer.Context, path: Path | None) -> Path | None:
    is_completing = context.resilient_parsing
    return path if is_completing else live_file_at(path or newest_live_file())


def _session_directory(context: typer.Context, path: Path | None) -> Path | None:
    is_completing = context.resilient_parsing
    return path if is_completing else session_directory_at(path or newest_live_file())


def _fit_size(written: str | None) -> str | None:
    if written is not None:
        from ctxls.analysis.targets import parse_fit

        parse_fit(written, 0)
    return written


_DIRECTORY_HELP = "The session's directory, or its live file."
_PATH_HELP = "A live file, or a session's directory."
NEWEST_HELP = "By default, the newest context of the current project."

LivePath = Annotated[
    Path, typer.Argument(metavar="PATH", help=_PATH_HELP, readable=False, callback=_live_file)
]
LivePathOrNewest = Annotated[
    Path,
    typer.Argument(
        metavar="PATH",
        help=f"{_PATH_HELP} {NEWEST_HELP}",
        readable=False,
        callback=_live_file,
        default_factory=lambda: None,
        show_default=False,
    ),
]
"""For a command that only reads, or that opens an editor."""
Directory = Annotated[
    Path, typer.Argument(metavar="DIR", help=_DIRECTORY_HELP, callback=_session_directory)
]
DirectoryOrNewest = Annotated[
    Path,
    typer.Argument(
        metavar="DIR",
        help=f"{_DIRECTORY_HELP} {NEWEST_HELP}",
        callback=_session_directory,
        default_factory=lambda: None,
        show_default=False,
    ),
]
OutputOption = Annotated[Output, typer.Option("--format", help="How to print the result.")]
Window = Annotated[
    int | None,
    typer.Option(
        envvar="CTXLS_WINDOW", min=1, help="The window in tokens, if the host gives none."
    ),
]
Fit = Annotated[
    str | None,
    typer.Option(
        metavar="SIZE",
        callback=_fit_size,
        help="Keep requests under this size, by moving old outputs to files. Give tokens, as in "
        "80k, or a share of the size at which the agent would compact or stop, as in 70%.",
    ),
]
Baselines = Annotated[
    list[Path] | None,
    typer.Option("--baseline", help="A version that the host published. Repeat it, oldest first."),
]
TaskOption = Annotated[
    str | None,
    typer.Option("--task", metavar="N", help="A task from `ctxls map --tasks`, or several: 3-5."),
]
Force = Annotated[
    bool, typer.Option("--force", help="Save in spite of errors, but not of a conflict.")
]
Prefer = Annotated[Side | None, typer.Option(help="Settle conflicting passages for this side.")]
SelfEdit = Annotated[
    bool, typer.Option("--self-edit", help="Tell the model how to shrink its own context.")
]
