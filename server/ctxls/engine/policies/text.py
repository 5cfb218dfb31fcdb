"""Prime Agent's contract: import an edit, then append after it."""

from collections.abc import Mapping
from typing import Any

from ctxls.core.facts import Facts
from ctxls.core.findings import Verdict
from ctxls.core.outline import ImageReference
from ctxls.core.spans import Edit
from ctxls.dialects import pi_messages
from ctxls.dialects.pi_messages import Message
from ctxls.engine import activity, budgets, exchanges, prompts, verdicts
from ctxls.engine.appending_policy import AppendingPolicy
from ctxls.engine.audit_log import from_json, record, to_json
from ctxls.engine.errors import InvalidContextError, InvalidMessageError, UnsupportedOperationError
from ctxls.formats.text import TEXT
from ctxls.formats.text.document import TextDocument
from ctxls.formats.text.reader import read_turns
from ctxls.formats.text.renderer import with_messages
from ctxls.hosts.images import SessionImages
from ctxls.store.records import Revision, RevisionKind
from ctxls.store.transaction import Transaction


class TextPolicy(AppendingPolicy[TextDocument]):
    format = TEXT

    def prompt(self) -> str:
        return prompts.text_prompt(self.publisher.path)

    def start(self, transaction: Transaction) -> None:
        empty = TextDocument.parse("")
        self.publisher.publish(
            transaction,
            0,
            RevisionKind.CREATED,
            empty,
            messages=[],
            replaces=None,
            details={"audited": 0},
        )

    def check_messages(self, new: list[Message]) -> None:
        if any(map(pi_messages.openai_calls, new)):
            raise InvalidMessageError(
                "A text session cannot show `tool_calls`, so nothing was appended. Use a session "
                "with the `openai-chat` dialect, or give the calls as `toolCall` blocks."
            )

    def store(self, new: list[Message]) -> str | None:
        live, problem = self._import_edit()
        with self.ledger.writing() as transaction:
            record(transaction, new)
            if live is not None:
                problem = self._append_waiting(transaction, live)
        self.publisher.finish()
        return problem

    def cross_boundary(self) -> None:
        if problem := self.store([]):
            raise InvalidContextError(problem)

    def accepted_messages(self, transaction: Transaction) -> list[Message]:
        return from_json(transaction.messages(self.latest(transaction)))

    def follow_redactions(self) -> str | None:
        return self.store([])

    def discard_failed_turn(self) -> bool:
        self._import_edit()
        return super().discard_failed_turn()

    def retract(self, transaction: Transaction, failed: activity.AuditEntry) -> bool:
        revision = self.latest(transaction)
        candidate, messages = self.candidate(transaction, revision), transaction.messages(revision)
        # After an edit has turned it into plain text, it is the person's, and is left alone.
        if candidate.problem or messages[-1:] != self.redacted_texts([failed.text]):
            return False
        accepted = self.document(transaction, revision)
        self._publish(
            transaction,
            revision,
            RevisionKind.EDIT,
            accepted.edited(Edit(accepted.starts[-2], accepted.length, "")),
            messages=messages[:-1],
            replaces=candidate.document,
            details=revision.details,
        )
        return True

    def allow(self, operation: str) -> None:
        raise UnsupportedOperationError(
            f"{operation} is not supported in a text session, since it would bring back what "
            f"edits have deleted. Edit {self.publisher.path} instead."
        )

    def restart(self, baseline: list[Message] | None) -> None:
        self.allow("A fresh baseline")

    def _publish(
        self,
        transaction: Transaction,
        previous: Revision,
        kind: RevisionKind,
        document: TextDocument,
        *,
        messages: list[str],
        replaces: TextDocument | None,
        details: Mapping[str, Any],
    ) -> None:
        facts = Facts(images=SessionImages(self.ledger, transaction))
        self.publisher.publish(
            transaction,
            previous.number + 1,
            kind,
            document,
            messages=messages,
            replaces=replaces,
            details=details,
            unwritten_size=sum(self.format.sizes(document, facts)) - document.size,
        )

    def _import_edit(self) -> tuple[TextDocument | None, str | None]:
        """The live file if it is valid, or else what to repair."""
        self.publisher.finish()
        with self.ledger.writing() as transaction:
            revision = self.latest(transaction)
            candidate = self.candidate(transaction, revision)
            verdicts.record_verdict(transaction, revision, candidate)
            live = None if candidate.problem else candidate.document
            if live is not None:
                is_edit = candidate.verdict is Verdict.ACCEPTED
                live = self._accept(transaction, revision, live, is_edit=is_edit)
        self.publisher.finish()
        if candidate.problem:
            verdicts.prune_rejected(self.ledger)
        return live, candidate.problem

    def _accept(
        self, transaction: Transaction, revision: Revision, live: TextDocument, *, is_edit: bool
    ) -> TextDocument:
        """Adds a revision for an edit, or for a new redaction. Returns the live file to be."""
        rules, state = self.redactions, transaction.state
        if not is_edit and state.redaction_count == rules.count:
            return live
        state.redaction_count = rules.count
        document = self.format.redacted(live, rules)
        if is_edit:
            images = SessionImages(self.ledger, transaction)
            images.store_repaired(transaction, (i.id for t in document.blocks for i in t.images))
            messages = self.redacted_texts(_flattened(transaction, document))
            if state.unshown_calls:
                state.unshown_calls = 0
        else:
            messages = self.redacted_texts(transaction.messages(revision))
            if document.equals(live):
                return live
        self._publish(
            transaction,
            revision,
            RevisionKind.EDIT,
            document,
            messages=messages,
            replaces=live,
            details=revision.details,
        )
        return document

    def _append_waiting(self, transaction: Transaction, live: TextDocument) -> str | None:
        revision = self.latest(transaction)
        waiting = activity.activity_since(transaction, revision)
        if not waiting:
            return None
        new = self.redacted([m for _, _, m in waiting if pi_messages.is_for_model(m)])
        context = transaction.messages(revision)
        for message in new:
            earlier = enumerate(reversed(context))
            context.append(exchanges.place(to_json(message), message, earlier)[0])
        document = with_messages(self.document(transaction, revision), new)
        try:
            self._publish(
                transaction,
                revision,
                RevisionKind.APPEND,
                document,
                messages=context,
                replaces=live,
                details={"audited": transaction.audit_length()},
            )
        except InvalidContextError as too_large:
            return str(too_large)
        if unshown := sum(len(pi_messages.openai_calls(message)) for message in new):
            transaction.state.unshown_calls = transaction.state.unshown_calls + unshown
        budgets.calibrate(transaction, revision.size, waiting, self.size_of)
        return None


def _flattened(transaction: Transaction, document: TextDocument) -> list[str]:
    return [
        to_json({"role": role, "content": [_block(transaction, piece) for piece in pieces]})
        for role, pieces in read_turns(document.blocks)
    ]


def _block(transaction: Transaction, piece: str | ImageReference) -> Message:
    if isinstance(piece, str):
        return pi_messages.text_block(piece)
    return pi_messages.image_block(*transaction.image(piece.id))
