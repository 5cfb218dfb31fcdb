"""Keeps the texts that editors' buffers descend from, so that they outlive a restart."""

import secrets
from contextlib import suppress
from itertools import islice

from ctxls.core.alignment import Change, changes
from ctxls.core.document import AnyDocument
from ctxls.core.errors import CtxlsError
from ctxls.core.lines import with_lf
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

    def guess(self, document: AnyDocument, on_disk: AnyDocument, name: str) -> AnyDocument:
        """The base of a text that an editor has opened, and that is not the file's.

        The editor may have read the file just before the host replaced it, or kept a draft. In
        doubt, what the text lacks at its end counts as never seen, and not as deleted.
        """
        versions = [on_disk]
        with suppress(LedgerError), self._live.host.ledger.reading() as transaction:
            recent = islice(transaction.revisions(), _MOST_REVISIONS_TRIED)
            versions += [transaction.document(each.blocks, on_disk) for each in recent]
        if any(map(document.equals_but_for_line_ends, versions)):
            return document
        if stored := self.find(name):
            return stored
        nearest = min(reversed(versions), key=lambda version: _distance(version, document))
        return _without_unseen_end(nearest, document)


def _changes(old: AnyDocument, new: AnyDocument) -> list[Change]:
    before, after = ([with_lf(text).strip() for text in each.texts()] for each in (old, new))
    return changes(before, after)


def _distance(old: AnyDocument, new: AnyDocument) -> int:
    return sum(c.old_end - c.old_start + c.new_end - c.new_start for c in _changes(old, new))


def _without_unseen_end(base: AnyDocument, document: AnyDocument) -> AnyDocument:
    """A structured document ends in its closing brackets, and its `revision` says what it saw."""
    for change in _changes(base, document)[-1:]:
        seen = change.old_start + change.new_end - change.new_start
        if seen < change.old_end == len(base.blocks) and base.blocks[-1].entry:
            return base.with_text(base.slice(0, base.starts[seen]))
    return base
