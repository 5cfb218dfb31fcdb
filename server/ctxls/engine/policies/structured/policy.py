"""The boundary of a structured session: judge the file, add new activity, and publish."""

from dataclasses import replace
from itertools import islice
from typing import Any

from ctxls.core.findings import Verdict
from ctxls.core.tokens import USUAL_IMAGE_SIZE
from ctxls.dialects.pi_messages import Message
from ctxls.engine import activity, budgets, prompts, verdicts
from ctxls.engine.appending_policy import AppendingPolicy
from ctxls.engine.audit_log import from_json, record, to_json
from ctxls.engine.errors import InvalidContextError
from ctxls.engine.policies.structured import receipts, renderer, units
from ctxls.engine.policies.structured.units import Unit
from ctxls.engine.results import Proposed
from ctxls.engine.verdicts import Candidate
from ctxls.formats.structured import STRUCTURED
from ctxls.formats.structured.document import StructuredDocument
from ctxls.formats.structured.publication import header_of
from ctxls.hosts.edit_drops import BRANCH, COMPACTION, record_drop, record_new_baseline
from ctxls.hosts.engine import STAGED_PROPOSAL, proposal_digest
from ctxls.hosts.generations import publication_details
from ctxls.hosts.images import SessionImages, excess_size, images_by_message
from ctxls.hosts.thinking import record_thinking
from ctxls.store.records import Outcome, Revision, RevisionKind
from ctxls.store.transaction import Transaction


