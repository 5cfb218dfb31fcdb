"""Prime Agent. Its ledger is unpublished, so everything here is inferred from its file and log."""

import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ctxls.core.document import AnyDocument
from ctxls.core.facts import Facts
from ctxls.core.findings import Severity
from ctxls.core.tokens import Budget
from ctxls.formats.text import TEXT
from ctxls.formats.text.document import TextDocument
from ctxls.hosts import prime_evidence, prime_files
from ctxls.hosts.agent_log import AgentLog, Contents, LogError
from ctxls.hosts.host import ACCEPTED, Description, DiskFile, State, SyncStatus
from ctxls.hosts.outside import OutsideHost
from ctxls.store.records import Revision, RevisionKind
from ctxls.store.transaction import Transaction

_LONGEST_SILENT_TURN_SECONDS = 600
# The log is written before the file, so a version may lack this many of the latest messages.
_MOST_UNPUBLISHED_MESSAGES = 8
_DOUBTS = (Severity.ERROR, Severity.WARNING)


class PrimeAgentHost(OutsideHost):
    name = "Prime Agent"
    records_every_version = True
    owns = staticmethod(prime_files.is_live_file)

    def __init__(self, path: Path) -> None:
        super().__init__(path, TEXT)
        self.log: AgentLog = AgentLog(prime_files.find_log(path))
        self._contents: Contents | None = None

    def describe(self) -> Description:
        return super().describe()._replace(is_subagent=prime_files.is_subagent(self.path))

    def carries(self, base: AnyDocument, draft: AnyDocument, later: AnyDocument) -> bool:
        appended = prime_evidence.appended_turns(_as_text(draft), _as_text(later))
        # A save that only cut the end also looks like the start of the text that it cut.
        still_whole = prime_evidence.appended_turns(_as_text(base), _as_text(later)) is not None
        return (appended is not None and not still_whole) or super().carries(base, draft, later)

    def _without_history(self, on_disk: DiskFile | None) -> SyncStatus:
        try:
            self._contents = contents = self._read_log()
        except LogError as error:
            self._contents = None
            return SyncStatus(Facts(gaps=(str(error),)))
        facts = Facts(logged=self._marker_lines(0), budget=Budget(calibration=contents.calibration))
        derivation = self._derivation(on_disk.document) if on_disk else None
        return SyncStatus(self._with_images(facts, derivation), busy=self._is_busy(contents))

    def _read_log(self) -> Contents:
        if not self.log.path.exists():
            self.log = AgentLog(prime_files.find_log(self.path))
        contents = self.log.refresh()
        if contents.header.get("id") != self.path.parents[1].name:
            raise LogError(f"The log {self.log.path} does not begin with this session's ID.")
        return contents

    def _is_busy(self, contents: Contents) -> bool:
        if not (contents.conversation and contents.conversation[-1].awaits_reply):
            return False
        is_alive = prime_files.lease_is_alive(self.log.path)
        if is_alive is None:
            with suppress(OSError):
                return time.time() - self.log.path.stat().st_mtime < _LONGEST_SILENT_TURN_SECONDS
        return bool(is_alive)

    def _marker_lines(self, start: int) -> frozenset[str]:
        conversation = self._contents.conversation[start:] if self._contents else []
        return frozenset().union(*(logged.marker_lines for logged in conversation))

    def _derivation(self, document: AnyDocument) -> str | None:
        """How the host makes an image's ID, if one here shows it: from its bytes or its base64."""
        if self._contents and self._contents.images_by_bytes:
            seen = {image.id for turn in _as_text(document).blocks for image in turn.images}
            if not seen.isdisjoint(self._contents.images_by_bytes):
                return "bytes"
            if not seen.isdisjoint(self._contents.images_by_base64):
                return "base64"
        return None

    def _with_images(self, facts: Facts, derivation: str | None) -> Facts:
        contents = self._contents
        if contents is None or (contents.images_by_bytes and derivation is None):
            return facts
        images = contents.images_by_base64 if derivation == "base64" else contents.images_by_bytes
        return replace(facts, images=dict(images), images_are_complete=not contents.broken_lines)

    def _with_history(
        self, transaction: Transaction, document: AnyDocument | None, sync_status: SyncStatus
    ) -> SyncStatus:
        facts = self._with_images(sync_status.facts, transaction.setting("image_ids"))
        revision = transaction.latest(accepted_only=True)
        if revision is None:
            return replace(sync_status, facts=facts)
        accepted = self._load_accepted(transaction, revision)
        logged = self._marker_lines(revision.details["logged"])
        facts = replace(facts, accepted=accepted, logged=logged)
        sync_status = replace(sync_status, facts=facts, revision=revision.number)
        if document and document.equals(accepted):
            return replace(sync_status, state=State.ACCEPTED, detail=ACCEPTED)
        return sync_status

    def _observe(self, transaction: Transaction, on_disk: DiskFile) -> None:
        document = _as_text(on_disk.document)
        if self._is_new(transaction, document):
            details = {"logged": self._log_position(document, transaction.latest())}
            self._record(transaction, document, details=details)
        revisions = transaction.revisions()
        latest, previous = next(revisions), next(revisions, None)
        if latest.kind is not RevisionKind.SAVED:
            if not transaction.setting("image_ids") and (derivation := self._derivation(document)):
                transaction.set(image_ids=derivation)
            if previous and not latest.accepted and self._contents:
                self._weigh(transaction, previous, latest, document)
        self._notice_refusal(transaction, latest, document)

    def _log_position(self, document: TextDocument, previous: Revision | None) -> int:
        """How many logged messages came before this version."""
        if self._contents is None:
            return previous.details["logged"] if previous else 0
        count = len(self._contents.conversation)
        floor = min(previous.details["logged"], count) if previous else 0
        start = max(floor, count - _MOST_UNPUBLISHED_MESSAGES)
        last_turn = document.blocks[-1]
        for position, message in reversed(list(enumerate(self.log.messages(start), start + 1))):
            if prime_evidence.shows(last_turn, message):
                return position
        return floor if previous else count

    def _weigh(
        self, transaction: Transaction, previous: Revision, latest: Revision, document: TextDocument
    ) -> None:
        earlier = _as_text(self.load(transaction, previous.blocks))
        appended = prime_evidence.appended_turns(earlier, document)
        start = previous.details["logged"]
        count = (
            prime_evidence.count_logged(appended, list(self.log.messages(start))) if appended else 0
        )
        if not appended or not count:
            return
        if count < len(appended) and self._undoes_save(transaction, previous, document):
            return
        if not previous.accepted:
            is_first = (
                transaction.latest(accepted_only=True) is None
                and previous.kind is RevisionKind.OBSERVED
            )
            transaction.mark_accepted(
                previous.number, RevisionKind.OBSERVED if is_first else RevisionKind.EDIT
            )
        facts = replace(self._logged_facts(transaction, start), accepted=earlier)
        doubts = (f for f in TEXT.check(document, facts).findings if f.severity in _DOUBTS)
        if count == len(appended) and not any(
            f.span.start >= document.starts[-1 - count] for f in doubts
        ):
            transaction.mark_accepted(latest.number, RevisionKind.APPEND)

    def _undoes_save(
        self, transaction: Transaction, previous: Revision, later: TextDocument
    ) -> bool:
        draft = transaction.latest_draft()
        if draft is None or draft.blocks != previous.blocks:
            return False
        base, saved = (self.load(transaction, each) for each in (draft.base, draft.blocks))
        return not self.carries(base, saved, later)

    def _logged_facts(self, transaction: Transaction, start: int) -> Facts:
        return self._with_images(
            Facts(logged=self._marker_lines(start)), transaction.setting("image_ids")
        )

    def _notice_refusal(
        self, transaction: Transaction, latest: Revision, document: TextDocument
    ) -> None:
        """A file with errors that stays as it is while a request fails was refused."""
        since = self._contents.conversation[latest.details["logged"] :] if self._contents else []
        if not latest.accepted and any(logged.is_failed_reply for logged in since):
            facts = self._with_history(
                transaction, None, SyncStatus(self._logged_facts(transaction, 0))
            ).facts
            if errors := TEXT.check(document, facts).errors:
                transaction.reject(latest.blocks, latest.blocks, errors[0].message)


def _as_text(document: AnyDocument) -> TextDocument:
    assert isinstance(document, TextDocument)
    return document
