"""The live contexts on this machine."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ctxls.core.errors import describe_bug
from ctxls.core.inert import visible
from ctxls.hosts.host import State
from ctxls.hosts.outside import OutsideHost
from ctxls.hosts.table import find_live_files
from ctxls.workspace.live_file import LiveFile


class Context(NamedTuple):
    path: str
    host: str
    format: str
    project: str | None
    prompt: str
    subagent: bool
    modified: float
    tokens: int
    limit: int | None
    state: str


def list_contexts(window: int | None) -> list[Context]:
    """Newest first. Listing a context records nothing about it."""
    described = (_describe_alone(LiveFile(path, window)) for path in find_live_files())
    return sorted(filter(None, described), key=lambda context: -context.modified)


def newest_of_project(directory: Path) -> Path | None:
    """The newest context of the innermost project that `directory` lies in."""
    modified = {}
    for path in find_live_files():
        with suppress(OSError):
            modified[path] = path.stat().st_mtime_ns
    directory = directory.resolve()
    newest: dict[Path, Path] = {}
    for path in sorted(modified, key=modified.__getitem__, reverse=True):
        project = _project_of(LiveFile(path))
        if project == directory or (project is None and path.is_relative_to(directory)):
            return path
        if project:
            newest.setdefault(project, path)
    return next((newest[outer] for outer in directory.parents if outer in newest), None)


def _project_of(live: LiveFile) -> Path | None:
    try:
        if isinstance(live.host, OutsideHost):
            # Such a host finds its log, which names the project, when it looks at the file.
            live.inspect(record=False)
        project = live.host.describe().project
    except Exception as error:
        _warn_of_damage(live, error)
        return None
    with suppress(OSError, ValueError):
        if project and Path(project).is_absolute():
            return Path(project).resolve()
    return None


def _describe_alone(live: LiveFile) -> Context | None:
    """Whatever is wrong with one context's records, the others are still listed."""
    try:
        return _describe(live)
    except Exception as error:
        _warn_of_damage(live, error)
    with suppress(OSError):
        path, modified = str(live.path), live.path.stat().st_mtime
        return Context(
            path,
            live.host.name,
            live.format.name,
            None,
            "",
            False,
            modified,
            0,
            None,
            State.UNKNOWN,
        )
    return None


def _warn_of_damage(live: LiveFile, error: Exception) -> None:
    logging.getLogger(__name__).warning(
        "warning: the records of %s cannot be read, and may be corrupt: %s",
        visible(str(live.path)),
        describe_bug(error),
    )


def _describe(live: LiveFile) -> Context | None:
    file_state = live.inspect(record=False)
    if file_state.on_disk is None:
        return None
    description = live.host.describe()
    summaries = (
        entry.summary for _, entry in file_state.document.entries() if entry.role == "user"
    )
    return Context(
        str(live.path),
        live.host.name,
        live.format.name,
        description.project,
        description.prompt or next(summaries, ""),
        description.is_subagent,
        file_state.on_disk.status.st_mtime,
        live.snapshot(file_state).tokens,
        file_state.sync_status.facts.budget.limit,
        file_state.sync_status.state,
    )
