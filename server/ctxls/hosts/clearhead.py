"""Clearhead. Its file is the only copy of what it published, so we record each publication.

A publication is *trusted* if we saw it arrive, or if it follows from what we saw before. Any
other may be somebody's draft, and serves only for warnings. While nobody watches, the host may
publish unseen: a draft that names such a publication ends the use of the recorded one.
"""

import os
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ctxls.core.document import AnyDocument
from ctxls.core.facts import Facts
from ctxls.core.findings import Verdict
from ctxls.core.tokens import Budget
from ctxls.dialects.providers.anthropic import BEHIND_A_FRAMEWORK
from ctxls.dialects.providers.table import provider_for
from ctxls.formats.structured import STRUCTURED, publication
from ctxls.formats.structured.document import StructuredDocument
from ctxls.formats.structured.publication import Header
from ctxls.hosts.agent_log import AgentLog, LogError
from ctxls.hosts.clearhead_evidence import (
    as_structured,
    baseline_of,
    has_only_grown,
    is_ahead_of_record,
    is_known,
    is_ours,
    last_unedited,
    lost_its_edits,
    may_be_unedited,
    starts_with,
    summaries_in,
    took,
)
from ctxls.hosts.edit_drops import record_drop, record_new_baseline
from ctxls.hosts.generations import last_publication, publication_details, unit_counts
from ctxls.hosts.host import ACCEPTED, PENDING, DiskFile, State, SyncStatus
from ctxls.hosts.outside import OutsideHost
from ctxls.hosts.pi_files import find_log
from ctxls.hosts.reworked_edits import was_reworked
from ctxls.hosts.thinking import thinking_by_reply
from ctxls.store.blobs import Manifest
from ctxls.store.ledger import LedgerError
from ctxls.store.records import Outcome, Revision, RevisionKind
from ctxls.store.transaction import Transaction

_PATTERNS = ("clearhead-*/CONTEXT.json", "pi-context-tidy-*/CONTEXT.json")
_ABSENCE = (
    "Clearhead deletes it at a compaction or a change of branch, which drops every edit, and "
    "writes it again at its next request. It is gone for good once the session ends."
)


class _Arrival(NamedTuple):
    """How a publication came about."""

    kind: RevisionKind
    is_predicted: bool = False
    """It follows exactly from what is on record."""
    is_doubtful: bool = False
    """The host may have taken the candidate that counts as lost."""


