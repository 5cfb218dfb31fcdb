"""Opens a conversation's session, and keeps its entry in the index true."""

from dataclasses import replace

from ctxls.engine.served import ServedSession, WrittenState
from ctxls.registry.entry import IndexEntry
from ctxls.registry.index import Index
from ctxls.store.conversations import Owner, StoredConversation


def named_entry(index: Index, agent: str | None, agent_id: str, dialect: str) -> IndexEntry | None:
    for known in index.named(agent, agent_id):
        if known.dialect == dialect:
            return known
    stored = StoredConversation.named(agent, agent_id, dialect)
    if not stored.exists():
        return None
    # Its ledger cannot be read, or its ID was lost with release 0.2's file for it.
    entry = index.get(stored.directory.name)
    entry = entry or IndexEntry(stored.directory.name, dialect, Owner(agent), has_edits=True)
    entry = replace(entry, owner=replace(entry.owner, agent_ids=(agent_id,)))
    index.put(entry)
    return entry


def open_named(
    index: Index, agent: str, agent_id: str, dialect: str, project: str | None, parent: str | None
) -> IndexEntry:
    """Creates the conversation if it is new. Call `note_written` after each change."""
    entry = named_entry(index, agent, agent_id, dialect)
    if entry is None:
        folder = StoredConversation.named(agent, agent_id, dialect).directory.name
        owner = Owner(agent, (agent_id,), parent=live_file_of(index, agent, parent, dialect))
        index.put(entry := IndexEntry(folder, dialect, owner, project))
    open_session(entry)
    return entry


def live_file_of(index: Index, agent: str | None, agent_id: str | None, dialect: str) -> str | None:
    """Where it is, or else where it will be."""
    if agent_id is None:
        return None
    known = named_entry(index, agent, agent_id, dialect)
    return str(
        (known.stored if known else StoredConversation.named(agent, agent_id, dialect)).live_file
    )


def open_session(entry: IndexEntry) -> ServedSession:
    session = ServedSession.create(
        entry.stored.directory, dialect=entry.dialect, project=entry.project, exist_ok=True
    )
    session.set_owner(entry.owner)
    return session


def add_name(index: Index, entry: IndexEntry, agent_id: str) -> None:
    """For a conversation that goes on under a new ID."""
    earlier = (each for each in entry.owner.agent_ids if each != agent_id)
    owner = replace(entry.owner, agent_ids=(*earlier, agent_id))
    open_session(replace(entry, owner=owner))
    index.change(entry.folder, owner=owner)


def note_written(index: Index, folder: str, written: WrittenState | None) -> None:
    if written:
        index.change(
            folder,
            has_edits=written.has_edits,
            has_bindings=written.has_bindings,
            stamp=written.stamp,
        )
        index.put_overview(folder, written.overview)
