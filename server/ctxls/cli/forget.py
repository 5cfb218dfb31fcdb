"""`ctxls forget`: deletes what ctxls keeps of a context, and says what it leaves."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from ctxls.cli import console
from ctxls.cli.locating import live_file_at
from ctxls.core.errors import CtxlsError
from ctxls.core.inert import counted
from ctxls.hosts.outside import OutsideHost
from ctxls.store import places, pruning
from ctxls.workspace.live_file import LiveFile

_MOST_LISTED_FILES = 10
_OWN_LEDGER = "That ledger is the session's own. Delete the session to remove it."


def forget(
    path: Annotated[Path | None, typer.Argument(help="A live file; it need not exist.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Of every file.")] = False,
) -> None:
    """Delete a context's drafts, and the history that ctxls recorded of another host's file."""
    if (path is None) != everything:
        raise CtxlsError("Give either a live file or --all.")
    if path is None:
        _forget_everything()
    else:
        _forget_one(LiveFile(live_file_at(path)))


def _forget_everything() -> None:
    _remove(list(places.observed_ledgers().glob("*.sqlite3")), list(places.drafts().glob("*/")))
    for folder in sorted(places.all_moved_outputs().glob("*/")):
        _report_moved_outputs(folder)


def _forget_one(live: LiveFile) -> None:
    drafts = list(places.drafts().glob(f"{places.draft_prefix(live.path)}*/"))
    if isinstance(live.host, OutsideHost):
        _remove([live.host.ledger.path] if live.host.ledger.exists() else [], drafts)
    elif drafts:
        _remove([], drafts)
        console.show(_OWN_LEDGER)
    else:
        raise CtxlsError(_OWN_LEDGER)
    _report_moved_outputs(places.moved_outputs(live.path))
    # Version 0.1 named a draft's folder at random, so nothing ties it to its live file.
    if unattributed := list(places.drafts().glob("tmp*/")):
        console.show(
            f"Left {counted(len(unattributed), 'draft')} in {places.drafts()}, since an earlier "
            "release did not record whose they are. `ctxls forget --all` removes them."
        )


def _remove(ledgers: list[Path], drafts: list[Path]) -> None:
    for ledger in ledgers:
        pruning.forget(ledger)
    for draft in drafts:
        shutil.rmtree(draft)
    removed = f", and removed {counted(len(drafts), 'draft')}" if drafts else ""
    console.show(f"Forgot the history of {counted(len(ledgers), 'file')}{removed}.")


def _report_moved_outputs(folder: Path) -> None:
    if not (files := sorted(folder.glob("[!.]*"))):
        return
    console.show(
        f"Left {counted(len(files), 'moved output')} in {folder}, since a context or its host's "
        "history may name them for the model to read. Delete that folder when the work is over."
    )
    for file in files[:_MOST_LISTED_FILES]:
        console.show(f"  {file}")
    if len(files) > _MOST_LISTED_FILES:
        console.show(f"  and {len(files) - _MOST_LISTED_FILES:,} more")
