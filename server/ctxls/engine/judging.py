"""Reads the live file at a boundary, and records the verdict for the editor to see."""

import shlex
from dataclasses import dataclass, field
from typing import Generic

from ctxls.core.facts import Facts
from ctxls.core.findings import Verdict
from ctxls.core.format import DocumentT
from ctxls.core.inert import visible
from ctxls.engine.publishing import Publisher
from ctxls.formats.structured.rules import Reason
from ctxls.hosts.session_files import session_facts
from ctxls.store import disk, pruning
from ctxls.store.ledger import Ledger
from ctxls.store.records import Outcome, Revision
from ctxls.store.transaction import Transaction


@dataclass(frozen=True)
class Candidate(Generic[DocumentT]):
    document: DocumentT | None
    """None if the file cannot be read."""
    verdict: Verdict
    reason: str = ""
    """Short, for the ledger and the status."""
    problem: str | None = None
    """Where the fault is, and how to mend it."""
    facts: Facts = field(default_factory=Facts)


def judge(
    publisher: Publisher[DocumentT],
    store: Ledger,
    ledger: Transaction,
    revision: Revision,
    accepted: DocumentT,
) -> Candidate[DocumentT]:
    path = publisher.path
    try:
        live = publisher.read()
    except disk.UnreadableFileError as error:
        command = f"ctxls show {shlex.quote(str(path))} --revision accepted --format source"
        reason = str(error) if publisher.format.name == "text" else Reason.UNSUPPORTED_INPUT.value
        problem = f"{error} `{command}` prints the last good text."
        return Candidate(None, Verdict.REJECTED, reason, problem)
    if live.equals(accepted):
        return Candidate(live, Verdict.UNCHANGED)
    facts = session_facts(store, ledger, revision, accepted)
    report = publisher.format.check(live, facts)
    if not report.errors:
        verdict = Verdict.UNCHANGED if report.verdict is Verdict.UNCHANGED else Verdict.ACCEPTED
        return Candidate(live, verdict, facts=facts)
    first = report.errors[0]
    place = visible(f"line {live.line_at(first.span.start) + 1}: {first.message}")
    problem = f"{path}, {place} [{report.reason or first.rule}]"
    return Candidate(live, Verdict.REJECTED, report.reason or place, problem)


def record_verdict(
    ledger: Transaction, revision: Revision, candidate: Candidate[DocumentT]
) -> None:
    if candidate.verdict is Verdict.REJECTED:
        if candidate.document is not None:
            ledger.reject(ledger.store(candidate.document), revision.blocks, candidate.reason)
        ledger.set(reason=candidate.reason)
        return
    if candidate.verdict is Verdict.ACCEPTED:
        ledger.set(reason=None)
    draft = ledger.latest_draft()
    if (
        draft is not None
        and draft.outcome is not Outcome.ACCEPTED
        and draft.revision == revision.number
        and candidate.document is not None
        and ledger.text(draft.blocks) == candidate.document.text
    ):
        ledger.settle(draft.id, Outcome.ACCEPTED)


def prune_rejected(store: Ledger) -> None:
    """Pruning forgets blob IDs, so it must be the last thing that its transaction does."""
    with store.writing() as ledger:
        pruning.prune_drafts(ledger)
