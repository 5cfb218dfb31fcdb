"""An agent built on our engine, as seen from outside its process."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from pathlib import Path

from ctxls.core.document import AnyDocument
from ctxls.core.encoding import encode
from ctxls.core.errors import CtxlsError
from ctxls.core.facts import Facts
from ctxls.core.findings import Verdict
from ctxls.core.format import AnyFormat, PlainMessage
from ctxls.core.lines import BOM
from ctxls.dialects.pi_messages import awaits_reply, first_prompt, plain_message
from ctxls.hosts.host import ACCEPTED, PENDING, Description, DiskFile, Host, State, SyncStatus
from ctxls.hosts.session_files import LIVE_FILE_NAMES, SessionFiles, session_facts
from ctxls.hosts.thinking import hides_thinking, thinking_by_position
from ctxls.store.ledger import Ledger, LedgerError
from ctxls.store.lock import locked
from ctxls.store.records import Revision
from ctxls.store.transaction import Transaction

STAGED_PROPOSAL = "staged proposal"
"""The name of the pin under which the engine keeps what `context_edit` wrote to the file."""


class EngineHost(Host):
    name = "engine"
    is_ours = True
    absence = "`ctxls restore PATH accepted` makes it again."

    def __init__(self, path: Path, format: AnyFormat) -> None:
        self._files = SessionFiles(path.parent)
        super().__init__(path, format, Ledger(self._files.ledger))

    @staticmethod
    def owns(path: Path) -> bool:
        return path.name in LIVE_FILE_NAMES.values() and SessionFiles(path.parent).ledger.exists()

    def copies(self) -> list[Path]:
        patterns = (".next-*", f"{self.path.name}.before-*", f".{self.path.name}.ctxls-*")
        return [path for pattern in patterns for path in self._files.folder.glob(pattern)]

    def lock(self) -> AbstractContextManager[None]:
        return locked(self._files.lock)

    def inspect(self, on_disk: DiskFile | None, *, record: bool) -> SyncStatus:
        disk = on_disk.document if on_disk else None
        self._recent = disk or self._recent
        if record:
            with suppress(LedgerError), self.ledger.writing() as transaction:
                self._settle(transaction, disk)
        try:
            with self.ledger.reading() as transaction:
                return self._with_drafts(transaction, disk, self._sync_status(transaction, disk))
        except CtxlsError as error:
            return SyncStatus(Facts(gaps=(str(error),)), detail=str(error))

    def _sync_status(self, transaction: Transaction, disk: AnyDocument | None) -> SyncStatus:
        sync_status = self._published(transaction)
        if disk is None or sync_status.facts.accepted is None:
            return sync_status
        if disk.equals(sync_status.facts.accepted) or self._is_unchanged(disk, sync_status.facts):
            return replace(sync_status, state=State.ACCEPTED, detail=ACCEPTED)
        return replace(sync_status, state=State.PENDING, detail=PENDING)

    def _published(self, transaction: Transaction) -> SyncStatus:
        """All that the ledger alone can tell."""
        published = (
            r for r in transaction.revisions() if not self._files.unpublished(r.number).exists()
        )
        revision = next(published, None)
        accepted = self._load_accepted(transaction, revision) if revision else None
        last_message = next(transaction.audit(transaction.audit_length() - 1), None)
        facts = session_facts(self.ledger, transaction, revision, accepted)
        if revision and hides_thinking(accepted):
            facts = replace(facts, hidden_text=thinking_by_position(transaction.messages(revision)))
        return SyncStatus(
            facts,
            revision.number if revision else None,
            busy=last_message is not None and awaits_reply(json.loads(last_message)),
        )

    def _is_unchanged(self, disk: AnyDocument, facts: Facts) -> bool:
        return self.format.check(disk, facts).verdict is Verdict.UNCHANGED

    def audit(self) -> Iterator[PlainMessage]:
        with self.ledger.reading() as transaction:
            texts = list(transaction.audit())
        return (plain_message(json.loads(text)) for text in texts)

    def describe(self) -> Description:
        try:
            with self.ledger.reading() as transaction:
                prompt = first_prompt(map(json.loads, transaction.audit()))
                return Description(transaction.state.project, prompt)
        except LedgerError:
            return Description()

    def native_messages(self, revision: Revision) -> list[PlainMessage] | None:
        if self.format.name != "text":
            return None
        with self.ledger.reading() as transaction:
            return [plain_message(json.loads(text)) for text in transaction.messages(revision)]

    def holds_staged_proposal(self, disk: AnyDocument, base: AnyDocument, facts: Facts) -> bool:
        with suppress(LedgerError), self.ledger.reading() as transaction:
            staged = transaction.state.staged_digest
            return staged is not None and staged == proposal_digest(disk)
        return False


def proposal_digest(document: AnyDocument) -> str:
    """Verdicts rest on this and not on the pin, which may be pruned. A BOM does not count."""
    return hashlib.sha256(encode(document.text.removeprefix(BOM))).hexdigest()
