"""A session with a dialect, with what only the registry of conversations asks of it."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from typing import Any, NamedTuple

from ctxls.conversation import forks
from ctxls.conversation.arrival import read_messages, receive
from ctxls.conversation.state import Conversation
from ctxls.core.encoding import encode
from ctxls.dialects.endpoints.complaints import Complaint
from ctxls.engine import budgets, factory
from ctxls.engine.policies.native import refusals
from ctxls.engine.policies.native.policy import NativePolicy
from ctxls.engine.policies.native.setup import Setup
from ctxls.engine.session import Session
from ctxls.hosts.native import overview_of
from ctxls.hosts.overview import Overview
from ctxls.hosts.session_files import SessionFiles
from ctxls.store import disk
from ctxls.store.atomic_file import write_private
from ctxls.store.conversation_tables import ConversationTables
from ctxls.store.conversations import Owner, StoredConversation, owner_in, stamp_of, store_owner
from ctxls.store.ledger import Ledger
from ctxls.store.records import Outcome, RevisionKind

__all__ = ["ServedSession", "Setup", "WrittenState"]


class WrittenState(NamedTuple):
    """How a write has left a conversation."""

    has_edits: bool
    """Those that were written back count, since a fork of the old history needs them."""
    has_bindings: bool
    stamp: str
    overview: Overview


class ServedSession(Session):
    _policy: NativePolicy

    def __init__(self, directory: str | PathLike[str]) -> None:
        super().__init__(directory)
        self._written: WrittenState | None = None
        with self._guard.reading(), self._policy.ledger.reading() as transaction:
            self._owner, self._fork_point = owner_in(transaction), transaction.state.fork_point

    def set_owner(self, owner: Owner) -> None:
        if owner != self._owner:
            with self._guard.writing(), self._policy.ledger.writing() as transaction:
                store_owner(transaction, owner)
            self._owner = owner

    def prepare(self, history: Sequence[Any], setup: Setup) -> Conversation:
        """The request that this history makes. It is stored by `commit`, or by any later step."""
        with self._guard.writing():
            self._restore_deleted_file()
            if self._fork_point is not None:
                self._drop_unshared_edits(history, self._fork_point)
            return self._policy.prepare(history, setup)

    @property
    def warning(self) -> str | None:
        """For the person, about the request that was last prepared."""
        return self._policy.warning

    def commit(self) -> None:
        with self._writing():
            self._policy.commit()

    def take_reply(self, request: Conversation, reply: Sequence[Any], tokens: int | None) -> None:
        with self._writing():
            self._policy.take_reply(reply, tokens, request.history.digests)

    def take_written(self) -> WrittenState | None:
        """What has changed since this was last called."""
        written, self._written = self._written, None
        return written

    def preview(self, history: Sequence[Any], setup: Setup | None = None) -> Conversation:
        with self._guard.writing():
            self._restore_deleted_file()
            return self._policy.preview(history, setup)

    def changes_to(self, history: Sequence[Any]) -> tuple[int | bytes, ...]:
        """What the edits make of a history, for comparing. Empty if they leave it as it is."""
        with self._guard.writing():
            self._restore_deleted_file()
            state = self._policy.apply_edits(history)
        messages = state.messages if state.view != state.history.items else []
        return tuple(each if isinstance(each, int) else each.encoded for each in messages)

    def edited(self) -> Conversation:
        """The conversation as the next request would have it, with a saved edit too."""
        with self._guard.writing():
            self._restore_deleted_file()
            return self._policy.edited()

    def accepted(self) -> Conversation:
        with self._guard.writing():
            self._policy.commit()
            with self._policy.ledger.reading() as transaction:
                return self._policy.conversation(transaction).detached()

    def take_history(self, history: Sequence[Any]) -> None:
        """For a history that is known otherwise than from a request."""
        self.prepare(history, Setup())
        self.commit()

    def branch(self, fork: StoredConversation, owner: Owner, history: Sequence[Any] | None) -> None:
        """Copies the session for a fork, whose first request has this history."""
        point = None if history is None else self._fork_point_of(history)
        files = SessionFiles.of_session(fork.hidden.directory)
        with self._guard.writing():
            self._policy.commit()
            shutil.rmtree(fork.hidden.directory, ignore_errors=True)
            disk.make_private_directory(files.folder)
            factory.copy_session(self._policy, files)
            with Ledger(files.ledger).writing() as transaction:
                store_owner(transaction, owner)
                transaction.state.fork_point = point
            disk.rename(fork.hidden.directory, fork.directory)

    def _fork_point_of(self, history: Sequence[Any]) -> int:
        source = self.edited()
        arrival = receive(source, read_messages(source, history), source.next_id)
        return forks.fork_point(source, arrival.history)

    def _drop_unshared_edits(self, history: Sequence[Any], point: int) -> None:
        """Drops the source's edits of what a fork does not share.

        This is done at the fork's first turn, since a request for a summary may lack the latest
        items.
        """
        self._policy.edited()
        with self._policy.step() as boundary:
            source = boundary.edited
            shared = forks.fork_point(source, boundary.arrival_of(boundary.read(history)).history)
            edits = forks.inherited_edits(source, max(point, shared))
            boundary.edited = boundary.conversation = source.changed(edits=edits)
            boundary.transaction.state.fork_point = None
            boundary.head = replace(boundary.head, refusal=None)
            boundary.store()
        self._fork_point = None

    def _restore_deleted_file(self) -> None:
        """With a save that was still pending, so that no edit goes with the file."""
        self._policy.publisher.finish()
        if self.path.exists():
            return
        with self._policy.ledger.reading() as transaction:
            latest, draft = self._policy.latest(transaction), transaction.latest_draft()
            is_saved = draft and (draft.outcome, draft.revision) == (Outcome.PENDING, latest.number)
            text = transaction.text(draft.blocks if draft and is_saved else latest.blocks)
        write_private(self.path, encode(text))

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with self._guard.writing():
            self._restore_deleted_file()
            yield
            with self._policy.ledger.reading() as transaction:
                state = self._policy.facts(transaction, self._policy.latest(transaction)).state
                assert state is not None
                stamp = stamp_of(self.path)
                # A file that differs holds a pending save, so it is not stamped as accepted.
                if self._policy.publisher.read().equals(state.document):
                    has_edits = bool(state.conversation.edits or transaction.state.write_backs)
                    bindings = state.conversation.bindings
                    overview = overview_of(self.path, transaction, state)
                    self._written = WrittenState(has_edits, bool(bindings), stamp, overview)

    def note_refusal(self, request: Conversation, complaint: Complaint) -> None:
        self.commit()
        with self._writing(), self._policy.ledger.writing() as transaction:
            head = ConversationTables(transaction).head()
            last = self._policy.refusal(transaction)
            edits = (each for each in transaction.revisions() if each.kind is RevisionKind.EDIT)
            last_edit = next((each.number for each in edits), 0)
            refusal = refusals.refusal_of(complaint, request, last, last_edit)
            self._policy.change_head(transaction, replace(head, refusal=refusal))
            budgets.learn_overflow(
                transaction, head.request_size, complaint.tokens, complaint.most_tokens
            )

    def remark(self, text: str) -> None:
        """The status says this until the next request that can be edited."""
        with self._guard.writing(), self._policy.ledger.writing() as transaction:
            transaction.state.remark = text
