"""`ctxls forget`: deletes what ctxls keeps of a context, and says what it leaves."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from ctxls.cli import console
from ctxls.cli.paths import live_file_at
from ctxls.cli.references import referred_to
from ctxls.core.errors import CtxlsError
from ctxls.core.inert import counted
from ctxls.hosts.outside import OutsideHost
from ctxls.store import history_caps, places
from ctxls.store.conversations import StoredConversation, conversation_at, stored_conversations
from ctxls.workspace.live_file import LiveFile

_MOST_LISTED_FILES = 10
_OWN_LEDGER = "That ledger is the session's own. Delete the session to remove it."


def forget(
    path: Annotated[
        Path | None,
        typer.Argument(help="A conversation's ID, or a live file, which need not exist."),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Of every file.")] = False,
    conversations: Annotated[
        bool, typer.Option("--conversations", help="All that a gateway stored, with their edits.")
    ] = False,
) -> None:
    """Delete a context's drafts, and the history that ctxls keeps of it outside a session."""
    if (path is None) != (everything or conversations):
        raise CtxlsError("Give either a live file, or --all or --conversations.")
    if path is not None:
        candidate = referred_to(path)
        if candidate and not candidate.live_file:
            raise CtxlsError("That conversation was never opened, so ctxls keeps nothing of it.")
        _forget_one(LiveFile((candidate and candidate.live_file) or live_file_at(path)))
    if conversations:
        _forget_conversations(stored_conversations())
    if everything:
        _forget_everything()


def _forget_conversations(stored: list[StoredConversation]) -> None:
    from ctxls.registry import retention

    retention.forget(stored)
    for conversation in stored:
        for draft in _drafts_of(conversation.live_file):
            shutil.rmtree(draft)
    console.show(
        f"Forgot {counted(len(stored), 'conversation')}, with all edits and drafts. An agent that "
        "goes on will send its own history again. Redactions stay in force."
    )
    for conversation in stored:
        _report_moved_outputs(places.moved_outputs(conversation.live_file))


def _drafts_of(live_file: Path) -> list[Path]:
    return list(places.drafts().glob(f"{places.draft_prefix(live_file)}*/"))


def _forget_everything() -> None:
    _remove(list(places.observed_ledgers().glob("*.sqlite3")), list(places.drafts().glob("*/")))
    for folder in sorted(places.all_moved_outputs().glob("*/")):
        _report_moved_outputs(folder)
    if stored := stored_conversations():
        console.show(
            f"Left {counted(len(stored), 'conversation')} that a gateway stored. "
            "`ctxls forget --conversations` removes them, with their edits."
        )


def _forget_one(live: LiveFile) -> None:
    if stored := conversation_at(live.path):
        _forget_conversations([stored])
        return
    drafts = _drafts_of(live.path)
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
        history_caps.forget(ledger)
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
