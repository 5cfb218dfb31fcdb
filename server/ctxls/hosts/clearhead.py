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

from ctxls.core.document import AnyDocument
from ctxls.core.facts import Facts
from ctxls.core.findings import Verdict
from ctxls.core.tokens import Budget
from ctxls.formats.structured import STRUCTURED, publication
from ctxls.formats.structured.document import StructuredDocument
from ctxls.formats.structured.publication import Header
from ctxls.hosts.agent_log import AgentLog, LogError
from ctxls.hosts.clearhead_evidence import (
    as_structured,
    baseline_of,
    is_ahead_of_record,
    is_known,
    is_ours,
    took,
)
from ctxls.hosts.generations import publication_details, unit_counts
from ctxls.hosts.host import ACCEPTED, PENDING, OnDisk, Standing, State
from ctxls.hosts.outside import OutsideHost
from ctxls.hosts.pi_files import find_log
from ctxls.hosts.reworking import was_reworked
from ctxls.hosts.thinking import thinking_by_reply
from ctxls.store.blobs import Manifest
from ctxls.store.ledger import LedgerError
from ctxls.store.records import Kind, Outcome, Revision
from ctxls.store.transaction import Transaction

_PATTERNS = ("clearhead-*/CONTEXT.json", "pi-context-tidy-*/CONTEXT.json")


