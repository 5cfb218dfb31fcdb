"""All that the sessions share which keep the conversation themselves, in their audit log."""

from abc import abstractmethod
from dataclasses import replace

from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.core.format import DocumentT
from ctxls.core.inert import visible
from ctxls.dialects import pi_messages
from ctxls.dialects.pi_messages import Message
from ctxls.dialects.wire_shape import WIRE_SHAPE
from ctxls.engine import activity, budgets, prompts
from ctxls.engine.audit_log import from_json, to_json
from ctxls.engine.errors import OverBudgetError
from ctxls.engine.policy import Forecast, Policy, revision_number
from ctxls.engine.results import Appended, Request
from ctxls.formats.text.renderer import message_size, render_message
from ctxls.hosts.images import excess_size
from ctxls.hosts.session_files import session_budget
from ctxls.store.transaction import Transaction


class AppendingPolicy(Policy[DocumentT]):
    @abstractmethod
    def store(self, new: list[Message]) -> str | None:
        """Returns what to repair if the file is invalid."""

    @abstractmethod
    def cross_boundary(self) -> str | None:
        """Makes the latest revision the next request. Returns the notice of a fallback."""

    @abstractmethod
    def accepted_messages(self, transaction: Transaction) -> list[Message]: ...

    @abstractmethod
    def restart(self, baseline: list[Message] | None) -> None:
        """Drops every edit. A `baseline` takes the place of the whole conversation."""

    def retract(self, transaction: Transaction, failed: activity.AuditEntry) -> bool:
        """Takes a failed reply out of the latest revision. False if it must stay."""
        return True

    def size_of(self, message: Message) -> int:
        return message_size(message) + excess_size(message)

    def append(self, new: list[Message]) -> Appended:
        problem = self.store(self.redacted(new))
        with self.ledger.reading() as transaction:
            return Appended(revision_number(transaction), problem)

    def reset(self) -> None:
        self.allow("A reset")
        self.restart(None)

    def replace_conversation(self, operation: str, baseline: list[Message]) -> None:
        self.restart(self.redacted(baseline))

    def discard_failed_turn(self) -> bool:
        with self.ledger.writing() as transaction:
            failed = activity.failed_reply(transaction)
            if failed is None:
                return False
            is_published = failed.position < activity.audited_by(transaction.latest())
            if is_published and not self.retract(transaction, failed):
                return False
            activity.discard(transaction, failed)
        self.publisher.finish()
        return True

    def redacted(self, messages: list[Message]) -> list[Message]:
        rules = self.redactions
        return rules.value(messages, WIRE_SHAPE) if rules else messages

    def redacted_texts(self, texts: list[str]) -> list[str]:
        if not self.redactions:
            return texts
        old = from_json(texts)
        pairs = zip(texts, old, self.redacted(old), strict=True)
        return [text if new is message else to_json(new) for text, message, new in pairs]

    def messages(self, transaction: Transaction) -> list[Message]:
        """Redactions apply last, so that no restore, reset or fallback can undo them."""
        accepted = self.accepted_messages(transaction)
        if not self.redactions:
            return accepted
        return list(map(pi_messages.without_redacted_thinking, self.redacted(accepted)))

    def next_request(self, fixed_size: int | None) -> Request:
        notice = self.cross_boundary()
        with self.ledger.writing() as transaction:
            # Committed even for a request that does not fit, so that a trim aims at the same size.
            if fixed_size is not None:
                transaction.state.fixed_size = fixed_size
            revision, budget = transaction.latest(), session_budget(transaction)
            sent = self.messages(transaction)
            if revision is None or not self.is_editable:
                revision, budget = None, replace(budget, window=None)
            size = revision.size if revision else sum(map(self.size_of, sent))
            tokens, limit = budget.request_tokens(size), budget.limit
            if not (revision and limit and tokens > limit and budget.is_surely_over(size)):
                if limit is not None and tokens > (budget.near_limit or 0):
                    reminder = pi_messages.text_block(prompts.reminder(tokens, limit))
                    sent.append({"role": "user", "content": [reminder]})
                    size += self.size_of(sent[-1])
                budgets.note_request(transaction, size + budget.fixed_size)
                return Request(revision_number(transaction), tokens, sent, notice)
            document = self.document(transaction, revision)
            snapshot = DocumentSnapshot(self.format, document, self.facts(transaction, revision))
        excess = budgets.describe_excess(self.publisher.path, snapshot)
        raise OverBudgetError(f"{notice} {excess}" if notice else excess)

    def forecast(self, transaction: Transaction) -> Forecast:
        budget, latest = session_budget(transaction), transaction.latest()
        if not self.is_editable:
            return Forecast(budget, sum(map(self.size_of, self.messages(transaction))))
        waiting = activity.activity_since(transaction, latest)
        size = latest.size if latest else 0
        calibration, grown = budgets.project(transaction, size, waiting, self.size_of)
        return Forecast(replace(budget, calibration=calibration), grown, len(waiting))

    def view(self, transaction: Transaction) -> str:
        if transaction.state.last_request is None:
            return "No model request has been made yet.\n"
        heading = f"Model context, revision {revision_number(transaction)}\n"
        turns = [render_message(*each) for each in enumerate(self.messages(transaction), 1)]
        return visible("\n".join([heading, *turns]))