class StructuredPolicy(AppendingPolicy[StructuredDocument]):
    format = STRUCTURED
    starts_with_revision = False

    def prompt(self) -> str:
        return prompts.structured_prompt(self.publisher.path)

    def tools(self) -> list[dict[str, Any]]:
        from ctxls.engine.policies.structured import proposals  # It loads pydantic, which is slow.

        return [proposals.tool()]

    def size_of(self, message: Message) -> int:
        return renderer.message_size(message) + excess_size(message)

    def store(self, new: list[Message]) -> str | None:
        self.publisher.finish()
        with self.ledger.writing() as transaction:
            record(transaction, new)
            revision = transaction.latest()
            return self.candidate(transaction, revision).problem if revision else None

    def propose(self, arguments: object) -> Proposed:
        from ctxls.engine.policies.structured import proposals

        self.publisher.finish()
        with self.ledger.writing() as transaction:
            return proposals.stage(transaction, self.publisher, arguments)

    def accepted_messages(self, transaction: Transaction) -> list[Message]:
        revision = transaction.latest()
        texts = transaction.messages(revision) if revision else []
        return list(map(units.for_model, from_json(texts)))

    def candidate(
        self, transaction: Transaction, revision: Revision
    ) -> Candidate[StructuredDocument]:
        candidate, staged = (
            super().candidate(transaction, revision),
            transaction.state.staged_digest,
        )
        if not staged or candidate.problem or candidate.document is None:
            return candidate
        if proposal_digest(candidate.document) == staged:
            return candidate
        reason = "staged proposal changed"
        problem = (
            f"{self.publisher.path} was changed after the model had staged an edit in it. "
            f"Check what it holds now. [{reason}]"
        )
        return replace(candidate, verdict=Verdict.REJECTED, reason=reason, problem=problem)

    def cross_boundary(self) -> str | None:
        self.publisher.finish()
        with self.ledger.writing() as transaction:
            stops = transaction.state.on_invalid == "stop"
            problem = self._judge_and_publish(transaction, stops)
        self.publisher.finish()
        if problem is None:
            return None
        verdicts.prune_rejected(self.ledger)
        if stops:
            raise InvalidContextError(problem)
        return f"The live file was refused, so this request holds no edit at all: {problem}"

    def follow_redactions(self) -> str | None:
        self.publisher.finish()
        with self.ledger.writing() as transaction:
            revision = transaction.latest()
            if revision is None:
                return None
            candidate = self.candidate(transaction, revision)
            if candidate.problem is None:
                verdicts.record_verdict(transaction, revision, candidate)
                self._go_on(transaction, revision, candidate, _unstage(transaction))
        self.publisher.finish()
        return candidate.problem

    def retract(self, transaction: Transaction, failed: activity.AuditEntry) -> bool:
        """Marks the failed reply, which the next boundary takes out."""
        transaction.state.retracted = failed.position
        return True

    def replace_conversation(self, operation: str, baseline: list[Message]) -> None:
        self.restart(self.redacted(baseline), COMPACTION if operation == "compact" else BRANCH)

    def restart(self, baseline: list[Message] | None, cause: str | None = None) -> None:
        self.publisher.finish()
        with self.ledger.writing() as transaction:
            revision = transaction.latest()
            candidate = self.candidate(transaction, revision) if revision else None
            live = candidate.document if candidate else None
            pending = live if candidate and candidate.verdict is not Verdict.UNCHANGED else None
            if revision and cause:
                blocks = transaction.store(pending) if pending else None
                record_new_baseline(transaction, cause, revision.blocks, blocks)
            elif revision and pending:
                verdicts.keep_dropped_edit(transaction, revision, pending)
            self._calibrate(transaction, revision)
            if baseline is None:
                texts = activity.normal_input(transaction)
            else:
                activity.set_baseline(transaction, revision.number + 1 if revision else 1, baseline)
                texts = list(map(to_json, baseline))
            _unstage(transaction)
            transaction.state.reason = None
            transaction.state.proposed_at = None
            new = units.extended([], texts)
            self._publish(transaction, RevisionKind.RESET, new, live, cause=cause)
        self.publisher.finish()

    def _judge_and_publish(self, transaction: Transaction, stops: bool) -> str | None:
        revision = transaction.latest()
        if revision is None:
            self._calibrate(transaction, None)
            self._publish(transaction, RevisionKind.APPEND, _normal_units(transaction), None)
            return None
        candidate = self.candidate(transaction, revision)
        verdicts.record_verdict(transaction, revision, candidate)
        was_staged = _unstage(transaction)
        if candidate.problem is None:
            self._go_on(transaction, revision, candidate, was_staged)
        elif not stops:
            # A file that cannot be read is recorded as an empty one.
            refused = transaction.store(candidate.document or self.format.parse(""))
            record_drop(transaction, refused, revision.blocks, Outcome.REJECTED, candidate.reason)
            self._calibrate(transaction, revision)
            self._publish(
                transaction, RevisionKind.FALLBACK, _normal_units(transaction), candidate.document
            )
        return candidate.problem

    def _go_on(
        self,
        transaction: Transaction,
        revision: Revision,
        candidate: Candidate[StructuredDocument],
        was_staged: bool,
    ) -> None:
        published, live = self.document(transaction, revision), candidate.document
        old = kept = units.grouped(transaction.messages(revision), published)
        is_edit = candidate.verdict is Verdict.ACCEPTED
        if is_edit and live is not None:
            kept = units.edited(old, published, live, candidate.facts)
        if (position := transaction.state.retracted) is not None:
            kept = _without_last(
                kept, tuple(self.redacted_texts([next(transaction.audit(position))]))
            )
        new = units.extended(kept, (each.text for each in self._calibrate(transaction, revision)))
        if was_staged:
            new = receipts.with_receipt(new, len(kept))
        kind = RevisionKind.EDIT if is_edit else RevisionKind.APPEND
        self._publish(transaction, kind, new, live, None if is_edit else (published, old))

    def _calibrate(
        self, transaction: Transaction, revision: Revision | None
    ) -> list[activity.AuditEntry]:
        """Learns from the activity since `revision`, and returns it."""
        waiting = activity.activity_since(transaction, revision)
        budgets.calibrate(transaction, revision.size if revision else 0, waiting, self.size_of)
        return waiting

    def _publish(
        self,
        transaction: Transaction,
        kind: RevisionKind,
        new: list[Unit],
        live: StructuredDocument | None,
        previous: tuple[StructuredDocument, list[Unit]] | None = None,
        cause: str | None = None,
    ) -> None:
        rest = iter(self.redacted_texts([text for unit in new for text in unit]))
        new = [tuple(islice(rest, len(unit))) for unit in new]
        # Within a generation units are only appended, so a late result starts a new one too.
        if previous and new[: len(previous[1])] == previous[1]:
            text = renderer.next_revision(previous[0], new)
        else:
            text = renderer.new_generation(new)
        document, latest = self.publisher.parse(text), transaction.latest()
        header = header_of(document)
        assert header is not None
        number = latest.number + 1 if latest else 1
        transaction.state.retracted = None
        messages = [text for unit in new for text in unit]
        images = images_by_message(messages, SessionImages(self.ledger, transaction)).values()
        image_excess = sum(image.size - USUAL_IMAGE_SIZE for own in images for image in own)
        self.publisher.publish(
            transaction,
            number,
            kind,
            document,
            messages=messages,
            unwritten_size=record_thinking(transaction, number, messages) + image_excess,
            replaces=live,
            details={**publication_details(header, cause), "audited": transaction.audit_length()},
        )


def _normal_units(transaction: Transaction) -> list[Unit]:
    return units.extended([], activity.normal_input(transaction))


def _unstage(transaction: Transaction) -> bool:
    was_staged = transaction.state.staged_digest is not None
    if was_staged:
        transaction.unpin(STAGED_PROPOSAL)
        transaction.state.staged_digest = None
    return was_staged


def _without_last(kept: list[Unit], failed: Unit) -> list[Unit]:
    at = max((at for at, unit in enumerate(kept) if unit == failed), default=len(kept))
    return kept[:at] + kept[at + 1 :]