class ClearheadHost(OutsideHost):
    """Also serves a structured file of no known host, which is then recorded only once saved."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, STRUCTURED)
        self.records_every_version = self.owns(path)
        self.name = "Clearhead" if self.owns(path) else self.name
        self._last_inode: int | None = None
        self._log_sought_for: int | None = None

    @staticmethod
    def owns(path: Path) -> bool:
        return any(path.match(pattern) for pattern in _PATTERNS)

    @staticmethod
    def find_all() -> Iterator[Path]:
        for pattern in _PATTERNS:
            yield from Path(tempfile.gettempdir()).glob(pattern)

    def look(self, on_disk: OnDisk | None, *, record: bool) -> Standing:
        standing = super().look(on_disk, record=record)
        self._last_inode = on_disk.status.st_ino if on_disk else 0
        return standing

    def _without_history(self, on_disk: OnDisk | None) -> Standing:
        if on_disk is None or not self.owns(self.path):
            return Standing()
        if self.log is None and self._log_sought_for != on_disk.status.st_ino:
            self._log_sought_for = on_disk.status.st_ino
            found = find_log(self.path, on_disk.status.st_mtime)
            self.log = AgentLog(found) if found else None
        facts = Facts(is_linked=on_disk.status.st_nlink > 1 or self.path.is_symlink())
        with suppress(LogError):
            if self.log and (contents := self.log.refresh()).conversation:
                facts = replace(facts, budget=Budget(calibration=contents.calibration))
                return Standing(facts, busy=contents.conversation[-1].awaits_reply)
        return Standing(facts)

    def _with_history(
        self, ledger: Transaction, document: AnyDocument | None, standing: Standing
    ) -> Standing:
        baseline = baseline_of(ledger)
        if baseline is None:
            return standing
        facts = self._facts(ledger, baseline, standing.facts)
        if self.log:
            hidden = thinking_by_reply(facts.accepted, self.log.contents.thinking_with_secrets)
            facts = replace(facts, hidden_text=hidden)
        standing = replace(
            standing, facts=facts, revision=baseline.number if facts.trusted else None
        )
        if document is None or not facts.trusted:
            return standing
        if STRUCTURED.check(as_structured(document), facts).verdict is Verdict.UNCHANGED:
            return replace(standing, state=State.ACCEPTED, detail=ACCEPTED)
        return replace(standing, state=State.PENDING, detail=PENDING)

    def _facts(self, ledger: Transaction, baseline: Revision, others: Facts) -> Facts:
        return replace(
            others,
            accepted=self._load_accepted(ledger, baseline),
            trusted=baseline.accepted,
            unit_counts=unit_counts(ledger.revisions()),
        )

    def _observe(self, ledger: Transaction, on_disk: OnDisk) -> None:
        document = as_structured(on_disk.document)
        if not self._is_new(ledger, document):
            return
        header, baseline = publication.header_of(document), baseline_of(ledger)
        saw_it_arrive = self.is_watched and self._last_inode is not None
        if header is None or not self._may_be_published(ledger, on_disk, header, baseline):
            all_is_seen = saw_it_arrive or is_ours(ledger, document)
            is_ahead = not is_known(ledger, document) and not (all_is_seen and baseline)
            self._record(ledger, document, details={"is_ahead": True} if is_ahead else None)
            return
        if baseline and header.generation == baseline.details["generation"]:
            earlier = as_structured(self._load_accepted(ledger, baseline))
            kind, follows = Kind.APPEND, publication.extends(earlier, document)
        else:
            kind, follows = self._judge_candidate(ledger, baseline, document)
        trusted = (follows or saw_it_arrive) and self._was_renamed_here(on_disk.status)
        self._record(ledger, document, kind, accepted=trusted, details=publication_details(header))

    def _settle(self, ledger: Transaction, disk: AnyDocument | None) -> None:
        """A broken file from an unseen generation cannot be compared with our save."""
        is_opaque = disk and not as_structured(disk).is_readable and is_ahead_of_record(ledger)
        super()._settle(ledger, None if is_opaque else disk)

    def _may_be_published(
        self, ledger: Transaction, on_disk: OnDisk, header: Header, baseline: Revision | None
    ) -> bool:
        document = as_structured(on_disk.document)
        if not publication.could_be_publication(document) or is_ours(ledger, document):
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
            earlier = as_structured(self._load_accepted(ledger, baseline))
            is_later: bool = header.revision > baseline.details["revision"]
            return publication.extends(earlier, document) if baseline.accepted else is_later
        return all(
            each.details.get("generation") != header.generation for each in ledger.revisions()
        )

    def _was_renamed_here(self, status: os.stat_result) -> bool:
        """The host publishes by a rename, which touches the folder after the file's last write."""
        with suppress(OSError):
            return status.st_mtime_ns <= self.path.parent.stat().st_mtime_ns
        return False

    def _judge_candidate(
        self, ledger: Transaction, baseline: Revision | None, published: StructuredDocument
    ) -> tuple[Kind, bool]:
        """A new generation follows an acceptance, a rejection or a reset: only content tells.

        Also says whether `published` is exactly what the candidate predicts.
        """
        latest, draft = ledger.latest(), ledger.latest_draft()
        pending = draft if draft and draft.outcome is Outcome.PENDING else None
        if latest is None or (latest == baseline and pending is None):
            return Kind.RESET if latest else Kind.OBSERVED, False
        blocks = pending.blocks if pending and pending.revision >= latest.number else latest.blocks
        candidate = as_structured(self.load(ledger, blocks))
        if baseline is None and candidate.frame.generation == published.frame.generation:
            return Kind.OBSERVED, False
        facts = self._facts(ledger, baseline, Facts()) if baseline else Facts()
        report = STRUCTURED.check(candidate, facts)
        origin = baseline.blocks if baseline else pending.base if pending else blocks
        is_exact = not report.errors and took(candidate, facts, published)
        if is_exact or (not report.errors and self._lives_on(ledger, origin, candidate, published)):
            if pending:
                ledger.settle(pending.id, Outcome.ACCEPTED)
            return Kind.EDIT, is_exact
        ledger.reject(blocks, origin, report.reason or "its next publication lacks the edit")
        return Kind.FALLBACK, False

    def _lives_on(
        self, ledger: Transaction, origin: Manifest, candidate: AnyDocument, later: AnyDocument
    ) -> bool:
        """Further edits may have been accepted while nobody watched."""
        base = self.load(ledger, origin)
        return self.carries(base, candidate, later) or was_reworked(
            STRUCTURED, base, candidate, later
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
        with suppress(LedgerError), self.ledger.reading() as ledger:
            draft = ledger.latest_draft()
            return draft is None or ledger.text(draft.blocks) != document.text
        return True
