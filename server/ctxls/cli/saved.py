"""Commands on the conversations that agents have saved: `open` and `write-back`."""

from typing import Annotated

import typer

from ctxls.cli import console
from ctxls.cli.options import LivePathOrNewest, Output, OutputOption, Reference
from ctxls.cli.progress import reading_progress
from ctxls.cli.references import Use, live_file_for
from ctxls.store import disk


def open_(path: LivePathOrNewest) -> None:
    """Make or update the live file of a saved conversation, and print its path."""
    if not path.is_file():
        raise disk.MissingFileError(f"{path} does not exist.")
    print(path)


def write_back(
    reference: Reference = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would change.")] = False,
    undo: Annotated[
        bool, typer.Option("--undo", help="Take back the latest write-back, and keep later turns.")
    ] = False,
    output: OutputOption = Output.TEXT,
) -> None:
    """Write the edited conversation into the agent's own store, and say how to resume it."""
    from ctxls.agents.saved import WriteBackRefusedError
    from ctxls.workspace.saved import writer

    path = live_file_for(reference, Use.READ if dry_run else Use.CHANGE, is_followed=False)
    action = writer.undo if undo else writer.write_back
    try:
        with reading_progress() as progress:
            report = action(path, dry_run=dry_run, progress=progress)
    except WriteBackRefusedError as error:
        console.refuse(f"Nothing was written. {error}")
    if output is Output.JSON:
        console.print_json(report.as_json())
    else:
        console.show("\n".join(report.lines))
