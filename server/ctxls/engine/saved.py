"""A session with a dialect, with what following a transcript and writing it back ask of it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from ctxls.conversation.contents import added_since
from ctxls.conversation.state import Conversation
from ctxls.conversation.write_backs import Fate, WriteBack, edits_in_force
from ctxls.core.parts import Segment
from ctxls.core.tokens import Budget
from ctxls.dialects.endpoints.complaints import Complaint
from ctxls.engine.served import ServedSession, Setup
from ctxls.hosts.session_files import session_budget, store_calibration
from ctxls.store.conversation_tables import ConversationTables
from ctxls.store.transaction import Transaction
from ctxls.store.write_backs import store_write_backs, store_written_edits, write_backs_in


class SavedSession(ServedSession):
    def take_transcript(self, history: Sequence[Any], setup: Setup) -> Conversation:
        """As `prepare` and `commit`, for a history that may end with a reply, and is not sent."""
        with self._writing(), self._policy.step() as boundary:
            if not boundary.candidate.problem:
                head = replace(setup.applied_to(boundary.head), is_answered=True)
                boundary.take(boundary.read(history), replace(head, is_from_transcript=True))
                setup.store(boundary.transaction)
                boundary.store()
        # It raises if the file is invalid, or has an edit that cannot be placed.
        self.edited()
        return boundary.conversation

    def has_changes(self) -> bool:
        """Whether an edit or a redaction alters the history."""
        conversation = self.edited()
        return bool(edits_in_force(conversation) or conversation.history.redacted)

    def note_self_edit(self) -> None:
        with self._changing() as transaction:
            transaction.state.is_self_edited = True

    def is_self_edited(self) -> bool:
        with self._reading() as transaction:
            return transaction.state.is_self_edited

    def budget(self) -> Budget:
        with self._reading() as transaction:
            return session_budget(transaction)

    def added_since_request(self, saved: Sequence[Segment]) -> int | None:
        """How many parts a transcript has after the latest history. None if the two disagree."""
        return added_since(self.accepted().history.segments, saved)

    def is_from_transcript(self) -> bool:
        with self._reading() as transaction:
            return ConversationTables(transaction).head().is_from_transcript

    def take_usages(self, conversation: Conversation, usages: Sequence[tuple[int, int]]) -> None:
        """Each usage is the tokens of an unedited request, and how many messages it held.

        That request was answered, so an earlier refusal is over.
        """
        history = conversation.history
        with self._changing() as transaction:
            calibration = session_budget(transaction).calibration
            # An earlier usage gives the slope, and would be counted twice the next time.
            for tokens, count in usages[-1:] if calibration.last_tokens else usages:
                items = history.items[: history.offsets[count]]
                size = sum(item.size for item in items) + transaction.state.fixed_size
                calibration = calibration.measured(size, tokens)
                if calibration.is_doubting:
                    calibration = calibration.told(size, tokens)
            store_calibration(transaction, calibration)
            head = ConversationTables(transaction).head()
            self._policy.change_head(transaction, replace(head, refusal=None))

    def take_refusal(self, conversation: Conversation, complaint: Complaint) -> None:
        """The agent sent that request by itself, so it held no edit."""
        request = conversation.detached(edits={})
        with self._changing() as transaction:
            size = sum(request.outbound.sizes) + transaction.state.fixed_size
            head = ConversationTables(transaction).head()
            self._policy.change_head(transaction, replace(head, request_size=size))
        self.note_refusal(request, complaint)

    def set_transcripts(self, transcripts: list[dict[str, Any]], is_refused: bool) -> None:
        with self._changing() as transaction:
            transaction.state.transcripts = transcripts
            transaction.state.is_transcript_refused = is_refused

    def last_write_back(self) -> WriteBack | None:
        with self._reading() as transaction:
            done = (each for each in write_backs_in(transaction) if each.fate is Fate.WRITTEN)
            return max(done, key=lambda each: each.number, default=None)

    def intend(self, old: Conversation, written: Sequence[Segment], origin: Any) -> int:
        """Returns the write-back's number. It supersedes those whose edits are in force again."""
        with self._changing() as transaction:
            earlier = write_backs_in(transaction)
            number = max((each.number for each in earlier), default=0) + 1
            kept = [each for each in earlier if each.fate is Fate.WRITTEN]
            store_written_edits(transaction, number, edits_in_force(old))
            store_write_backs(transaction, [*kept, WriteBack.of(number, old, written, origin)])
        return number

    def confirm(self, number: int) -> None:
        with self._changing() as transaction:
            write_backs = [
                replace(each, fate=Fate.STORED) if each.number == number else each
                for each in write_backs_in(transaction)
            ]
            store_write_backs(transaction, write_backs)
            transaction.state.is_self_edited = False

    def withdraw(self, number: int) -> None:
        with self._changing() as transaction:
            others = [each for each in write_backs_in(transaction) if each.number != number]
            store_write_backs(transaction, others)

    @contextmanager
    def _reading(self) -> Iterator[Transaction]:
        with self._guard.locked(), self._policy.ledger.reading() as transaction:
            yield transaction

    @contextmanager
    def _changing(self) -> Iterator[Transaction]:
        with self._writing(), self._policy.ledger.writing() as transaction:
            yield transaction