class ClearheadHost(OutsideHost):
    """Also serves a structured file of no known host, which is then recorded only once saved."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, STRUCTURED)
        self.records_every_version = self.owns(path)
        self.name = "Clearhead" if self.owns(path) else self.name
        self.absence = _ABSENCE if self.owns(path) else ""
        self._last_inode: int | None = None
        self._log_sought_for: int | None = None

    @staticmethod
    def owns(path: Path) -> bool:
        return any(path.match(pattern) for pattern in _PATTERNS)

    @staticmethod
    def find_all() -> Iterator[Path]:
        for pattern in _PATTERNS:
            yield from Path(tempfile.gettempdir()).glob(pattern)

    def inspect(self, on_disk: DiskFile | None, *, record: bool) -> SyncStatus:
        sync_status = super().inspect(on_disk, record=record)
        self._last_inode = on_disk.status.st_ino if on_disk else 0
        return sync_status

    def _without_history(self, on_disk: DiskFile | None) -> SyncStatus:
        if on_disk is None or not self.owns(self.path):
            return SyncStatus()
        if self.log is None and self._log_sought_for != on_disk.status.st_ino:
            self._log_sought_for = on_disk.status.st_ino
            found = find_log(self.path, on_disk.status.st_mtime)
            self.log = AgentLog(found) if found else None
        facts = Facts(is_linked=on_disk.status.st_nlink > 1 or self.path.is_symlink())
        with suppress(LogError):
            if self.log and (contents := self.log.refresh()).conversation:
                facts = replace(facts, budget=Budget(calibration=contents.calibration))
                return SyncStatus(facts, busy=contents.conversation[-1].awaits_reply)
        return SyncStatus(facts)

    def _with_history(
        self, transaction: Transaction, document: AnyDocument | None, sync_status: SyncStatus
    ) -> SyncStatus:
        baseline = baseline_of(transaction)
        if baseline is None:
            return sync_status
        facts = self._facts(transaction, baseline, sync_status.facts)
        provider = provider_for(BEHIND_A_FRAMEWORK, self.log.contents.model if self.log else None)
        facts = replace(facts, sends_stale_thinking=provider.binds_thinking)
        if self.log:
            hidden = thinking_by_reply(facts.accepted, self.log.contents.thinking_with_secrets)
            facts = replace(facts, hidden_text=hidden)
        sync_status = replace(
            sync_status, facts=facts, revision=baseline.number if facts.trusted else None
        )
        if document is None or not facts.trusted:
            return sync_status
        if STRUCTURED.check(as_structured(document), facts).verdict is Verdict.UNCHANGED:
            return replace(sync_status, state=State.ACCEPTED, detail=ACCEPTED)
        return replace(sync_status, state=State.PENDING, detail=PENDING)

    def _facts(self, transaction: Transaction, baseline: Revision, others: Facts) -> Facts:
        return replace(
            others,
            accepted=self._load_accepted(transaction, baseline),
            trusted=baseline.accepted,
            unit_counts=unit_counts(transaction.revisions()),
        )

    def _observe(self, transaction: Transaction, on_disk: DiskFile) -> None:
        document = as_structured(on_disk.document)
        if not self._is_new(transaction, document):
            return
        header, baseline = publication.header_of(document), baseline_of(transaction)
        saw_it_arrive = self.is_watched and self._last_inode is not None
        if header is None or not self._may_be_published(transaction, on_disk, header, baseline):
            all_is_seen = saw_it_arrive or is_ours(transaction, document)
            is_ahead = not is_known(transaction, document) and not (all_is_seen and baseline)
            self._record(transaction, document, details={"is_ahead": True} if is_ahead else None)
            return
        cause = None
        if baseline and header.generation == baseline.details["generation"]:
            earlier = as_structured(self._load_accepted(transaction, baseline))
            arrival = _Arrival(RevisionKind.APPEND, publication.extends(earlier, document))
        elif cause := self._cause_of_new_baseline(transaction, document):
            arrival = _Arrival(RevisionKind.RESET)
            self._record_new_baseline(transaction, cause)
        else:
            arrival = self._judge_candidate(transaction, baseline, document)
        trusted = (arrival.is_predicted or saw_it_arrive) and self._was_renamed_here(on_disk.status)
        details = publication_details(header, cause)
        if arrival.kind is RevisionKind.EDIT and not arrival.is_predicted:
            details["has_unseen_edits"] = True
        if arrival.is_doubtful:
            details["is_doubtful"] = True
        self._record(transaction, document, arrival.kind, accepted=trusted, details=details)

    def _settle(self, transaction: Transaction, disk: AnyDocument | None) -> None:
        """A broken file from an unseen generation cannot be compared with our save."""
        is_opaque = disk and not as_structured(disk).is_readable and is_ahead_of_record(transaction)
        super()._settle(transaction, None if is_opaque else disk)

    def _may_be_published(
        self, transaction: Transaction, on_disk: DiskFile, header: Header, baseline: Revision | None
    ) -> bool:
        document = as_structured(on_disk.document)
        if not publication.could_be_publication(document) or is_ours(transaction, document):
            return False
        if baseline is None:
            return True
        if (
            self.is_watched
            and on_disk.status.st_ino == self._last_inode
            and not self._was_renamed_here(on_disk.status)
        ):
            return False
        if header.generation == baseline.details["generation"]:
            earlier = as_structured(self._load_accepted(transaction, baseline))
            is_later: bool = header.revision > baseline.details["revision"]
            return publication.extends(earlier, document) if baseline.accepted else is_later
        return all(
            each.details.get("generation") != header.generation for each in transaction.revisions()
        )

    def _was_renamed_here(self, status: os.stat_result) -> bool:
        """The host publishes by a rename, which touches the folder after the file's last write."""
        with suppress(OSError):
            return status.st_mtime_ns <= self.path.parent.stat().st_mtime_ns
        return False

    def _cause_of_new_baseline(
        self, transaction: Transaction, published: StructuredDocument
    ) -> str | None:
        """A summary that the file never held before, edited or not, is the host's own doing."""
        summaries, last = summaries_in(published), last_publication(transaction.revisions())
        latest, draft = transaction.latest(), transaction.latest_draft()
        if not summaries or last is None:
            return None
        for earlier in (last, latest, draft, last_unedited(transaction)):
            for content in summaries_in(self.load(transaction, earlier.blocks)) if earlier else ():
                summaries.pop(content, None)
        return next(iter(summaries.values()), None)

    def _record_new_baseline(self, transaction: Transaction, cause: str) -> None:
        last, latest = last_publication(transaction.revisions()), transaction.latest()
        assert last is not None
        assert latest is not None
        draft, pending = transaction.latest_draft(), None if latest == last else latest.blocks
        if draft and draft.outcome is Outcome.PENDING and draft.revision >= latest.number:
            pending = draft.blocks
        record_new_baseline(transaction, cause, last.blocks, pending)

    def _judge_candidate(
        self, transaction: Transaction, baseline: Revision | None, published: StructuredDocument
    ) -> _Arrival:
        """A new generation follows an acceptance, a rejection or a reset: only content tells."""
        latest, draft = transaction.latest(), transaction.latest_draft()
        pending = draft if draft and draft.outcome is Outcome.PENDING else None
        facts = self._facts(transaction, baseline, Facts()) if baseline else Facts()
        first = last_unedited(transaction) if baseline else None
        unedited = self.load(transaction, first.blocks) if first else None
        is_reverted = lost_its_edits(unedited, facts.accepted, published)
        if latest is None or (latest == baseline and pending is None):
            if latest and is_reverted and facts.accepted and unedited:
                reason = "it was deleted, or written while nobody watched"
                record_drop(transaction, latest.blocks, latest.blocks, Outcome.REJECTED, reason)
                # What differs may never have been seen unedited, and have been edited only now.
                is_doubtful = starts_with(facts.accepted, unedited)
                return _Arrival(RevisionKind.FALLBACK, is_doubtful=is_doubtful)
            return _Arrival(RevisionKind.RESET if latest else RevisionKind.OBSERVED)
        blocks = pending.blocks if pending and pending.revision >= latest.number else latest.blocks
        candidate = as_structured(self.load(transaction, blocks))
        if baseline is None and candidate.frame.generation == published.frame.generation:
            return _Arrival(RevisionKind.OBSERVED)
        report = STRUCTURED.check(candidate, facts)
        origin = baseline.blocks if baseline else pending.base if pending else blocks
        is_taken = not report.errors and took(candidate, facts, published, unedited)
        may_live_on = is_taken is False and not report.errors and not is_reverted
        if is_taken or (may_live_on and self._lives_on(transaction, origin, candidate, published)):
            if pending:
                transaction.settle(pending.id, Outcome.ACCEPTED)
            return _Arrival(RevisionKind.EDIT, is_predicted=bool(is_taken))
        if may_live_on and not may_be_unedited(published, unedited):
            # A later edit hides what became of this one.
            if pending:
                transaction.settle(pending.id, Outcome.OVERWRITTEN)
            return _Arrival(RevisionKind.RESET, is_doubtful=pending is not None)
        reason = report.reason or "its next publication lacks the edit"
        record_drop(transaction, blocks, origin, Outcome.REJECTED, reason)
        return _Arrival(RevisionKind.FALLBACK, is_doubtful=is_taken is None)

    def _lives_on(
        self, transaction: Transaction, origin: Manifest, candidate: AnyDocument, later: AnyDocument
    ) -> bool:
        """Further edits may have been accepted while nobody watched."""
        base = self.load(transaction, origin)
        return self.carries(base, candidate, later) or (
            not has_only_grown(base, later) and was_reworked(STRUCTURED, base, candidate, later)
        )

    def holds_staged_proposal(self, disk: AnyDocument, base: AnyDocument, facts: Facts) -> bool:
        """A valid change at the published revision, in the host's layout, that is not ours."""
        document = as_structured(disk)
        published = as_structured(facts.accepted or base)
        header, published_header = map(publication.header_of, (document, published))
        if not (header and published_header and publication.in_host_layout(document)):
            return False
        if header[:3] != published_header[:3] or (
            document.equals(published) and not header.has_notes
        ):
            return False
        if facts.accepted and STRUCTURED.check(document, replace(facts, trusted=True)).errors:
            return False
        if not facts.accepted and STRUCTURED.check(document, Facts()).errors:
            return False
        with suppress(LedgerError), self.ledger.reading() as transaction:
            draft = transaction.latest_draft()
            return draft is None or transaction.text(draft.blocks) != document.text
        return True
