"""Keeps the texts that editors' buffers descend from, so that they outlive a restart."""

import secrets
from contextlib import suppress

from ctxls.core.document import AnyDocument
from ctxls.core.errors import CtxlsError
from ctxls.store import pruning
from ctxls.store.ledger import LedgerError
from ctxls.workspace.live_file import LiveFile
from ctxls.workspace.recorded import find_publication, find_recorded

_MOST_REMEMBERED = 4


class Bases:
    def __init__(self, live: LiveFile) -> None:
        self._live = live
        self._remembered: dict[str, AnyDocument] = {}
        """The latest few. They serve alone where the ledger cannot be written."""

    def keep(self, document: AnyDocument, name: str | None = None) -> str:
        known = (
            n for n, each in list(self._remembered.items()) if each is document and n[0] == "@"
        )
        if name is None and (found := next(known, None)):
            return found
        name = name or f"@{secrets.token_hex(8)}"
        with suppress(CtxlsError), self._live.locked(), self._live.host.writing() as transaction:
            transaction.pin(name, transaction.store(document))
            pruning.prune_drafts(transaction)
        latest = [*self._remembered.items(), (name, document)]
        self._remembered = dict(latest[-_MOST_REMEMBERED:])
        return name

    def find(self, name: str) -> AnyDocument | None:
        if name in self._remembered:
            return self._remembered[name]
        with suppress(LedgerError), self._live.host.ledger.reading() as transaction:
            if manifest := transaction.pinned(name):
                return self._live.parse(transaction.text(manifest))
        return None

    def drop(self, name: str) -> None:
        self._remembered = {n: each for n, each in self._remembered.items() if n != name}
        with suppress(LedgerError), self._live.host.ledger.writing() as transaction:
            transaction.unpin(name)

    def of_opened(self, document: AnyDocument, name: str) -> AnyDocument | None:
        """The base of a text that an editor has opened, and that is not the file's.

        The editor may have read the file before the host replaced it, or kept a draft. None if
        nothing on record says which version that was, so that a save has to ask.
        """
        host = self._live.host
        with suppress(LedgerError), host.ledger.reading() as transaction:
            if find_recorded(transaction, document):
                return document
        if stored := self.find(name):
            return stored
        if publication := host.format.tracker.publication(document):
            with suppress(LedgerError), host.ledger.reading() as transaction:
                if revision := find_publication(transaction, publication):
                    return host.load(transaction, revision.blocks)
        return None
