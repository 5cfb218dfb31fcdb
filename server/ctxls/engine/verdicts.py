"""Reads the live file at a boundary, and records the verdict for the editor to see."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic

from ctxls.core.document import AnyDocument
from ctxls.core.facts import Facts
from ctxls.core.findings import Finding, Verdict
from ctxls.core.format import DocumentT
from ctxls.core.inert import visible
from ctxls.core.shell import command_line
from ctxls.engine.publisher import Publisher
from ctxls.store import disk, history_caps, writers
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
    accepted: DocumentT,
    load_facts: Callable[[], Facts],
    ignored_rule: str | None = None,
) -> Candidate[DocumentT]:
    path = publisher.path
    try:
        live = publisher.read()
    except writers.BeingWrittenError:
        # A save that is still being written counts only once it is complete.
        return Candidate(accepted, Verdict.UNCHANGED)
    except disk.UnreadableFileError as error:
        command = command_line(
            ["ctxls", "show", path, "--revision", "accepted", "--format", "source"]
        )
        reason = publisher.format.unreadable_reason or str(error)
        problem = f"{error} `{command}` prints the last good text."
        return Candidate(None, Verdict.REJECTED, reason, problem)
    if live.equals(accepted):
        return Candidate(live, Verdict.UNCHANGED)
    facts = load_facts()
    report = publisher.format.check(live, facts)
    errors = [error for error in report.errors if error.rule != ignored_rule]
    if errors:
        return rejection(path, live, errors[0], report.reason)
    verdict = Verdict.UNCHANGED if report.verdict is Verdict.UNCHANGED else Verdict.ACCEPTED
    return Candidate(live, verdict, facts=facts)


def rejection(
    path: Path, live: DocumentT, error: Finding, reason: str | None = None
) -> Candidate[DocumentT]:
    place = visible(f"line {live.line_at(error.span.start) + 1}: {error.message}")
    problem = f"{path}, {place} [{reason or error.rule}]"
    return Candidate(live, Verdict.REJECTED, reason or place, problem)


def record_verdict(
    transaction: Transaction, revision: Revision, candidate: Candidate[DocumentT]
) -> None:
    if candidate.verdict is Verdict.REJECTED:
        if candidate.document is not None:
            transaction.reject(
                transaction.store(candidate.document), revision.blocks, candidate.reason
            )
        transaction.state.reason = candidate.reason
        return
    if candidate.verdict is Verdict.ACCEPTED:
        transaction.state.reason = None
    draft = transaction.latest_draft()
    if (
        draft is not None
        and draft.outcome is not Outcome.ACCEPTED
        and draft.revision == revision.number
        and candidate.document is not None
        and transaction.text(draft.blocks) == candidate.document.text
    ):
        transaction.settle(draft.id, Outcome.ACCEPTED)


def keep_dropped_edit(transaction: Transaction, revision: Revision, live: AnyDocument) -> None:
    blocks, draft = transaction.store(live), transaction.latest_draft()
    if draft and draft.blocks == blocks:
        transaction.settle(draft.id, Outcome.OVERWRITTEN)
    else:
        transaction.add_draft(blocks, revision.blocks, Outcome.OVERWRITTEN)


def prune_rejected(store: Ledger) -> None:
    """Pruning forgets blob IDs, so it must be the last thing that its transaction does."""
    with store.writing() as transaction:
        history_caps.prune_drafts(transaction)
