"""Gives a saved conversation its live file. An unchanged transcript costs no reading."""

from contextlib import suppress
from pathlib import Path

from ctxls.agents.saved import Progress, SavedConversation, TranscriptError
from ctxls.core.errors import CtxlsError
from ctxls.registry.index import Index
from ctxls.store.conversations import conversation_at
from ctxls.workspace.saved.links import TranscriptLink, links_of, stored_links
from ctxls.workspace.saved.stores import store_of


def open_saved(saved: SavedConversation, progress: Progress | None = None) -> Path:
    """Returns the live file. One that it had already is not brought up to date here."""
    with Index() as index:
        try:
            return _live_file_of(index, saved) or _read_into_live_file(saved, progress)
        except TranscriptError:
            # What a gateway has shown stays readable, and following it will give this error again.
            known = index.named(saved.agent, saved.agent_id)
            if met_live := [each for each in known if not stored_links(each)]:
                return met_live[0].stored.live_file
            raise


def _read_into_live_file(saved: SavedConversation, progress: Progress | None) -> Path:
    from ctxls.engine.errors import InvalidContextError
    from ctxls.registry.sessions import open_named
    from ctxls.workspace.saved.follower import Follower, read

    store = store_of(saved.agent)
    assert store
    with Index() as index:
        known = index.named(saved.agent, saved.agent_id)
        reading = read(store, TranscriptLink(saved), progress)
        dialect = reading.transcript.dialect
        entry = open_named(index, saved.agent, saved.agent_id, dialect, saved.project, saved.parent)
        follower = Follower(index, entry, store, progress)
        try:
            with follower.exclusive():
                follower.follow(reading)
        except InvalidContextError:
            pass
        except BaseException:
            if not known:
                entry.stored.remove()
                index.remove(entry.folder)
            raise
    return entry.stored.live_file


def follow(live_file: Path, progress: Progress | None = None) -> None:
    """Does nothing for a file with no transcript, or while a gateway serves it.

    Raises `InvalidContextError` if the file must be mended first.
    """
    if not (stored := conversation_at(live_file)) or stored.flow.current().gateway:
        return
    with Index() as index:
        entry = index.get(stored.directory.name)
        store = store_of(entry.owner.agent) if entry and stored.exists() else None
        if entry and store and any(link.has_changed(store) for link in links_of(entry, store)):
            from ctxls.workspace.saved.follower import Follower

            follower = Follower(index, entry, store, progress)
            with follower.exclusive():
                follower.follow(follower.latest())


def _live_file_of(index: Index, saved: SavedConversation) -> Path | None:
    """The live file, if it follows this transcript already or a gateway serves it."""
    for entry in index.named(saved.agent, saved.agent_id):
        links = stored_links(entry)
        followed = [*(each for each in links if each.is_replaced), *links[-1:]]
        if any(each.leads_to(saved) for each in followed) or entry.stored.flow.current().gateway:
            return entry.stored.live_file
    return None


def awaiting_write_back(live_file: Path) -> str | None:
    """Its short ID, if it has edits that neither a gateway nor its transcript gives the agent."""
    if not (stored := conversation_at(live_file)) or stored.flow.current().gateway:
        return None
    with Index() as index:
        entry = index.get(stored.directory.name)
    if entry is None or entry.owner.parent or not stored_links(entry):
        return None
    from ctxls.engine.saved import SavedSession

    # The command has said already what is wrong with an invalid file.
    with suppress(CtxlsError):
        return entry.id if SavedSession(stored.directory).has_changes() else None
    return None
