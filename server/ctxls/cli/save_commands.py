"""Commands that end in a guarded save: `save` and `apply`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from ctxls.cli import console
from ctxls.cli.files import read_version, report_save
from ctxls.cli.options import Force, LivePath, Output, OutputOption, Prefer, Reference, changed_file
from ctxls.core.encoding import decode
from ctxls.core.errors import CtxlsError
from ctxls.store import disk
from ctxls.workspace import guarded_save
from ctxls.workspace.live_file import LiveFile


def save(
    path: LivePath,
    draft: Annotated[Path, typer.Option("--from", metavar="DRAFT", help="The edited copy.")],
    base: Annotated[Path, typer.Option(metavar="BASE", help="The text that DRAFT was made from.")],
    force: Force = False,
    prefer: Prefer = None,
    output: OutputOption = Output.TEXT,
) -> None:
    """Merge a draft with the file, validate it and save it atomically."""
    live = LiveFile(path)
    original = read_version(live, base)
    edited = original.with_text(decode(disk.read(draft)[0]))
    report_save(guarded_save.save(live, original, edited, force=force, prefer=prefer), output)


def apply(
    context: typer.Context,
    reference: Reference = None,
    proposal: Annotated[
        Path | None, typer.Argument(metavar="PROPOSAL", help="A JSON file.")
    ] = None,
) -> None:
    """Apply a `context_edit` proposal to a structured document, all or nothing."""
    if proposal is None:
        reference, proposal = None, reference
    if proposal is None:
        raise CtxlsError("Name the JSON file that holds the proposal.")
    path = changed_file(context, reference)
    live = LiveFile(path)
    document = live.inspect().document
    if (apply_proposal := live.format.apply_proposal) is None:
        raise CtxlsError(f"{path} is not a structured document: its name does not end in .json.")
    try:
        operations = json.loads(disk.read(proposal)[0])
    except (ValueError, RecursionError) as error:
        raise CtxlsError(f"{proposal} is not JSON: {error}.") from error
    try:
        proposed = apply_proposal(document, operations)
    except CtxlsError as error:
        console.refuse(str(error))
    report_save(guarded_save.save(live, document, proposed))
