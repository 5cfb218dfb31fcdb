"""A host that is not ours. It shares no lock, so we keep our own record of what we see."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ctxls.core.document import AnyDocument
from ctxls.core.errors import CtxlsError
from ctxls.core.facts import Facts
from ctxls.core.format import AnyFormat, PlainMessage
from ctxls.dialects.pi_messages import Message, first_prompt, plain_message
from ctxls.hosts.agent_log import AgentLog, LogError
from ctxls.hosts.host import Description, DiskFile, Host, SyncStatus
from ctxls.store import disk, history_caps, places
from ctxls.store.ledger import Ledger, LedgerError
from ctxls.store.lock import locked
from ctxls.store.records import Revision, RevisionKind
from ctxls.store.transaction import Transaction


class _RollBackError(Exception):
    pass


class OutsideHost(Host):
    """The base of the outside hosts. By itself it serves a file that no known agent owns."""

    name = "no known host"
    records_every_version = False
    """If false, the record starts with the first guarded save."""

    def __init__(self, path: Path, format: AnyFormat) -> None:
        super().__init__(path, format, Ledger(places.observed_ledger(path)))
        self.log: AgentLog | None = None

    def lock(self) -> AbstractContextManager[None]:
        """Keeps our own processes apart. It lies in our directory, not in the host's.

        Without a usable directory, they meet as any two writers that share no lock.
        """
        folder = self.ledger.path.parent
        with suppress(OSError):
            disk.make_private_directory(folder)
        if not os.access(folder, os.W_OK):
            return nullcontext()
        return locked(self.ledger.path.with_suffix(".lock"))

    @contextmanager
    def writing(self) -> Iterator[Transaction]:
        if not self.ledger.exists():
            history_caps.forget_stale_ledgers()
            with self.ledger.creating() as transaction:
                transaction.set(observed=True, path=str(self.path))
        with self.ledger.writing() as transaction:
            yield transaction

    def keeps_history(self) -> bool:
        return self.records_every_version or self.ledger.exists()

    def watched_files(self) -> list[Path]:
        return super().watched_files() + ([self.log.path] if self.log else [])

    def inspect(self, on_disk: DiskFile | None, *, record: bool) -> SyncStatus:
        document = on_disk.document if on_disk else None
        self._recent = document or self._recent
        sync_status = self._without_history(on_disk)
        try:
            if record and on_disk and self.keeps_history():
                with self.writing() as transaction:
                    self._observe(transaction, on_disk)
                    self._settle(transaction, document)
            if not self.ledger.exists():
                return sync_status
            if on_disk and not record and (found := self._if_recorded(on_disk, sync_status)):
                return found
            with self.ledger.reading() as transaction:
                return self._judged(transaction, document, sync_status)
        except CtxlsError as error:
            advice = " `ctxls forget` clears it." if isinstance(error, LedgerError) else ""
            gaps = (*sync_status.facts.gaps, f"{error}{advice}")
            return replace(
                sync_status, facts=replace(sync_status.facts, gaps=gaps), detail=gaps[-1]
            )

    def _if_recorded(self, on_disk: DiskFile, sync_status: SyncStatus) -> SyncStatus | None:
        """The status that recording this version would give. Nothing is stored."""
        found = None
        with suppress(_RollBackError, LedgerError), self.ledger.writing() as transaction:
            self._observe(transaction, on_disk)
            self._settle(transaction, on_disk.document)
            found = self._judged(transaction, on_disk.document, sync_status)
            raise _RollBackError
        return found

    def _judged(
        self, transaction: Transaction, document: AnyDocument | None, sync_status: SyncStatus
    ) -> SyncStatus:
        sync_status = self._with_history(transaction, document, sync_status)
        return self._with_drafts(transaction, document, sync_status)

    def _without_history(self, on_disk: DiskFile | None) -> SyncStatus:
        return SyncStatus(Facts())

    def _with_history(
        self, transaction: Transaction, document: AnyDocument | None, sync_status: SyncStatus
    ) -> SyncStatus:
        return sync_status

    def _observe(self, transaction: Transaction, on_disk: DiskFile) -> None:
        if self._is_new(transaction, on_disk.document):
            self._record(transaction, on_disk.document)

    def _is_new(self, transaction: Transaction, document: AnyDocument) -> bool:
        latest = transaction.latest()
        return latest is None or latest.blocks != transaction.store(document)

    def _record(
        self,
        transaction: Transaction,
        document: AnyDocument,
        kind: RevisionKind | None = None,
        *,
        accepted: bool = False,
        details: dict[str, Any] | None = None,
    ) -> Revision:
        if kind is None:
            draft = transaction.latest_draft()
            kind = (
                RevisionKind.SAVED
                if draft and draft.blocks == transaction.store(document)
                else RevisionKind.OBSERVED
            )
        latest = transaction.latest()
        number = latest.number + 1 if latest else 1
        revision = transaction.add_revision(
            number, kind, document, accepted=accepted, details=details
        )
        history_caps.prune_observed(transaction)
        return revision

    def audit(self) -> Iterator[PlainMessage]:
        return map(plain_message, self._logged())

    def _logged(self) -> Iterator[Message]:
        if self.log is None:
            raise LogError(f"No audit log was found for {self.path}.")
        self.log.refresh()
        return self.log.messages()

    def describe(self) -> Description:
        try:
            prompt = first_prompt(self._logged())
        except LogError:
            return Description()
        project = self.log.contents.header.get("cwd") if self.log else None
        return Description(project if isinstance(project, str) else None, prompt)
