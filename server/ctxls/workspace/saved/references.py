"""Finds the conversation that a person means: by an ID, by a transcript's path, or by default."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

from ctxls.agents.saved import Progress, SavedConversation
from ctxls.core.errors import CtxlsError
from ctxls.core.inert import excerpt
from ctxls.hosts.table import canonical, find_live_files
from ctxls.registry.entry import IndexEntry
from ctxls.store.conversations import short_id
from ctxls.store.flow_file import FlowFile
from ctxls.workspace.live_contexts import live_files_of_project
from ctxls.workspace.live_file import LiveFile
from ctxls.workspace.names import id_of_path
from ctxls.workspace.saved import stores
from ctxls.workspace.saved.catalogue import by_agent_id, registered, title_of

_MOST_NAMED = 10


class Referent(NamedTuple):
    """It has a live file, a transcript, or both."""

    live_file: Path | None
    saved: SavedConversation | None
    entry: IndexEntry | None = None

    @classmethod
    def of(cls, entry: IndexEntry | None, saved: SavedConversation | None = None) -> Self:
        return cls(entry.stored.live_file if entry else None, saved, entry)

    @property
    def reference(self) -> str:
        if self.entry:
            return self.entry.id
        if self.saved:
            return short_id(self.saved.agent, self.saved.agent_id)
        return id_of_path(self.live_file or Path())

    @property
    def label(self) -> str:
        if self.saved:
            return f"{self.saved.agent}: {title_of(self.saved)}"
        assert self.live_file
        live = LiveFile(self.live_file)
        return live.host.describe().prompt or str(self.live_file)

    @property
    def is_subagent(self) -> bool:
        return bool((self.saved and self.saved.parent) or (self.entry and self.entry.owner.parent))

    def opened(self, progress: Progress | None = None) -> Path:
        """One that had a live file already is not brought up to date here."""
        if self.saved is None:
            assert self.live_file
            return self.live_file
        from ctxls.workspace.saved.opener import open_saved

        return open_saved(self.saved, progress)


def running(candidates: Iterable[Referent]) -> list[Referent]:
    """Those that a gateway serves, or that their agent has open."""
    store_of = cache(stores.store_of)

    def is_open(saved: SavedConversation) -> bool:
        with suppress(CtxlsError, OSError):
            presence = (store := store_of(saved.agent)) and store.presence(saved)
            return bool(presence and presence.is_likely)
        return False

    return [
        each
        for each in candidates
        if (each.live_file and FlowFile(each.live_file).current().is_running)
        or (each.saved and is_open(each.saved))
    ]


def by_id(text: str) -> Referent | None:
    """A short ID, or else an agent's own ID or its start."""
    entries = registered()
    for spelling in dict.fromkeys([text, text.lower()]):
        found = _by_short_id(spelling, entries, Path.cwd()) or _by_agent_id(spelling, entries)
        if len(found) > 1:
            raise CtxlsError(f"{excerpt(text)} could mean any of these:\n{listed(found)}")
        if found:
            return found[0]
    return next(iter(_by_short_id(text.lower(), entries, None)), None)


def _by_short_id(text: str, entries: Sequence[IndexEntry], project: Path | None) -> list[Referent]:
    if len(text) != len(short_id(None, "")):
        return []
    if entry := next((each for each in entries if each.id == text), None):
        return [Referent.of(entry)]
    if path := next((p for p in map(canonical, find_live_files()) if id_of_path(p) == text), None):
        return [Referent(path, None)]
    saved = stores.saved_of_project(project) if project else stores.all_saved()
    known = by_agent_id(entries)
    own = (each for each in saved if short_id(each.agent, each.agent_id) == text)
    return [Referent.of(known.get((each.agent, each.agent_id)), each) for each in own]


def _by_agent_id(start: str, entries: Sequence[IndexEntry]) -> list[Referent]:
    known = by_agent_id(entries)
    found = {name: Referent.of(e) for name, e in known.items() if name[1].startswith(start)}
    for saved in stores.saved_starting_with(start):
        name = (saved.agent, saved.agent_id)
        found[name] = Referent.of(known.get(name), saved)
    whole = [each for name, each in found.items() if name[1] == start]
    # A sub-agent's ID may start with its parent's.
    best = whole or [each for each in found.values() if not each.is_subagent] or found.values()
    return list({each.reference: each for each in best}.values())


def by_path(path: Path) -> Referent | None:
    """None if the file is no transcript."""
    if (saved := stores.recognise(path)) is None:
        return None
    return Referent.of(by_agent_id(registered()).get((saved.agent, saved.agent_id)), saved)


def of_project(directory: Path) -> list[Referent]:
    """Newest first, with sub-agents last. Opening a conversation does not make it newer."""
    (project, live_files), saved = (
        live_files_of_project(directory),
        stores.saved_of_project(directory),
    )
    if project and saved and (outer := Path(saved[0].project or "")) != project:
        live_files, saved = (live_files, []) if project.is_relative_to(outer) else ({}, saved)
    entries = registered()
    known, by_file = by_agent_id(entries), {each.stored.live_file: each for each in entries}
    found: dict[object, tuple[float, Referent]] = {
        path: (time, Referent(path, None, by_file.get(path))) for path, time in live_files.items()
    }
    for each in reversed(saved):
        entry = known.get((each.agent, each.agent_id))
        candidate = Referent.of(entry, each)
        is_active = entry and (entry.may_have_edits or entry.gateway)
        edited = live_files.get(entry.stored.live_file, 0) if entry and is_active else 0
        found[candidate.live_file or each] = max(each.modified, edited), candidate
    ordered = sorted(found.values(), key=lambda pair: (pair[1].is_subagent, -pair[0]))
    return [candidate for _, candidate in ordered]


def listed(candidates: Iterable[Referent]) -> str:
    shown = list(candidates)
    lines = [f"  {each.reference}  {each.label}" for each in shown[:_MOST_NAMED]]
    more = [f"  and {len(shown) - _MOST_NAMED:,} more"] if shown[_MOST_NAMED:] else []
    return "\n".join([*lines, *more])
