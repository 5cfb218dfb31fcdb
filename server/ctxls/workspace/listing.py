"""The live contexts on this machine."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ctxls.core.errors import describe_bug
from ctxls.core.inert import visible
from ctxls.hosts.host import State
from ctxls.hosts.outside import OutsideHost
from ctxls.hosts.table import find_live_files
from ctxls.store.conversations import conversation_at
from ctxls.store.pausing import Flow, FlowFile
from ctxls.workspace.live_file import LiveFile


class ListedContext(NamedTuple):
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
    agent: str | None = None
    model: str | None = None
    parent: str | None = None
    refusal: str | None = None
    """The provider's message, while the conversation is stuck."""
    flow: Flow = Flow()
    can_forget: bool = False

    @property
    def is_over_budget(self) -> bool:
        return self.limit is not None and self.tokens > self.limit

    def as_json(self) -> dict[str, Any]:
        fields = self._asdict()
        del fields["flow"], fields["can_forget"]
        return (
            fields
            | self.flow.as_json()
            | {
                "stuck": self.refusal is not None,
                "overBudget": self.is_over_budget,
                "canForget": self.can_forget,
            }
        )


class _ListingEntry(NamedTuple):
    context: ListedContext | None
    sources: list[Path]
    stamps: object


class Listing:
    """Can be asked every few seconds: it reads a context again only when its files change."""

    def __init__(self) -> None:
        self._listed: dict[tuple[Path, int | None], _ListingEntry] = {}

    def contexts(self, window: int | None) -> list[ListedContext]:
        """Newest first. Listing a context records nothing about it."""
        listed = {(path, window): self._list(path, window) for path in find_live_files()}
        self._listed = listed
        contexts = (each.context for each in listed.values() if each.context)
        return sorted(contexts, key=lambda context: -context.modified)

    def _list(self, path: Path, window: int | None) -> _ListingEntry:
        known = self._listed.get((path, window))
        sources = known.sources if known else []
        # Taken before the read, so that a change during the read is seen next time.
        stamps = [FlowFile(path).current(), *map(_stamp, sources)]
        if known and known.stamps == stamps:
            return known
        live = LiveFile(path, window)
        return _ListingEntry(_describe_despite_damage(live), live.host.watched_files(), stamps)


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def list_contexts(window: int | None) -> list[ListedContext]:
    return Listing().contexts(window)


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


def _describe_despite_damage(live: LiveFile) -> ListedContext | None:
    """Whatever is wrong with one context's records, the others are still listed."""
    try:
        return _describe(live)
    except Exception as error:
        _warn_of_damage(live, error)
    with suppress(OSError):
        path, modified = str(live.path), live.path.stat().st_mtime
        return ListedContext(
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


def _describe(live: LiveFile) -> ListedContext | None:
    file_state = live.inspect(record=False)
    if file_state.on_disk is None:
        return None
    description = live.host.describe()
    summaries = (
        entry.summary for _, entry in file_state.document.entries() if entry.role == "user"
    )
    return ListedContext(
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
        description.agent,
        description.model,
        description.parent,
        file_state.sync_status.refusal,
        file_state.sync_status.flow,
        conversation_at(live.path) is not None,
    )
