"""What the audit log adds to a context, and the conversation as it would be without any edit."""

import hashlib
import json
from typing import NamedTuple

from ctxls.dialects.pi_messages import Message, was_cut_short
from ctxls.engine.audit_log import record
from ctxls.store.records import Revision, RevisionKind
from ctxls.store.transaction import Transaction


class AuditEntry(NamedTuple):
    position: int
    """How many messages precede it in the audit log."""
    text: str
    message: Message


def audited_by(revision: Revision | None) -> int:
    """How much of the audit log a revision has taken in."""
    return int(revision.details["audited"]) if revision else 0


def activity_since(transaction: Transaction, revision: Revision | None) -> list[AuditEntry]:
    start, discarded = audited_by(revision), set(transaction.state.discarded)
    return [
        AuditEntry(position, text, json.loads(text))
        for position, text in enumerate(transaction.audit(start), start)
        if position not in discarded
    ]


def normal_input(transaction: Transaction) -> list[str]:
    """The latest baseline, which a compaction or a change of branch sets, and all that followed."""
    baseline = transaction.revision(transaction.state.baseline)
    start = (
        transaction.messages(baseline) if baseline and baseline.kind is RevisionKind.RESET else []
    )
    return [*start, *(logged.text for logged in activity_since(transaction, baseline))]


def set_baseline(transaction: Transaction, revision: int, baseline: list[Message]) -> None:
    """The caller adds that revision. What the audit log lacks, such as a summary, joins it."""
    known = {_identity(json.loads(text)) for text in transaction.audit()}
    record(transaction, [message for message in baseline if _identity(message) not in known])
    transaction.state.baseline = revision


def _identity(message: Message) -> bytes:
    return hashlib.sha256(json.dumps(message, sort_keys=True).encode()).digest()


def failed_reply(transaction: Transaction) -> AuditEntry | None:
    """The last message, if it is a failed reply that is neither discarded nor in a baseline."""
    position = transaction.audit_length() - 1
    baseline = transaction.revision(transaction.state.baseline)
    if position < audited_by(baseline) or position in transaction.state.discarded:
        return None
    text = next(transaction.audit(position))
    message = json.loads(text)
    return AuditEntry(position, text, message) if was_cut_short(message) else None


def discard(transaction: Transaction, logged: AuditEntry) -> None:
    transaction.state.discarded = [*transaction.state.discarded, logged.position]
