"""Which transcripts a conversation has, and how each stood when it was last read.

It has several once a write-back has given it a new ID. The agent may go on from any of them.
"""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from ctxls.agents.saved import SavedConversation, Store
from ctxls.core.errors import CtxlsError
from ctxls.hosts.session_files import SessionFiles
from ctxls.registry.entry import IndexEntry
from ctxls.store.ledger import Ledger


class TranscriptLink(NamedTuple):
    saved: SavedConversation
    stamp: str = ""
    digest: str = ""
    """Of its messages. A transcript also grows by rows that hold none."""
    is_replaced: bool = False
    """A write-back has made another transcript of it, which now stands for it."""

    @classmethod
    def from_json(cls, row: dict[str, Any]) -> Self:
        saved = SavedConversation(**row["saved"] | {"transcript": Path(row["saved"]["transcript"])})
        return cls(saved, row["stamp"], row["digest"], row["is_replaced"])

    def as_json(self) -> dict[str, Any]:
        # A title may quote what is redacted later.
        saved = vars(replace(self.saved, title="")) | {"transcript": str(self.saved.transcript)}
        return self._asdict() | {"saved": saved}

    def leads_to(self, saved: SavedConversation) -> bool:
        return (self.saved.agent_id, self.saved.transcript) == (saved.agent_id, saved.transcript)

    def has_changed(self, store: Store) -> bool:
        return stamp_now(store, self.saved) not in ("", self.stamp)


def stamp_now(store: Store, saved: SavedConversation) -> str:
    """Empty once the agent has deleted it."""
    with suppress(CtxlsError, OSError):
        return store.stamp(saved)
    return ""


def stored_links(entry: IndexEntry) -> list[TranscriptLink]:
    """The one that the agent went on from last comes last. A fork's ledger has its source's."""
    ledger = Ledger(SessionFiles.of_session(entry.stored.directory).ledger)
    if not ledger.exists():
        return []
    with ledger.reading() as transaction:
        links = map(TranscriptLink.from_json, transaction.state.transcripts)
    return [link for link in links if link.saved.agent_id in entry.owner.agent_ids]


def links_of(entry: IndexEntry, store: Store) -> list[TranscriptLink]:
    """A conversation that was only met live has none stored, and a transcript may have moved."""
    links = stored_links(entry)
    if links and stamp_now(store, links[-1].saved):
        return links
    for agent_id in [links[-1].saved.agent_id] if links else entry.owner.agent_ids[-1:]:
        if found := [each for each in store.find(agent_id) if each.agent_id == agent_id]:
            return with_last(links, TranscriptLink(max(found, key=lambda each: each.modified)))
    return []


def with_last(links: list[TranscriptLink], last: TranscriptLink) -> list[TranscriptLink]:
    return [*(each for each in links if not each.leads_to(last.saved)), last]
