"""The operations of a session with a dialect."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from ctxls.conversation.state import Conversation
from ctxls.core import errors
from ctxls.core.inert import visible
from ctxls.dialects.table import DIALECTS
from ctxls.engine import budgets, verdicts
from ctxls.engine.audit_log import listed
from ctxls.engine.errors import InvalidContextError, InvalidMessageError, UnsupportedOperationError
from ctxls.engine.policies.native.boundary import Boundary
from ctxls.engine.policies.native.room import Room
from ctxls.engine.policies.native.setup import Setup
from ctxls.engine.policies.native.unplaced import unplaced_problem
from ctxls.engine.policy import Forecast, Policy, Tools
from ctxls.engine.results import Request
from ctxls.engine.verdicts import Candidate
from ctxls.formats.native import NATIVE
from ctxls.formats.native.document import NativeDocument
from ctxls.formats.native.facts import NativeFacts, Refusal
from ctxls.hosts.conversation_cache import ConversationCache
from ctxls.hosts.native import NativeHost, native_facts
from ctxls.hosts.session_files import SessionFiles, session_budget
from ctxls.store.conversation_tables import ConversationTables, Head
from ctxls.store.ledger import Ledger
from ctxls.store.records import Revision, RevisionKind
from ctxls.store.transaction import Transaction


class _PreparedRequest(NamedTuple):
    boundary: Boundary
    history: Sequence[Any]
    setup: Setup
    room: Room | None


class NativePolicy(Policy[NativeDocument]):
    format = NATIVE

    def __init__(self, files: SessionFiles, ledger: Ledger) -> None:
        super().__init__(files, ledger)
        self._cache = ConversationCache()
        self._prepared: _PreparedRequest | None = None
        self.warning: str | None = None
        """About the request that was last prepared."""

    def start(self, transaction: Transaction) -> None:
        ConversationTables(transaction).set_head(Head(secrets.token_hex(16)))
        empty = NativeDocument.parse("")
        self.publisher.publish(
            transaction, 0, RevisionKind.CREATED, empty, messages=None, replaces=None, details={}
        )

    def lacks(self, operation: str) -> UnsupportedOperationError:
        return UnsupportedOperationError(
            f"A session with a dialect has no `{operation}`. The agent owns the history: change "
            "it there, and give all of it to `sync`."
        )

    @cached_property
    def host(self) -> NativeHost:
        return NativeHost(self.publisher.path, self._cache)

    def facts(self, transaction: Transaction, revision: Revision) -> NativeFacts:
        document = self.document(transaction, revision)
        return native_facts(self.files, self.ledger, transaction, self._cache, document)

    def candidate(self, transaction: Transaction, revision: Revision) -> Candidate[NativeDocument]:
        return self._boundary(transaction).candidate

    def sync(
        self, history: object, model: str | None, instructions: str | None, tools: Tools | None
    ) -> Request:
        given = listed(history)
        setup = Setup(model, instructions, tools)
        with self.step() as boundary:
            self._take_request(boundary, self._to_wire(given), setup)
            if not boundary.candidate.problem:
                if boundary.conversation.self_edit and not boundary.conversation.unplaced:
                    Room(boundary, setup).store(boundary)
                revision, conversation = self._store_request(boundary, setup), boundary.conversation
                size = sum(conversation.outbound.sizes)
                tokens = session_budget(boundary.transaction).request_tokens(size)
        if boundary.candidate.problem:
            raise self._rejection(boundary)
        self._stop_if_unplaced(conversation)
        return Request(revision, tokens, _messages_of(conversation, given))

    def prepare(self, history: Sequence[Any], setup: Setup) -> Conversation:
        """The request that this history makes. Nothing is stored until `commit`."""
        self.commit()
        self.publisher.finish()
        with self._keeping_cache_true(), self.ledger.reading() as transaction:
            boundary = self._boundary(transaction)
            self._take_request(boundary, history, setup)
            will_go = not (boundary.candidate.problem or boundary.conversation.unplaced)
            room = Room(boundary, setup) if will_go and setup.fit else None
        if boundary.candidate.problem:
            raise self._rejection(boundary)
        self._prepared = _PreparedRequest(boundary, history, setup, room)
        self.warning = room.warning if room else None
        self._stop_if_unplaced(boundary.conversation)
        return boundary.conversation

    def commit(self) -> None:
        """Stores the prepared request, if there is one. Every other step does this first."""
        prepared, self._prepared = self._prepared, None
        if prepared is None:
            return
        boundary, history, setup, room = prepared
        sent = boundary.conversation
        with self._writing() as transaction:
            if not boundary.resume_in(transaction):
                # A save or another process came between, and the request has gone without that.
                self._cache.forget()
                boundary = self._boundary(transaction)
                self._take_request(boundary, history, setup)
                if room and not boundary.candidate.problem:
                    room.repeat_in(boundary)
            if boundary.candidate.problem:
                self._cache.forget()
                return
            if room:
                room.store(boundary)
            self._store_request(boundary, setup, sent)

    def _take_request(self, boundary: Boundary, history: Sequence[Any], setup: Setup) -> None:
        messages = boundary.read(history)
        if not boundary.candidate.problem:
            boundary.take(messages, setup.applied_to(boundary.head))
            boundary.close_request()

    def _store_request(
        self, boundary: Boundary, setup: Setup, sent: Conversation | None = None
    ) -> int:
        setup.store(boundary.transaction)
        boundary.note_request(sent or boundary.conversation)
        return boundary.store()

    def _rejection(self, boundary: Boundary) -> InvalidContextError:
        """Records the verdict, for the editor to see."""
        if boundary.conversation is not boundary.edited:
            self._cache.forget()
        with self.ledger.writing() as transaction:
            verdicts.record_verdict(transaction, self.latest(transaction), boundary.candidate)
        verdicts.prune_rejected(self.ledger)
        return InvalidContextError(boundary.candidate.problem)

    def _stop_if_unplaced(self, request: Conversation) -> None:
        """The file must show the message, since that is where the person chooses."""
        if request.unplaced:
            self.commit()
            raise InvalidContextError(unplaced_problem(self.publisher.path, self.publisher.read()))

    def add_reply(self, reply: object, input_tokens: int | None) -> None:
        self.take_reply(reply, input_tokens)

    def take_reply(
        self, reply: object, input_tokens: int | None, answers: Sequence[bytes] | None = None
    ) -> Conversation | None:
        """`answers` are the digests of the request's history, in case a later one has replaced it.

        Returns the new state. While the file is invalid, the reply waits for the next sync.
        """
        wire = self._to_wire(listed(reply))
        with self.step() as boundary:
            history = boundary.edited.history
            messages = boundary.read(wire, after=history.messages)
            if answers is not None and answers != history.digests:
                return None
            if input_tokens:
                budgets.learn(boundary.transaction, boundary.head.request_size, input_tokens)
            head = replace(boundary.head, refusal=None)
            if boundary.candidate.problem:
                self.change_head(boundary.transaction, head)
                return None
            boundary.take(messages, replace(head, is_answered=bool(wire)))
            boundary.store()
            return boundary.conversation

    def edited(self) -> Conversation:
        conversation = self._valid_boundary().edited.detached()
        self._stop_if_unplaced(conversation)
        return conversation

    def apply_edits(self, history: Sequence[Any], setup: Setup | None = None) -> Conversation:
        """The edits, saved or accepted, applied to any history. Nothing is stored."""
        boundary = self._valid_boundary()
        head = setup.applied_to(boundary.head) if setup else boundary.head
        messages = boundary.read(history)
        with self.ledger.reading() as transaction:
            return boundary.preview(transaction, messages, head)

    def preview(self, history: Sequence[Any], setup: Setup | None = None) -> Conversation:
        """A side request. The file shows it only if a message of its own has stopped it."""
        request = self.apply_edits(history, setup)
        if marked := {item.id for item in request.unplaced}:
            with self.step() as boundary:
                marked -= {item.id for item in boundary.edited.unplaced}
                if marked and not boundary.candidate.problem:
                    boundary.take(boundary.read(history), boundary.head, is_side_request=True)
                    boundary.store()
        self._stop_if_unplaced(request)
        return request

    def follow_redactions(self) -> str | None:
        with self.step() as boundary:
            if not boundary.candidate.problem:
                boundary.store()
            return boundary.candidate.problem

    def reset(self) -> None:
        with self.step() as boundary:
            boundary.drop_edits()
            boundary.store()

    def messages(self, transaction: Transaction) -> list[Any]:
        return _messages_of(self.conversation(transaction))

    def forecast(self, transaction: Transaction) -> Forecast:
        conversation, budget = self.conversation(transaction), session_budget(transaction)
        return Forecast(budget, self.latest(transaction).size, 0, conversation.dormant_count)

    def view(self, transaction: Transaction) -> str:
        revision = self.latest(transaction)
        text = self.document(transaction, revision).text
        return visible(f"Model context, revision {revision.number}\n\n{text}")

    def conversation(self, transaction: Transaction) -> Conversation:
        state = self.facts(transaction, self.latest(transaction)).state
        assert state is not None
        return state.conversation

    def refusal(self, transaction: Transaction) -> Refusal | None:
        state = self.facts(transaction, self.latest(transaction)).state
        return state.refusal if state else None

    def change_head(self, transaction: Transaction, head: Head) -> None:
        ConversationTables(transaction).set_head(replace(head, serial=head.serial + 1))

    @contextmanager
    def step(self) -> Iterator[Boundary]:
        self.commit()
        with self._writing() as transaction:
            yield self._boundary(transaction)

    @contextmanager
    def _writing(self) -> Iterator[Transaction]:
        self.publisher.finish()
        with self._keeping_cache_true(), self.ledger.writing() as transaction:
            yield transaction
        self.publisher.finish()

    @contextmanager
    def _keeping_cache_true(self) -> Iterator[None]:
        try:
            yield
        except InvalidMessageError:
            raise
        except BaseException:
            # It may hold links that were never stored.
            self._cache.forget()
            raise

    def _valid_boundary(self) -> Boundary:
        """Only to be read: its transaction has ended."""
        self.commit()
        self.publisher.finish()
        with self.ledger.reading() as transaction:
            boundary = self._boundary(transaction)
        if problem := boundary.candidate.problem:
            raise InvalidContextError(problem)
        return boundary

    def _boundary(self, transaction: Transaction) -> Boundary:
        revision = self.latest(transaction)
        facts = self.facts(transaction, revision)
        return Boundary(transaction, self.publisher, self._cache, revision, facts)

    def _to_wire(self, messages: list[Any]) -> Sequence[Any]:
        if self._cache.conversation:
            dialect = self._cache.conversation.dialect
        else:
            with self.ledger.reading() as transaction:
                dialect = DIALECTS[transaction.state.dialect or ""]
        try:
            return dialect.to_wire(messages)
        except errors.MalformedMessageError as error:
            raise InvalidMessageError(str(error)) from None


def _messages_of(conversation: Conversation, given: Sequence[Any] | None = None) -> list[Any]:
    """The caller may change what it gets, so the conversation's own data is copied."""
    dialect, own = conversation.dialect, conversation.history.messages
    return [
        given[message]
        if given is not None and isinstance(message, int)
        else dialect.from_wire(
            deepcopy((own[message] if isinstance(message, int) else message).wire)
        )
        for message in conversation.messages
    ]
