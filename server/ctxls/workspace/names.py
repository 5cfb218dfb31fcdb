"""What a live file's conversation is called."""

from contextlib import suppress
from pathlib import Path

from ctxls.core.conversation_name import conversation_name
from ctxls.core.errors import CtxlsError
from ctxls.hosts.host import Description
from ctxls.store.conversations import conversation_at, owner_in, short_id
from ctxls.workspace.live_file import LiveFile


def name_of(live: LiveFile, description: Description | None = None) -> str:
    return conversation_name((description or live.host.describe()).prompt, id_of(live))


def id_of(live: LiveFile) -> str:
    """The short ID. An agent's conversation has the same one before it is opened."""
    if stored := conversation_at(live.path):
        with suppress(CtxlsError), live.host.ledger.reading() as transaction:
            if owner := owner_in(transaction):
                return owner.short_id(stored.directory.name)
    return id_of_path(live.path)


def id_of_path(path: Path) -> str:
    return short_id(None, str(path))
