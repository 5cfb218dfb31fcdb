"""How long conversations are kept."""

import time
from collections.abc import Iterable
from contextlib import suppress

from ctxls.registry.index import Index
from ctxls.store.conversations import StoredConversation

UNEDITED_DAYS = 30


def forget(conversations: Iterable[StoredConversation]) -> None:
    with Index() as index:
        for stored in conversations:
            _forget(index, stored)
        index.checkpoint()


def forget_stale(index: Index) -> None:
    """One with an edit, accepted or only saved, stays until a person forgets it."""
    index.remove_vanished()
    for entry in index.entries(unused_since=time.time() - UNEDITED_DAYS * 24 * 60 * 60):
        with suppress(OSError):
            if not entry.may_have_edits:
                _forget(index, entry.stored)


def _forget(index: Index, stored: StoredConversation) -> None:
    """Removes the index's entry too, or a gateway would take the edits for lost, and stop."""
    stored.remove()
    index.remove(stored.directory.name)
