"""The saved conversations that a listing shows: those with no live file yet."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ctxls.agents.saved import SavedConversation
from ctxls.core.inert import excerpt
from ctxls.core.redaction import Redactions
from ctxls.store.conversations import conversations_folder, short_id, stored_folders
from ctxls.store.redactions import RedactionsFile
from ctxls.workspace.saved import stores

if TYPE_CHECKING:
    from ctxls.registry.entry import IndexEntry


class ListedSaved(NamedTuple):
    id: str
    agent: str
    agent_id: str
    title: str
    project: str | None
    modified: float
    transcript: str
    parent: str | None
    """The `id` of the conversation that started this sub-agent."""


def list_saved(projects: Sequence[Path] | None) -> list[ListedSaved]:
    """Those of these folders' projects, or else all. Newest first."""
    if projects is None:
        found = stores.all_saved()
    else:
        found = list(dict.fromkeys(s for each in projects for s in stores.saved_of_project(each)))
    known, rules = (
        by_agent_id(registered() if found else []),
        RedactionsFile(conversations_folder()).read(),
    )

    def id_of(agent: str, agent_id: str) -> str:
        entry = known.get((agent, agent_id))
        return entry.id if entry else short_id(agent, agent_id)

    return [
        ListedSaved(
            id_of(each.agent, each.agent_id),
            each.agent,
            each.agent_id,
            title_of(each, rules),
            each.project,
            each.modified,
            str(each.transcript),
            each.parent and id_of(each.agent, each.parent),
        )
        for each in sorted(found, key=lambda each: -each.modified)
        if (each.agent, each.agent_id) not in known
    ]


def title_of(saved: SavedConversation, rules: Redactions | None = None) -> str:
    rules = RedactionsFile(conversations_folder()).read() if rules is None else rules
    return excerpt(rules.text(saved.title) if rules.literals else saved.title, 80)


def registered() -> "list[IndexEntry]":
    """Those that have a live file, the latest used first."""
    if not conversations_folder().is_dir():
        return []
    from ctxls.registry.index import Index

    with Index() as index:
        entries = index.entries()
    present = stored_folders()
    return [entry for entry in entries if entry.folder in present]


def by_agent_id(entries: "Iterable[IndexEntry]") -> "dict[tuple[str | None, str], IndexEntry]":
    """Where a conversation was met in two dialects, the first given stands for it."""
    ordered = reversed(list(entries))
    return {(each.owner.agent, name): each for each in ordered for name in each.owner.agent_ids}
