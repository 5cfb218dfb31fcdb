"""What every host tells of its live file, and how a saved edit's fate is judged from evidence."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple

from ctxls.core.document import AnyDocument
from ctxls.core.facts import Facts
from ctxls.core.format import AnyFormat, PlainMessage, Side
from ctxls.hosts.reworked_edits import was_reworked
from ctxls.store.blobs import Manifest
from ctxls.store.flow_file import Flow
from ctxls.store.ledger import Ledger
from ctxls.store.records import Draft, Outcome, Revision, RevisionKind
from ctxls.store.transaction import Transaction

PATIENCE_SECONDS = 5
_MOST_EARLIER_SAVES_TRIED = 3


class State(StrEnum):
    ACCEPTED = "accepted"
    PENDING = "pending"
    REJECTED = "rejected"
    OVERWRITTEN = "overwritten"
    UNKNOWN = "unknown"


class DiskFile(NamedTuple):
    document: AnyDocument
    status: os.stat_result


@dataclass(frozen=True)
class SyncStatus:
    """How a live file stands with its host."""

    facts: Facts = field(default_factory=Facts)
    revision: int | None = None
    state: State = State.UNKNOWN
    detail: str = "Nothing shows whether a host has accepted this text."
    busy: bool = False
    lost_draft: Draft | None = None
    refusal: str | None = None
    """The provider's message, while it refuses the conversation."""
    flow: Flow = field(default_factory=Flow)
    remarks: tuple[str, ...] = ()
    """What else the status should say, in sentences."""


class Description(NamedTuple):
    project: str | None = None
    prompt: str = ""
    is_subagent: bool = False
    agent: str | None = None
    model: str | None = None
    parent: str | None = None
    """The live file of the conversation that started this one."""


