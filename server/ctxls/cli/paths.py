"""Turns a path that a person typed into a live file or a session's directory."""

from pathlib import Path

from ctxls.core.errors import CtxlsError
from ctxls.hosts.session_files import LIVE_FILE_NAMES, SessionFiles
from ctxls.store.ledger import Ledger


def live_file_at(path: Path) -> Path:
    """`path` is a live file, the folder that holds one, or a session's directory."""
    if path.name in LIVE_FILE_NAMES.values():
        return path
    if path.is_dir():
        return _live_file_in(path)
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
