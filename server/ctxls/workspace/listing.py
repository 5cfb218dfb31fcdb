"""The live contexts on this machine."""

from typing import NamedTuple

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
    described = (_describe(LiveFile(path, window)) for path in find_live_files())
    return sorted(filter(None, described), key=lambda context: -context.modified)


def _describe(live: LiveFile) -> Context | None:
    look = live.look(record=False)
    if look.on_disk is None:
        return None
    description = live.host.describe()
    summaries = (entry.summary for _, entry in look.document.entries() if entry.role == "user")
    return Context(
        str(live.path),
        live.host.name,
        live.format.name,
        description.project,
        description.prompt or next(summaries, ""),
        description.is_subagent,
        look.on_disk.status.st_mtime,
        live.snapshot(look).tokens,
        look.standing.facts.budget.limit,
        look.standing.state,
    )
