"""What the audit log adds to a context, and the conversation as it would be without any edit."""

import hashlib
import json
from typing import NamedTuple

from ctxls.core.messages import Message
from ctxls.engine.recording import record
from ctxls.store.records import Kind, Revision
from ctxls.store.transaction import Transaction

_FAILURES = ("error", "aborted")


class Logged(NamedTuple):
    position: int
    """How many messages precede it in the audit log."""
    text: str
    message: Message


def audited_by(revision: Revision | None) -> int:
    """How much of the audit log a revision has taken in."""
    return int(revision.details["audited"]) if revision else 0


def activity_since(ledger: Transaction, revision: Revision | None) -> list[Logged]:
    start, discarded = audited_by(revision), set(ledger.setting("discarded", []))
    return [
        Logged(position, text, json.loads(text))
        for position, text in enumerate(ledger.audit(start), start)
        if position not in discarded
    ]


def normal_input(ledger: Transaction) -> list[str]:
    """The latest baseline, which a compaction or a change of branch sets, and all that followed."""
    baseline = ledger.revision(ledger.setting("baseline", 0))
    start = ledger.messages(baseline) if baseline and baseline.kind is Kind.RESET else []
    return [*start, *(logged.text for logged in activity_since(ledger, baseline))]


def set_baseline(ledger: Transaction, revision: int, baseline: list[Message]) -> None:
    """The caller adds that revision. What the audit log lacks, such as a summary, joins it."""
    known = {_identity(json.loads(text)) for text in ledger.audit()}
    record(ledger, [message for message in baseline if _identity(message) not in known])
    ledger.set(baseline=revision)


def _identity(message: Message) -> bytes:
    return hashlib.sha256(json.dumps(message, sort_keys=True).encode()).digest()


def failed_reply(ledger: Transaction) -> Logged | None:
    """The last message, if it is a failed reply that is neither discarded nor in a baseline."""
    position = ledger.audit_length() - 1
    baseline = ledger.revision(ledger.setting("baseline", 0))
    if position < audited_by(baseline) or position in ledger.setting("discarded", []):
        return None
    text = next(ledger.audit(position))
    message = json.loads(text)
    has_failed = message["role"] == "assistant" and message.get("stopReason") in _FAILURES
    return Logged(position, text, message) if has_failed else None


def discard(ledger: Transaction, logged: Logged) -> None:
    ledger.set(discarded=[*ledger.setting("discarded", []), logged.position])
