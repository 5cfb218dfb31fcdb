"""Keeps the texts that editors' buffers descend from, so that they outlive a restart."""

import secrets
from contextlib import suppress

from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.core.document import AnyDocument
from ctxls.core.errors import CtxlsError
from ctxls.core.facts import Facts
from ctxls.store import history_caps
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
            history_caps.prune_drafts(transaction)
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

    def clear_memory(self) -> None:
        """After a purge, only the ledger's texts are clean."""
        self._remembered = {}

    def of_opened(
        self, document: AnyDocument, on_disk: AnyDocument, name: str
    ) -> AnyDocument | None:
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
        return self._unedited_start(document, on_disk)

    def _unedited_start(self, document: AnyDocument, on_disk: AnyDocument) -> AnyDocument | None:
        """The start of the file that `document` was opened from, if the file was never edited.

        While a file says just what the log does, each earlier version of it is one of its starts.
        """
        count = len(document.blocks)
        if _headers(document) != _headers(on_disk)[:count]:
            return None
        try:
            log = list(self._live.host.audit())
        except CtxlsError:
            return None
        snapshot = DocumentSnapshot(self._live.format, on_disk, Facts())
        if len(log) < len(on_disk.blocks) or not all(block.entry for block in on_disk.blocks):
            return None
        for index, (block, message) in enumerate(zip(on_disk.blocks, log, strict=False)):
            shown, logged = _words(*snapshot.message_at(index).texts), _words(*message.texts)
            differs = index < count and _words(document.blocks[index].text) != _words(block.text)
            if logged not in shown or (differs and logged != shown):
                return None
        # The blank line before the next turn came with that turn.
        ending = document.text[len(document.text.rstrip()) :]
        return on_disk.with_text(on_disk.slice(0, on_disk.starts[count]).rstrip() + ending)


def _headers(document: AnyDocument) -> list[tuple[str, str] | None]:
    return [(b.entry.label, b.entry.role) if b.entry else None for b in document.blocks]


def _words(*texts: str) -> str:
    return " ".join(word for text in texts for word in text.split())