class Host(ABC):
    name: str
    is_ours = False
    """It is our engine, whose file we may make again."""
    absence = ""
    """What a missing file means with this host."""

    def __init__(self, path: Path, format: AnyFormat, ledger: Ledger) -> None:
        self.path = path
        self.format = format
        self.ledger = ledger
        # A person is waiting, and a check or a save can do without the ledger.
        ledger.patience_seconds = PATIENCE_SECONDS
        self.is_watched = False
        """Every change of the file is being looked at, so no publication goes unseen."""
        self._recent: AnyDocument | None = None
        self._accepted: tuple[float, AnyDocument] | None = None

    @abstractmethod
    def lock(self) -> AbstractContextManager[None]:
        """Held around every inspection and every save."""

    def keeps_history(self) -> bool:
        return True

    def copies(self) -> list[Path]:
        """Our own files that hold a version of the live file, apart from the ledger."""
        return []

    def watched_files(self) -> list[Path]:
        return [self.path, self.ledger.path]

    @abstractmethod
    def inspect(self, on_disk: DiskFile | None, *, record: bool) -> SyncStatus:
        """Never fails: an unreadable store is a gap in the facts."""

    @abstractmethod
    def audit(self) -> Iterator[PlainMessage]:
        """Raises `CtxlsError` where there is no audit log."""

    @abstractmethod
    def describe(self) -> Description: ...

    def native_messages(self, revision: Revision) -> list[PlainMessage] | None:
        """What the model gets from a revision, where the host says more than its file does."""
        return None

    def holds_staged_proposal(self, disk: AnyDocument, base: AnyDocument, facts: Facts) -> bool:
        return False

    def writing(self) -> AbstractContextManager[Transaction]:
        return self.ledger.writing()

    def load(self, transaction: Transaction, manifest: Manifest) -> AnyDocument:
        """Shares its blocks with the file as last seen."""
        return transaction.document(manifest, self._recent or self.format.parse(""))

    def _load_accepted(self, transaction: Transaction, revision: Revision) -> AnyDocument:
        if self._accepted is None or self._accepted[0] != revision.time:
            self._accepted = (revision.time, self.load(transaction, revision.blocks))
        return self._accepted[1]

    def carries(self, base: AnyDocument, draft: AnyDocument, later: AnyDocument) -> bool:
        """Whether `later` holds the change from `base` to `draft`."""
        if draft.equals(later):
            return True
        merge = self.format.merge(base, draft, later, Facts(), Side.MINE)
        return not merge.conflicts and merge.document.equals(later)

    def _settle(self, transaction: Transaction, disk: AnyDocument | None) -> None:
        """Decides the fate of a pending save, if the evidence has come."""
        draft = transaction.latest_draft()
        if draft is None or draft.outcome is not Outcome.PENDING:
            return
        verdict = transaction.first_accepted_after(draft.revision)
        later = self.load(transaction, verdict.blocks) if verdict else disk
        if later is None:
            return
        saved = self.load(transaction, draft.blocks)
        if not saved.equals(later):
            base = self._overwritten_since(transaction, draft, saved, later)
            if base is not None:
                is_reworked = was_reworked(self.format, self.load(transaction, base), saved, later)
                transaction.rebase(draft.id, base)
                transaction.settle(
                    draft.id, Outcome.SUPERSEDED if is_reworked else Outcome.OVERWRITTEN
                )
                return
        if verdict:
            transaction.settle(draft.id, Outcome.ACCEPTED)

    def _overwritten_since(
        self, transaction: Transaction, draft: Draft, saved: AnyDocument, later: AnyDocument
    ) -> Manifest | None:
        """If `later` overwrote the save, the last version whose changes it still holds.

        Saves in a row share a base, and the host may have read any one of them.
        """
        base = self.load(transaction, draft.base)
        for earlier in islice(transaction.drafts(), 1, 1 + _MOST_EARLIER_SAVES_TRIED):
            if (earlier.outcome, earlier.base) != (Outcome.PENDING, draft.base):
                break
            step = self.load(transaction, earlier.blocks)
            if not self.carries(step, saved, later) and self.carries(base, step, later):
                return earlier.blocks
        return None if self.carries(base, saved, later) else draft.base

    def _with_drafts(
        self, transaction: Transaction, disk: AnyDocument | None, sync_status: SyncStatus
    ) -> SyncStatus:
        """Corrects the status by the fate of the latest drafts, which the file cannot show."""
        unresolved = list(
            takewhile(lambda d: d.outcome is not Outcome.ACCEPTED, transaction.drafts())
        )
        if not unresolved:
            return sync_status
        draft = unresolved[0]
        lost = next((draft for draft in unresolved if _is_lost(transaction, draft)), None)
        if lost and transaction.first_accepted_after(lost.revision, RevisionKind.EDIT):
            lost = None
        sync_status = replace(sync_status, lost_draft=lost)
        if draft.outcome is Outcome.PENDING and disk:
            return replace(sync_status, state=State.PENDING, detail=PENDING)
        if draft == lost and is_in_doubt(transaction, draft):
            is_pending = sync_status.state is State.PENDING
            in_doubt = replace(sync_status, state=State.UNKNOWN, detail=IN_DOUBT)
            return sync_status if is_pending else in_doubt
        if draft.outcome is Outcome.OVERWRITTEN and draft == lost and draft.reason:
            # A compaction. If no save was waiting for it, the file is still what the host wrote.
            state = sync_status.state if draft.blocks == draft.base else State.OVERWRITTEN
            return replace(sync_status, state=state, detail=draft.reason)
        if draft.outcome is Outcome.OVERWRITTEN and draft == lost:
            return replace(sync_status, state=State.OVERWRITTEN, detail=_OVERWRITTEN)
        if (
            draft.outcome is Outcome.REJECTED
            and sync_status.state is not State.PENDING
            and draft == lost
        ):
            detail = f"The host rejected the file ({draft.reason}) and dropped every edit."
            return replace(sync_status, state=State.REJECTED, detail=detail)
        if (
            draft.outcome is Outcome.REJECTED
            and disk
            and transaction.text(draft.blocks) == disk.text
        ):
            detail = f"The host refuses this file: {draft.reason}"
            return replace(sync_status, state=State.REJECTED, detail=detail)
        return sync_status


def _is_lost(transaction: Transaction, draft: Draft) -> bool:
    """A rejected draft is lost only if the host published over it."""
    if draft.outcome is Outcome.REJECTED:
        later = takewhile(
            lambda revision: revision.number > draft.revision, transaction.revisions()
        )
        return any(revision.kind is RevisionKind.FALLBACK for revision in later)
    return draft.outcome is Outcome.OVERWRITTEN


def is_in_doubt(transaction: Transaction, draft: Draft) -> bool:
    """Whether the publication after a draft fits both its acceptance and its loss."""
    later = takewhile(lambda revision: revision.number > draft.revision, transaction.revisions())
    publications = [revision for revision in later if "generation" in revision.details]
    return bool(publications) and "is_doubtful" in publications[-1].details


IN_DOUBT = (
    "Nothing shows whether the host took the last edit or dropped it. Read the file before you "
    "reapply it."
)
ACCEPTED = "The host has accepted this text."
PENDING = "The file is saved. The host will read it before its next request."
_OVERWRITTEN = (
    "The file lacks your last save: it was written again, or the save was cut short. "
    "That edit can be reapplied."
)
