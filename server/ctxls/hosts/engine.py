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
from ctxls.core.messages import awaits_reply, first_prompt, plain_message
from ctxls.hosts.host import ACCEPTED, PENDING, Description, Host, OnDisk, Standing, State
from ctxls.hosts.session_files import LIVE_FILE_NAMES, SessionFiles, session_facts
from ctxls.hosts.thinking import hides_thinking, thinking_by_position
from ctxls.store import places
from ctxls.store.ledger import Ledger, LedgerError
from ctxls.store.lock import locked
from ctxls.store.records import Revision
from ctxls.store.transaction import Transaction

STAGED_PROPOSAL = "staged proposal"
"""The name of the pin under which the engine keeps what `context_edit` wrote to the file."""


class EngineHost(Host):
    name = "engine"

    def __init__(self, path: Path, format: AnyFormat) -> None:
        self._files = SessionFiles(path.parent)
        super().__init__(path, format, Ledger(self._files.ledger))

    @staticmethod
    def owns(path: Path) -> bool:
        return path.name in LIVE_FILE_NAMES.values() and SessionFiles(path.parent).ledger.exists()

    @staticmethod
    def find_all() -> Iterator[Path]:
        for note in places.session_notes().glob("[!.]*"):
            with suppress(OSError, ValueError):
                yield Path(json.loads(note.read_bytes()))

    def lock(self) -> AbstractContextManager[None]:
        return locked(self._files.lock)

    def look(self, on_disk: OnDisk | None, *, record: bool) -> Standing:
        disk = on_disk.document if on_disk else None
        self._recent = disk or self._recent
        if record:
            with suppress(LedgerError), self.ledger.writing() as ledger:
                self._settle(ledger, disk)
        try:
            with self.ledger.reading() as ledger:
                return self._with_drafts(ledger, disk, self._standing(ledger, disk))
        except CtxlsError as error:
            return Standing(Facts(gaps=(str(error),)), detail=str(error))

    def _standing(self, ledger: Transaction, disk: AnyDocument | None) -> Standing:
        standing = self._published(ledger)
        if disk is None or standing.facts.accepted is None:
            return standing
        if disk.equals(standing.facts.accepted) or self._is_unchanged(disk, standing.facts):
            return replace(standing, state=State.ACCEPTED, detail=ACCEPTED)
        return replace(standing, state=State.PENDING, detail=PENDING)

    def _published(self, ledger: Transaction) -> Standing:
        """All that the ledger alone can tell."""
        published = (
            r for r in ledger.revisions() if not self._files.unpublished(r.number).exists()
        )
        revision = next(published, None)
        accepted = self._load_accepted(ledger, revision) if revision else None
        last_message = next(ledger.audit(ledger.audit_length() - 1), None)
        facts = session_facts(self.ledger, ledger, revision, accepted)
        if revision and hides_thinking(accepted):
            facts = replace(facts, hidden_text=thinking_by_position(ledger.messages(revision)))
        return Standing(
            facts,
            revision.number if revision else None,
            busy=last_message is not None and awaits_reply(json.loads(last_message)),
        )

    def _is_unchanged(self, disk: AnyDocument, facts: Facts) -> bool:
        return self.format.check(disk, facts).verdict is Verdict.UNCHANGED

    def audit(self) -> Iterator[PlainMessage]:
        with self.ledger.reading() as ledger:
            texts = list(ledger.audit())
        return (plain_message(json.loads(text)) for text in texts)

    def describe(self) -> Description:
        try:
            with self.ledger.reading() as ledger:
                prompt = first_prompt(map(json.loads, ledger.audit()))
                return Description(ledger.setting("project"), prompt)
        except LedgerError:
            return Description()

    def native_messages(self, revision: Revision) -> list[PlainMessage] | None:
        if self.format.name != "text":
            return None
        with self.ledger.reading() as ledger:
            return [plain_message(json.loads(text)) for text in ledger.messages(revision)]

    def holds_staged_proposal(self, disk: AnyDocument, base: AnyDocument, facts: Facts) -> bool:
        with suppress(LedgerError), self.ledger.reading() as ledger:
            staged = ledger.setting("staged_digest")
            return staged is not None and staged == proposal_digest(disk)
        return False


def proposal_digest(document: AnyDocument) -> str:
    """Verdicts rest on this and not on the pin, which may be pruned. A BOM does not count."""
    return hashlib.sha256(encode(document.text.removeprefix(BOM))).hexdigest()
