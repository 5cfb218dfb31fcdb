"""The boundary of a structured session: judge the file, add new activity, and publish."""

from dataclasses import replace
from typing import Any

from ctxls.core.findings import Verdict
from ctxls.core.messages import Message
from ctxls.engine import activity, budgeting, judging, prompts
from ctxls.engine.context import Context
from ctxls.engine.errors import InvalidContextError
from ctxls.engine.judging import Candidate
from ctxls.engine.recording import from_json, record, to_json
from ctxls.engine.results import Proposed
from ctxls.engine.structured import proposals, receipts, rendering, units
from ctxls.engine.structured.units import Unit
from ctxls.formats.structured.document import StructuredDocument
from ctxls.formats.structured.publication import header_of
from ctxls.hosts.engine import STAGED_PROPOSAL, proposal_digest
from ctxls.hosts.generations import publication_details
from ctxls.store.records import Kind, Outcome, Revision
from ctxls.store.transaction import Transaction


class StructuredContext(Context[StructuredDocument]):
    def prompt(self) -> str:
        return prompts.structured_prompt(self.publisher.path)

    def tools(self) -> list[dict[str, Any]]:
        return [proposals.tool()]

    def size_of(self, message: Message) -> int:
        return rendering.message_size(message)

    def append(self, new: list[Message]) -> str | None:
        self.publisher.finish()
        with self.ledger.writing() as ledger:
            record(ledger, new)
            revision = ledger.latest()
            return self.candidate(ledger, revision).problem if revision else None

    def propose(self, arguments: object) -> Proposed:
        self.publisher.finish()
        with self.ledger.writing() as ledger:
            return proposals.stage(ledger, self.publisher, arguments)

    def messages(self, ledger: Transaction) -> list[Message]:
        revision = ledger.latest()
        texts = ledger.messages(revision) if revision else []
        return list(map(units.for_model, from_json(texts)))

    def candidate(self, ledger: Transaction, revision: Revision) -> Candidate[StructuredDocument]:
        candidate, staged = super().candidate(ledger, revision), ledger.setting("staged_digest")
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
        with self.ledger.writing() as ledger:
            stops = ledger.setting("on_invalid") == "stop"
            problem = self._judge_and_publish(ledger, stops)
        self.publisher.finish()
        if problem is None:
            return None
        judging.prune_rejected(self.ledger)
        if stops:
            raise InvalidContextError(problem)
        return f"The live file was refused, so this request holds no edit at all: {problem}"

    def discard_failed_turn(self) -> bool:
        """If it has been published, it leaves at the next boundary."""
        with self.ledger.writing() as ledger:
            if failed := activity.failed_reply(ledger):
                activity.discard(ledger, failed)
                if failed.position < activity.audited_by(ledger.latest()):
                    ledger.set(retracted=failed.position)
        return failed is not None

    def restart(self, baseline: list[Message] | None) -> None:
        self.publisher.finish()
        with self.ledger.writing() as ledger:
            revision = ledger.latest()
            candidate = self.candidate(ledger, revision) if revision else None
            live = candidate.document if candidate else None
            if revision and candidate and live and candidate.verdict is not Verdict.UNCHANGED:
                _keep_dropped_edit(ledger, revision, live)
            self._calibrate(ledger, revision)
            if baseline is None:
                texts = activity.normal_input(ledger)
            else:
                activity.set_baseline(ledger, revision.number + 1 if revision else 1, baseline)
                texts = list(map(to_json, baseline))
            _unstage(ledger)
            ledger.set(reason=None, proposed_at=None)
            self._publish(ledger, Kind.RESET, units.extended([], texts), live)
        self.publisher.finish()

    def _judge_and_publish(self, ledger: Transaction, stops: bool) -> str | None:
        revision = ledger.latest()
        if revision is None:
            self._calibrate(ledger, None)
            self._publish(ledger, Kind.APPEND, _normal_units(ledger), None)
            return None
        candidate = self.candidate(ledger, revision)
        judging.record_verdict(ledger, revision, candidate)
        was_staged = _unstage(ledger)
        if candidate.problem is None:
            self._go_on(ledger, revision, candidate, was_staged)
        elif not stops:
            self._calibrate(ledger, revision)
            self._publish(ledger, Kind.FALLBACK, _normal_units(ledger), candidate.document)
        return candidate.problem

    def _go_on(
        self,
        ledger: Transaction,
        revision: Revision,
        candidate: Candidate[StructuredDocument],
        was_staged: bool,
    ) -> None:
        published, live = self.document(ledger, revision), candidate.document
        old = kept = units.grouped(ledger.messages(revision), published)
        is_edit = candidate.verdict is Verdict.ACCEPTED
        if is_edit and live is not None:
            kept = units.edited(old, published, live, candidate.facts)
        kept = _without_retracted(ledger, kept)
        new = units.extended(kept, (each.text for each in self._calibrate(ledger, revision)))
        if was_staged:
            new = receipts.with_receipt(new, len(kept))
        # Within a generation units are only appended, so a late result starts a new one too.
        grows = not is_edit and new[: len(old)] == old
        kind = Kind.EDIT if is_edit else Kind.APPEND
        self._publish(ledger, kind, new, live, published if grows else None)

    def _calibrate(self, ledger: Transaction, revision: Revision | None) -> list[activity.Logged]:
        """Learns from the activity since `revision`, and returns it."""
        waiting = activity.activity_since(ledger, revision)
        budgeting.calibrate(ledger, revision.size if revision else 0, waiting, self.size_of)
        return waiting

    def _publish(
        self,
        ledger: Transaction,
        kind: Kind,
        new: list[Unit],
        live: StructuredDocument | None,
        extends: StructuredDocument | None = None,
    ) -> None:
        text = rendering.next_revision(extends, new) if extends else rendering.new_generation(new)
        document, latest = self.publisher.parse(text), ledger.latest()
        header = header_of(document)
        assert header is not None
        number = latest.number + 1 if latest else 1
        ledger.set(retracted=None)
        self.publisher.publish(
            ledger,
            number,
            kind,
            document,
            messages=[text for unit in new for text in unit],
            replaces=live,
            details={**publication_details(header), "audited": ledger.audit_length()},
        )


def _normal_units(ledger: Transaction) -> list[Unit]:
    return units.extended([], activity.normal_input(ledger))


def _unstage(ledger: Transaction) -> bool:
    was_staged = ledger.setting("staged_digest") is not None
    if was_staged:
        ledger.unpin(STAGED_PROPOSAL)
        ledger.set(staged_digest=None)
    return was_staged


def _without_retracted(ledger: Transaction, kept: list[Unit]) -> list[Unit]:
    position = ledger.setting("retracted")
    if position is None:
        return kept
    failed = (next(ledger.audit(position)),)
    at = max((at for at, unit in enumerate(kept) if unit == failed), default=len(kept))
    return kept[:at] + kept[at + 1 :]


def _keep_dropped_edit(ledger: Transaction, revision: Revision, live: StructuredDocument) -> None:
    blocks, draft = ledger.store(live), ledger.latest_draft()
    if draft and draft.blocks == blocks:
        ledger.settle(draft.id, Outcome.OVERWRITTEN)
    else:
        ledger.add_draft(blocks, revision.blocks, Outcome.OVERWRITTEN)
