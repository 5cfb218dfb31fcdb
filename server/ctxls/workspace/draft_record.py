"""Notes a save in the ledger before it is made, so that it can be reapplied whatever happens."""

from contextlib import suppress

from ctxls.core.document import AnyDocument
from ctxls.hosts.host import Host
from ctxls.store import pruning
from ctxls.store.ledger import LedgerError
from ctxls.store.records import Outcome


class DraftRecord:
    """A ledger that cannot be written must not stand between a person and a repair."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._id: int | None = None
        self.problem = ""
        """Why the save could not be noted."""

    @property
    def is_kept(self) -> bool:
        return self._id is not None

    def keep(self, current: AnyDocument, merged: AnyDocument) -> None:
        try:
            with self._host.writing() as transaction:
                base, earlier = transaction.store(current), transaction.latest_draft()
                if earlier and earlier.outcome is Outcome.PENDING and earlier.blocks == base:
                    base = earlier.base
                draft_id = transaction.add_draft(transaction.store(merged), base, Outcome.PENDING)
                pruning.prune_drafts(transaction)
            self._id = draft_id
        except LedgerError as error:
            self.problem = str(error)

    def withdraw(self) -> None:
        if self._id is not None:
            with suppress(LedgerError), self._host.writing() as transaction:
                transaction.remove_draft(self._id)
            self._id = None
