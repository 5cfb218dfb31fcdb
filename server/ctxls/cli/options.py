"""Arguments and options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from ctxls.core.format import Side


class Output(StrEnum):
    TEXT = "text"
    JSON = "json"


LivePath = Annotated[Path, typer.Argument(metavar="PATH", help="A live file.", readable=False)]
OutputOption = Annotated[Output, typer.Option("--format", help="How to print the result.")]
Window = Annotated[
    int | None,
    typer.Option(
        envvar="CTXLS_WINDOW", min=1, help="The window in tokens, if the host gives none."
    ),
]
Baselines = Annotated[
    list[Path] | None,
    typer.Option("--baseline", help="A version that the host published. Repeat it, oldest first."),
]
Force = Annotated[
    bool, typer.Option("--force", help="Save in spite of errors, but not of a conflict.")
]
Prefer = Annotated[Side | None, typer.Option(help="Settle conflicting passages for this side.")]
