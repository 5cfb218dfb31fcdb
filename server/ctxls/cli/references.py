"""Turns a reference, or its absence, into a live file that is up to date with its transcript."""

import sys
from enum import Enum, auto
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from ctxls.cli.console import tell
from ctxls.cli.paths import live_file_at
from ctxls.cli.progress import reading_progress
from ctxls.core.errors import CtxlsError
from ctxls.core.shell import command_line
from ctxls.hosts.session_files import LIVE_FILE_NAMES
from ctxls.store.conversations import conversation_at

if TYPE_CHECKING:
    from ctxls.workspace.saved.references import Referent

_MOST_OFFERED = 9


class Use(Enum):
    """What a command does with a conversation, which decides the one that it takes by default."""

    READ = auto()
    CHANGE = auto()
    STEER = auto()
    """It holds or releases requests, so only a running one is meant."""


def live_file_for(given: Path | None, use: Use = Use.READ, *, is_followed: bool = True) -> Path:
    candidate = _default(use) if given is None else referred_to(given)
    with reading_progress() as progress:
        path = candidate.opened(progress) if candidate else live_file_at(given or Path())
        if given is None:
            name = (
                f" ({candidate.reference}, {candidate.label})"
                if candidate and candidate.saved
                else ""
            )
            tell(f"Using {path}{name}")
        if is_followed and conversation_at(path):
            from ctxls.workspace.saved.opener import follow

            try:
                follow(path, progress)
            except CtxlsError as error:
                tell(f"warning: the live file may lack the agent's latest turns: {error}")
    return path


def referred_to(given: Path) -> "Referent | None":
    """None for a live file or a directory, whether or not it exists."""
    is_live_file = given.name in LIVE_FILE_NAMES.values() or given.suffix == ".txt"
    if is_live_file or given.is_dir() or (str(given).isdecimal() and not given.exists()):
        return None
    from ctxls.workspace.saved import references

    if given.is_file():
        found = references.by_path(given)
        if found is None and given.suffix.lower() == ".jsonl":
            raise CtxlsError(
                f"{given} is neither a live file nor a transcript that ctxls can read."
            )
        return found
    if given.exists() or given.is_absolute() or given.suffix:
        return None
    if found := references.by_id(given.as_posix()):
        return found
    raise CtxlsError(
        f"{given} does not exist, and no conversation has that ID. `ctxls list --all` shows them."
    )


def _default(use: Use) -> "Referent":
    from ctxls.workspace.saved import references

    candidates = references.of_project(Path.cwd())
    if not candidates:
        raise CtxlsError(
            f"No context belongs to {Path.cwd()}. Name a live file or a conversation's ID: "
            "`ctxls list --all` shows them all."
        )
    newest, *others = candidates
    if use is Use.READ:
        return newest
    running = references.running([newest, *(each for each in others if not each.is_subagent)])
    if newest in running or (running and use is Use.STEER):
        return _chosen(running, running)
    return _chosen([newest, *running], running)


def _chosen(candidates: "list[Referent]", running: "list[Referent]") -> "Referent":
    from ctxls.workspace.saved.references import listed

    if len(candidates) == 1:
        return candidates[0]
    if not is_interactive():
        raise CtxlsError(
            "Another conversation of this project is running. Name the one that you mean:\n"
            f"{listed(candidates)}"
        )
    offered = candidates[:_MOST_OFFERED]
    for number, each in enumerate(offered, 1):
        tell(f"{number}. {each.reference}  {each.label}{' (running)' * (each in running)}")
    while (
        not 1 <= (number := typer.prompt("Which conversation", type=int, err=True)) <= len(offered)
    ):
        tell(f"Give a number from 1 to {len(offered)}.")
    return offered[number - 1]


def is_interactive() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stderr.isatty())


def offer_write_back(live_file: Path) -> None:
    """For the end of a command that may have changed a conversation which no gateway serves."""
    if conversation_at(live_file):
        from ctxls.workspace.saved.opener import awaiting_write_back

        if reference := awaiting_write_back(live_file):
            command = command_line(["ctxls", "write-back", reference])
            tell(f"The agent gets the edits once you write them back: {command}")
