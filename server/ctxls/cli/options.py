"""Arguments and options that several commands share."""

import re
from collections.abc import Callable
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from ctxls.cli.paths import session_directory_at
from ctxls.cli.references import Use, is_interactive, live_file_for, offer_write_back, referred_to
from ctxls.core.format import Side


class Output(StrEnum):
    TEXT = "text"
    JSON = "json"


def _read_file(context: typer.Context, path: Path | None) -> Path | None:
    return path if context.resilient_parsing else live_file_for(path)


def _served_file(context: typer.Context, path: Path | None) -> Path | None:
    return path if context.resilient_parsing else live_file_for(path, Use.STEER)


def _edited_file(context: typer.Context, path: Path | None) -> Path | None:
    use = Use.CHANGE if is_interactive() else Use.READ
    return path if context.resilient_parsing else changed_file(context, path, use)


def _changed_file(context: typer.Context, path: Path | None) -> Path | None:
    return path if context.resilient_parsing else changed_file(context, path)


def changed_file(context: typer.Context, given: Path | None, use: Use = Use.CHANGE) -> Path:
    path = live_file_for(given, use)
    context.call_on_close(partial(offer_write_back, path))
    return path


def _session_directory(context: typer.Context, path: Path | None) -> Path | None:
    if context.resilient_parsing:
        return path
    is_reference = path is None or (not path.is_dir() and referred_to(path))
    return session_directory_at(live_file_for(path) if is_reference or not path else path)


def _fit_size(written: str | None) -> str | None:
    if written is not None:
        from ctxls.analysis.targets import parse_fit

        parse_fit(written, 0)
    return written


def shifted(first: Path | None, second: str | None, pattern: str) -> tuple[Path | None, str | None]:
    """Where the conversation is left out, the second argument comes first."""
    is_second = first and re.fullmatch(pattern, str(first), re.IGNORECASE) and not first.exists()
    return (None, str(first)) if is_second and second is None else (first, second)


def _path_argument(callback: Callable[[typer.Context, Path | None], Path | None]) -> Any:
    return typer.Argument(
        metavar="[PATH]",
        help=PATH_HELP,
        readable=False,
        callback=callback,
        default_factory=lambda: None,
        show_default=False,
    )


_DIRECTORY_HELP = "The session's directory, or its live file."
NEWEST_HELP = "By default, the newest context of the current project."
PATH_HELP = (
    f"A conversation's ID, a transcript, a live file or a session's directory. {NEWEST_HELP}"
)

LivePath = Annotated[Path, _path_argument(_changed_file)]
"""For a command that changes the file."""
LivePathOrNewest = Annotated[Path, _path_argument(_read_file)]
EditedPath = Annotated[Path, _path_argument(_edited_file)]
ServedPath = Annotated[Path, _path_argument(_served_file)]
Reference = Annotated[
    Path | None,
    typer.Argument(metavar="[PATH]", help=PATH_HELP, readable=False, show_default=False),
]
"""For a command that looks the conversation up itself."""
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
