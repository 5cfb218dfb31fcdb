"""Keeps the texts that editors' buffers descend from, so that they outlive a restart."""

import secrets
from contextlib import suppress
from itertools import islice

from ctxls.core.document import AnyDocument
from ctxls.core.errors import CtxlsError
from ctxls.store import pruning
from ctxls.store.ledger import LedgerError
from ctxls.workspace.live_file import LiveFile

_MOST_REMEMBERED = 4
_MOST_REVISIONS_TRIED = 20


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
        with suppress(CtxlsError), self._live.locked(), self._live.host.writing() as ledger:
            ledger.pin(name, ledger.store(document))
            pruning.prune_drafts(ledger)
        latest = [*self._remembered.items(), (name, document)]
        self._remembered = dict(latest[-_MOST_REMEMBERED:])
        return name

    def find(self, name: str) -> AnyDocument | None:
        if name in self._remembered:
            return self._remembered[name]
        with suppress(LedgerError), self._live.host.ledger.reading() as ledger:
            if manifest := ledger.pinned(name):
                return self._live.parse(ledger.text(manifest))
        return None

    def drop(self, name: str) -> None:
        self._remembered = {n: each for n, each in self._remembered.items() if n != name}
        with suppress(LedgerError), self._live.host.ledger.writing() as ledger:
            ledger.unpin(name)

    def revision_equal_to(self, document: AnyDocument) -> AnyDocument | None:
        """An editor may have read the file just before the host replaced it."""
        with suppress(LedgerError), self._live.host.ledger.reading() as ledger:
            for revision in islice(ledger.revisions(), _MOST_REVISIONS_TRIED):
                if self._live.parse(ledger.text(revision.blocks)).equals_but_for_line_ends(
                    document
                ):
                    return document
        return None
