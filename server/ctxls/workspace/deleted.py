"""Lists what earlier versions of a context had and this one lacks."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby, islice
from typing import NamedTuple

from ctxls.analysis.recovery import DeletedTurn, find_in_log
from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.analysis.subjects import subject_at
from ctxls.core.errors import CtxlsError
from ctxls.core.format import PlainMessage
from ctxls.core.succession import Author
from ctxls.store.ledger import LedgerError
from ctxls.store.records import RevisionKind
from ctxls.store.transaction import Transaction
from ctxls.workspace.lineage import Lineage, Version
from ctxls.workspace.live_file import LiveFile
from ctxls.workspace.merge_trace import Trace

_MOST_EDITS_SEARCHED = 50
_TYPED = "t"


class _LastSighting(NamedTuple):
    key: str
    version: Version
    position: int


def find_deleted(live: LiveFile, snapshot: DocumentSnapshot) -> list[DeletedTurn]:
    """The latest deletion first. What no recent revision holds is sought in the audit log."""
    document, base = snapshot.document, snapshot.facts.base or snapshot.document
    lineage, steps = Lineage(live.format.tracker), []
    parent, on_disk = None, live.inspect().on_disk
    with suppress(LedgerError), live.host.ledger.reading() as transaction:
        start = 0 if live.format.keeps_parts else _start(transaction)
        file = on_disk.document if on_disk else base
        trace = Trace(live.host, transaction, file, [base], [(start, "")])
        lineage, steps = trace.lineage, trace.steps
        parent = lineage.find(base) or lineage.derive(trace.latest, base, Author.UNKNOWN)
    parent = parent or lineage.derive(None, base)
    version = parent if document is base else lineage.derive(parent, document)
    if version is None:
        raise CtxlsError("The text has a syntax error. Mend that first.")
    # The base may hold what was typed, and never saved.
    steps = [(_TYPED, parent), *steps] if parent else steps
    search = _Search(snapshot, lineage, version, steps)
    return [*search.in_revisions(), *(() if live.format.keeps_parts else search.in_log(live))]


def _start(transaction: Transaction) -> int:
    edits = (each for each in transaction.revisions() if each.kind is not RevisionKind.APPEND)
    return next((each.number for each in islice(edits, _MOST_EDITS_SEARCHED, None)), 0)


class _Search:
    def __init__(
        self,
        snapshot: DocumentSnapshot,
        lineage: Lineage,
        version: Version,
        steps: list[tuple[str, Version]],
    ) -> None:
        self._snapshot, self._lineage, self._version = snapshot, lineage, version
        self._first_block = lineage.tracker.first_block
        self._blocks = {each: self._first_block + at for at, each in enumerate(version.ids)}
        self._first: dict[int, _LastSighting] = {}
        self._last: dict[int, _LastSighting] = {}
        self._ages: dict[int, int] = {}
        for age, (key, step) in enumerate([*steps, ("", version)]):
            for position, identity in enumerate(step.ids):
                self._last[identity], self._ages[identity] = _LastSighting(key, step, position), age
                if key != _TYPED:
                    self._first.setdefault(identity, self._last[identity])
        self._after: dict[int, int | None] = {}
        """For each item, the nearest block before it that is still there, or its own."""
        block = None
        for identity in version.order:
            self._after[identity] = block = self._blocks.get(identity, block)

    def in_revisions(self) -> Iterator[DeletedTurn]:
        present = set(self._lineage.as_read(self._version)[0])
        gone = [each for each in self._version.order if each not in present and each in self._last]
        gone.sort(key=self._ages.__getitem__)
        for identity in reversed(gone):
            key, version, position = self._last[identity]
            if entry := (item := version.items[position]).entry:
                source = f"revision {key[1:]}" if key.startswith("r") else "an earlier edit"
                name = f"{key.replace(' ', '-')}.{position + 1}"
                deleted = DeletedTurn(name, entry.role, entry.summary, item.size, source, ())
                subject = subject_at(version.document, self._first_block + position)
                deleted = deleted._replace(label=entry.label, subject=subject)
                yield self._with_exchange(deleted, identity)

    def _with_exchange(self, deleted: DeletedTurn, identity: int) -> DeletedTurn:
        _, version, position = self._last[identity]
        blocks = self._snapshot.format.exchange(version.document, self._first_block + position)
        members = {version.ids[block - self._first_block] for block in blocks}
        gone = [i for i in self._after if i in members and i not in self._blocks]
        runs = [
            (after, [self._last[i].version.items[self._last[i].position] for i in run])
            for after, run in groupby(gone, self._after.__getitem__)
        ]
        partners = [self._blocks[each] for each in members if each in self._blocks]
        return deleted._replace(runs=runs, partners=partners)

    def in_log(self, live: LiveFile) -> list[DeletedTurn]:
        try:
            log = list(live.host.audit())
        except CtxlsError:
            return []
        present = {each: self._last[each] for each in self._version.ids}
        as_first_seen, as_now = (self._ids_in(log, seen) for seen in (self._first, present))
        found: list[DeletedTurn] = []
        after, published = None, 0
        for position, message in enumerate(log, 1):
            ids = as_first_seen[position - 1], as_now[position - 1]
            if known := [identity for identity in ids if identity is not None]:
                after, published = self._after.get(known[0], after), len(found)
            elif message.images or any(map(str.strip, message.texts)):
                found.append(DeletedTurn.logged(position, message, after))
        # The last logged messages may not have reached the file yet.
        return found[:published][::-1]

    def _ids_in(self, log: list[PlainMessage], seen: dict[int, _LastSighting]) -> list[int | None]:
        """The item that shows each logged message."""
        ids, shown = list(seen), []
        for _, version, position in seen.values():
            snapshot, index = self._snapshot.of(version.document), self._first_block + position
            message = snapshot.message_at(index) if version.items[position].entry else None
            shown.append([*message.texts, *message.images] if message else [])
        return [None if at is None else ids[at] for at in find_in_log(log, shown)]
