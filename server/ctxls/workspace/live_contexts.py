"""The live contexts on this machine."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ctxls.core.conversation_name import conversation_name
from ctxls.core.errors import describe_bug
from ctxls.core.inert import visible
from ctxls.core.tokens import Budget
from ctxls.hosts.host import State
from ctxls.hosts.outside import OutsideHost
from ctxls.hosts.overview import Overview, overview_stamp
from ctxls.hosts.table import find_live_files
from ctxls.store import places, presence
from ctxls.store.conversations import (
    StoredConversation,
    conversation_at,
    conversations_folder,
    stored_folders,
)
from ctxls.store.flow_file import Flow, FlowFile
from ctxls.workspace.live_file import LiveFile
from ctxls.workspace.names import id_of

if TYPE_CHECKING:
    from ctxls.registry.entry import IndexEntry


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
    id: str = ""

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
                "name": conversation_name(self.prompt, self.id),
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
        listed = {(path, window): self._list(path, window) for path in _other_live_files()}
        self._listed = listed
        contexts = [each.context for each in listed.values() if each.context]
        contexts += _conversations(window)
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


def _other_live_files() -> Iterator[Path]:
    """Release 0.2 noted the registry's conversations among the engine's sessions."""
    return (path for path in find_live_files() if not conversation_at(path))


def _conversations(window: int | None) -> Iterator[ListedContext]:
    """Those of the registry. Only one that has changed since its overview is opened."""
    if not (folder := conversations_folder()).is_dir():
        return
    from ctxls.registry.index import Index

    is_running = cache(lambda gateway: presence.is_running(places.gateways() / gateway))
    with Index() as index:
        unindexed = stored_folders()
        for entry, kept in index.overviews():
            unindexed.discard(entry.folder)
            path = os.sep.join([str(folder), entry.folder, "clm", "context.txt"])  # noqa: PTH118
            stamp = overview_stamp(path)
            if kept is None or (overview := Overview(*kept)).stamp != stamp:
                if (context := _describe_despite_damage(LiveFile(Path(path)))) is None:
                    continue
                overview = Overview(
                    stamp, *(getattr(context, name) for name in Overview._fields[1:])
                )
                index.put_overview(entry.folder, overview)
            is_served = entry.gateway and is_running(entry.gateway)
            flow = FlowFile(Path(path)).read() if is_served else Flow()
            yield _from_overview(path, entry, overview, flow, window)
    for name in unindexed:
        live = LiveFile(StoredConversation(folder / name).live_file, window)
        yield from filter(None, [_describe_despite_damage(live)])


def _from_overview(
    path: str, entry: "IndexEntry", overview: Overview, flow: Flow, window: int | None
) -> ListedContext:
    return ListedContext(
        path,
        "gateway",
        "text",
        entry.project,
        overview.prompt,
        entry.owner.parent is not None,
        overview.modified,
        overview.tokens,
        overview.limit or (window and Budget(window=window).limit),
        overview.state,
        entry.owner.agent,
        overview.model,
        entry.owner.parent,
        overview.refusal,
        flow,
        can_forget=True,
        id=entry.id,
    )


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def list_contexts(window: int | None) -> list[ListedContext]:
    return Listing().contexts(window)


def live_files_of_project(directory: Path) -> tuple[Path | None, dict[Path, float]]:
    """The innermost project that `directory` lies in, and when each of its contexts changed."""
    directory, projects = directory.resolve(), _projects_of_conversations()
    found: defaultdict[Path | None, dict[Path, float]] = defaultdict(dict)
    resolved = cache(_resolved)
    for path in {*find_live_files(), *projects}:
        with suppress(OSError):
            modified = path.stat().st_mtime
            project = resolved(projects[path] if path in projects else _project_of(LiveFile(path)))
            is_here = project is None and path.is_relative_to(directory)
            found[directory if is_here else project][path] = modified
    inner = next((each for each in (directory, *directory.parents) if each in found), None)
    return inner, found[inner] if inner else {}


def _projects_of_conversations() -> dict[Path, str | None]:
    if not conversations_folder().is_dir():
        return {}
    from ctxls.registry.index import Index

    with Index() as index:
        return {entry.stored.live_file: entry.project for entry in index.entries()}


def _project_of(live: LiveFile) -> str | None:
    try:
        if isinstance(live.host, OutsideHost):
            # Such a host finds its log, which names the project, when it looks at the file.
            live.inspect(record=False)
        return live.host.describe().project
    except Exception as error:
        _warn_of_damage(live, error)
        return None


def _resolved(project: str | None) -> Path | None:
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
            id=id_of(live),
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
        id_of(live),
    )
