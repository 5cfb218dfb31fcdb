"""Notes a save in the ledger before it is made, so that it can be reapplied whatever happens."""

from contextlib import suppress

from ctxls.core.document import AnyDocument
from ctxls.hosts.host import Host
from ctxls.store import history_caps
from ctxls.store.blobs import Manifest
from ctxls.store.ledger import LedgerError
from ctxls.store.records import Outcome
from ctxls.store.transaction import Transaction
from ctxls.workspace import save_notes
from ctxls.workspace.growth import Growth
from ctxls.workspace.lineage import Version
from ctxls.workspace.merge_trace import ON_DISK, Trace
from ctxls.workspace.recorded import draft_key, replaced_key

REPLACED = "replaced by a restore"
"""The reason of a draft that the history lists, since no revision holds it."""


class DraftRecord:
    """A ledger that cannot be written must not stand between a person and a repair."""

    def __init__(self, host: Host, is_restore: bool = False) -> None:
        self._host, self._is_restore = host, is_restore
        self._id: int | None = None
        self.problem = ""
        """Why the save could not be noted."""

    @property
    def is_kept(self) -> bool:
        return self._id is not None

    def keep(
        self,
        current: AnyDocument,
        merged: AnyDocument,
        submitted: AnyDocument,
        trace: Trace | Growth | None,
    ) -> None:
        try:
            with self._host.writing() as transaction:
                base = transaction.store(current)
                replaced = _keep_replaced(transaction, base) if self._is_restore else None
                earlier = transaction.latest_draft()
                if earlier and earlier.outcome is Outcome.PENDING and earlier.blocks == base:
                    base = earlier.base
                draft_id = transaction.add_draft(transaction.store(merged), base, Outcome.PENDING)
                if isinstance(trace, Growth):
                    trace.note_save(transaction, draft_id, merged, submitted)
                elif trace and (version := trace.lineage.known(merged)):
                    on_disk = replaced_key(draft_id) if replaced is None else draft_key(replaced)
                    steps = [(on_disk if key == ON_DISK else key, v) for key, v in trace.steps]
                    sources = trace.sources_of(version.ids, steps)
                    save_notes.note_save(transaction, draft_id, sources, self._is_restore)
                    steps.append((draft_key(draft_id), version))
                    _keep_submitted(transaction, trace, submitted, steps)
                history_caps.prune_drafts(transaction)
            self._id = draft_id
        except LedgerError as error:
            self.problem = str(error)

    def keep_unwritten(self, submitted: AnyDocument, trace: Trace | Growth | None) -> None:
        """The file held the edit already. The editor still takes its text as the next base."""
        if isinstance(trace, Trace) and (steps := [s for s in trace.steps if s[0] != ON_DISK]):
            with suppress(LedgerError), self._host.writing() as transaction:
                _keep_submitted(transaction, trace, submitted, steps)

    def withdraw(self) -> None:
        if self._id is not None:
            with suppress(LedgerError), self._host.writing() as transaction:
                transaction.remove_draft(self._id)
            self._id = None


def _keep_replaced(transaction: Transaction, blocks: Manifest) -> int | None:
    latest, draft = transaction.latest(), transaction.latest_draft()
    if latest is None or latest.blocks == blocks:
        return None
    if draft and (draft.outcome, draft.blocks) == (Outcome.PENDING, blocks):
        transaction.settle(draft.id, Outcome.PENDING, REPLACED)
        return draft.id
    return transaction.add_draft(blocks, latest.blocks, Outcome.PENDING, REPLACED)


def _keep_submitted(
    transaction: Transaction, trace: Trace, submitted: AnyDocument, steps: list[tuple[str, Version]]
) -> None:
    (after, saved), version = steps[-1], trace.lineage.known(submitted)
    if version and not submitted.equals_but_for_line_ends(saved.document):
        save_notes.note_submitted(
            transaction, submitted, after, trace.sources_of(version.ids, steps)
        )
