"""Turns what a person typed, or left out, into a live file or a session's directory."""

from pathlib import Path

from ctxls.cli.console import tell
from ctxls.core.errors import CtxlsError
from ctxls.hosts.agent_log import is_log
from ctxls.hosts.session_files import LIVE_FILE_NAMES, SessionFiles
from ctxls.store.ledger import Ledger
from ctxls.workspace.listing import newest_of_project


def live_file_at(path: Path) -> Path:
    """`path` is a live file, the folder that holds one, or a session's directory."""
    if path.name in LIVE_FILE_NAMES.values():
        return path
    if path.is_dir():
        return _live_file_in(path)
    if is_log(path):
        raise CtxlsError(
            f"{path} is an agent's log, not a live file. To make a session of it, run "
            "`ctxls session new DIR --from-log LOG`."
        )
    return path


def _live_file_in(directory: Path) -> Path:
    for files in (SessionFiles(directory / "clm"), SessionFiles(directory)):
        present = [path for path in map(files.live, LIVE_FILE_NAMES) if path.exists()]
        if len(present) != 1 and files.ledger.exists():
            with Ledger(files.ledger).reading() as transaction:
                is_structured = transaction.state.document == "structured"
            return files.live("structured" if is_structured else "text")
        if len(present) > 1:
            raise CtxlsError(f"{files.folder} holds two live files. Name one of them.")
        if present:
            return present[0]
    raise CtxlsError(f"{directory} is a directory that holds no session and no live file.")


def session_directory_at(path: Path) -> Path:
    """`path` is a session's directory, its live file, or the folder between the two."""
    is_live_file = path.name in LIVE_FILE_NAMES.values() and not path.is_dir()
    folder = path.parent if is_live_file else path
    return folder.resolve().parent if SessionFiles(folder).ledger.exists() else path


def newest_live_file() -> Path:
    """The newest context of the current project, which is named on standard error."""
    path = newest_of_project(Path.cwd())
    if path is None:
        raise CtxlsError(
            f"No context belongs to {Path.cwd()}. Name a live file or a session's directory: "
            "`ctxls list` shows them all."
        )
    tell(f"Using {path}")
    return path
