"""One step of a conversation: take the person's edit, take the agent's history, store both.

The request is ready after the first two, so a gateway can send it before anything is written.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ctxls.conversation.arrival import ReceivedHistory, read_messages, receive
from ctxls.conversation.edits import edits_for_excerpt
from ctxls.conversation.followed_edits import followed_edits
from ctxls.conversation.history import ReceivedMessage
from ctxls.conversation.items import START, Item
from ctxls.conversation.late_results import with_late_results_placed
from ctxls.conversation.outbound_request import Binding
from ctxls.conversation.state import Conversation
from ctxls.conversation.write_backs import WriteBack
from ctxls.core import errors
from ctxls.core.findings import Verdict
from ctxls.dialects.providers.kinds import FaultKind
from ctxls.dialects.providers.rules import FAULT_RULES, MESSAGES
from ctxls.engine import verdicts
from ctxls.engine.errors import InvalidMessageError
from ctxls.engine.policies.native import table_writes
from ctxls.engine.policies.native.handover import handover
from ctxls.engine.publisher import Publisher
from ctxls.formats.native.document import NativeDocument
from ctxls.formats.native.facts import NativeFacts
from ctxls.formats.native.renderer import render_view
from ctxls.formats.native.review import review_of
from ctxls.hosts.conversation_cache import ConversationCache, with_head
from ctxls.hosts.images import SessionImages
from ctxls.store.conversation_tables import ConversationTables, Head
from ctxls.store.disk import UnreadableFileError
from ctxls.store.fit_record import FitRecord
from ctxls.store.records import Revision, RevisionKind
from ctxls.store.transaction import Transaction
from ctxls.store.write_backs import store_write_backs


class _NewRevision(NamedTuple):
    kind: RevisionKind
    state: Conversation
    subject: str = ""


class Boundary:
    def __init__(
        self,
        transaction: Transaction,
        publisher: Publisher[NativeDocument],
        cache: ConversationCache,
        revision: Revision,
        facts: NativeFacts,
    ) -> None:
        assert facts.state is not None
        assert cache.head is not None
        self.transaction, self.tables = transaction, ConversationTables(transaction)
        self._publisher, self._cache, self._revision = publisher, cache, revision
        self._facts, self.head, self.accepted = facts, cache.head, facts.state.conversation
        # Whether the request ends with a reply shows only once the new history is there.
        self.candidate = verdicts.judge(
            publisher, facts.state.document, lambda: facts, FaultKind.ASSISTANT_LAST.value
        )
        live = None if self.candidate.problem else self.candidate.document
        self._live = live or facts.state.document
        self._labels = facts.state.document.columns["number"]
        self._shown: Sequence[Item | None] = facts.state.items
        self.edited = self.accepted
        if live and not live.equals(facts.state.document) and (review := review_of(live, facts)):
            self._shown, self.edited = review.items, review.edited()
        self.conversation = self.edited
        self._newly_put_back = _put_back(self.accepted, self.edited)
        self._unamended: Conversation | None = None
        self._amendments: list[_NewRevision] = []
        self._arrival = ReceivedHistory(
            self.edited.history, [], self.edited.next_id, self.head.length
        )
        self._edit_kind = RevisionKind.EDIT
        self._bindings: dict[tuple[int, str], Binding] = {}
        self._write_backs: list[WriteBack] | None = None

    @property
    def path(self) -> Path:
        return self._publisher.path

    @property
    def put_back(self) -> set[int]:
        """The items to which the person has given their own text again."""
        return {*FitRecord(*self.transaction.state.fit_record).put_back, *self._newly_put_back}

    def resume_in(self, transaction: Transaction) -> bool:
        """Goes on in a later transaction. False if the ledger or the file has changed since."""
        self.transaction, self.tables = transaction, ConversationTables(transaction)
        try:
            is_same_file = self._publisher.read() is self.candidate.document
        except UnreadableFileError:
            return False
        return is_same_file and self.tables.head().serial == self.head.serial

    def read(
        self, given: Sequence[Any], after: Sequence[ReceivedMessage] = ()
    ) -> list[ReceivedMessage]:
        try:
            return [*after, *read_messages(self.edited, given)]
        except errors.MalformedMessageError as error:
            raise InvalidMessageError(f"{error} Nothing was stored.") from None

    def arrival_of(self, messages: list[ReceivedMessage]) -> ReceivedHistory:
        # An item's ID is its first label in the file, so it starts above those in use.
        first_id = max(self.edited.next_id, max(self._live.columns["counted_number"]) + 1)
        return receive(self.edited, messages, first_id)

    def preview(
        self, transaction: Transaction, messages: list[ReceivedMessage], head: Head
    ) -> Conversation:
        """For a side request, which may hold any excerpt of the history. Nothing changes."""
        excerpt = self.arrival_of(messages)
        edited = handover(transaction, self.edited, excerpt.history).conversation
        edits = followed_edits(edited, excerpt, is_side_request=True)
        edits = edits_for_excerpt(edits, edited.history, excerpt.history, edited.links)
        state = edited.detached(history=excerpt.history, edits=edits)
        return with_head(state, replace(head, next_id=excerpt.next_id))

    def take(
        self, messages: list[ReceivedMessage], head: Head, *, is_side_request: bool = False
    ) -> None:
        """It adds to the links and bindings in memory, so `store` must follow."""
        self._arrival = arrival = self.arrival_of(messages)
        edited, self._write_backs = handover(self.transaction, self.edited, arrival.history)
        edits = followed_edits(edited, arrival, is_side_request=is_side_request)
        self.edited.links.add(arrival.links)
        bindings = table_writes.new_bindings(self.tables, self.edited, arrival)
        self._cache.bindings.update(bindings)
        self._bindings = bindings
        self.head = replace(head, next_id=arrival.next_id, length=len(messages))
        state = self.edited.changed(history=arrival.history, edits=edits)
        state = with_head(state, self.head)
        self.conversation = with_late_results_placed(state, self.edited.history)

    def close_request(self) -> None:
        """A file that ends the request with a reply is refused. After a rewind, a note is added."""
        is_new_fault = self.edited is not self.accepted and self.edited.leaves_reply_last
        if is_new_fault and self.conversation.leaves_reply_last:
            kind, live = FaultKind.ASSISTANT_LAST, self._live
            last = live.blocks[-1].head.shifted(live.starts[-2])
            error = FAULT_RULES[kind].at(last, f"{MESSAGES[kind]}. Add a note after it.")
            self.candidate = verdicts.rejection(self._publisher.path, live, error)
        else:
            self.conversation = self.conversation.with_closing_note()

    def amend(self, kind: RevisionKind, conversation: Conversation, subject: str) -> None:
        """A change that ctxls itself makes to the request. It gets a revision of its own."""
        self._unamended = self._unamended or self.conversation
        self._amendments.append(_NewRevision(kind, conversation, subject))
        self.conversation = conversation

    def drop_edits(self) -> None:
        """An edit that was never accepted stays in the history, as a draft."""
        live = self.candidate.document
        if live and self.candidate.verdict is not Verdict.UNCHANGED:
            verdicts.keep_dropped_edit(self.transaction, self._revision, live)
        state = self._facts.state
        assert state is not None
        self._live, self._shown = state.document, state.items
        self.edited = self.conversation = self.accepted.changed(edits={})
        self.candidate = verdicts.Candidate(live, Verdict.UNCHANGED)
        self.transaction.state.reason, self._edit_kind = None, RevisionKind.RESET
        self.transaction.state.fit_record, self._newly_put_back = list(FitRecord()), []

    def note_request(self, sent: Conversation) -> None:
        """The reply to this request may bring thinking that is bound to it."""
        ids, outbound = self.conversation.history.ids, sent.outbound
        self.tables.put_request(ids[-1] if ids else START, outbound.binding)
        size = sum(outbound.sizes) + self.transaction.state.fixed_size
        self.head = replace(
            self.head, request_size=size, is_answered=False, is_from_transcript=False
        )

    def record_verdict(self) -> None:
        verdicts.record_verdict(self.transaction, self._revision, self.candidate)

    def store(self) -> int:
        """Returns the latest revision. Call `Publisher.finish` once the transaction commits."""
        conversation, cache = self.conversation, self._cache
        rules = conversation.redactions.count
        is_stale = rules != self.transaction.state.redaction_count
        is_edit = conversation.edits is not self.accepted.edits
        self.record_verdict()
        head = replace(self.head, serial=self.head.serial + 1, next_id=conversation.next_id)
        if is_edit:
            head = replace(head, edits_serial=head.serial)
            self.tables.put_edits(self.accepted.edits, conversation.edits)
            if isinstance(images := self._facts.images, SessionImages):
                used = (image.id for turn in self._live.blocks for image in turn.images)
                images.store_repaired(self.transaction, used)
        if self._newly_put_back:
            record = FitRecord(*self.transaction.state.fit_record)
            record = record._replace(put_back=sorted(self.put_back), outcome="")
            self.transaction.state.fit_record = list(record)
        table_writes.store_history(self.transaction, self._arrival, head.serial)
        items = conversation.history.items
        unseen = [items[at] for at in self._arrival.unseen]
        names = set(table_writes.part_names(items if is_stale else unseen))
        self.tables.add_parts(names)
        self.tables.add_bindings(self._bindings)
        if self._write_backs is not None:
            store_write_backs(self.transaction, self._write_backs)
        self.tables.set_head(head)
        self.transaction.state.redaction_count = rules
        number = self._publish(is_stale=is_stale)
        cache.known_parts.update(names)
        cache.head, cache.conversation, cache.counts = head, conversation, self.tables.counts()
        return number

    def _publish(self, *, is_stale: bool) -> int:
        number, document, shown = self._revision.number, self._live, self._shown
        edited = received = self._unamended or self.conversation
        is_same_history = edited.history.items == self.edited.history.items
        if not is_same_history:
            # An edit that only follows the new history is a part of that history's revision.
            edited = edited.detached(history=self.edited.history, edits=self.edited.edits)
        is_edit = edited.edits is not self.accepted.edits
        revisions = []
        # The next edit is matched by its labels, so new labels alone make a revision.
        is_renumbered = self._live.columns["number"] != self._labels
        if is_edit or is_stale or is_renumbered:
            document = render_view(edited.view, document, shown, is_stale=is_stale)
            shown = edited.view
            if is_edit or is_renumbered or not document.equals(self._live):
                revisions.append((_NewRevision(self._edit_kind, edited), document))
        if not is_same_history:
            later = render_view(received.view, document, shown)
            if not later.equals(document):
                old, new = edited.history.digests, received.history.digests
                kind = RevisionKind.APPEND if new[: len(old)] == old else RevisionKind.REWRITE
                revisions.append((_NewRevision(kind, received), later))
            document, shown = later, received.view
        for amendment in self._amendments:
            document, shown = (
                render_view(amendment.state.view, document, shown),
                amendment.state.view,
            )
            revisions.append((amendment, document))
        for count, ((kind, state, subject), document) in enumerate(revisions, 1):
            details = {"subject": subject} if subject else {}
            unwritten_size = sum(state.outbound.sizes) - document.size
            if count < len(revisions):
                self.transaction.add_revision(
                    number + count, kind, document, details=details, unwritten_size=unwritten_size
                )
                continue
            self._publisher.publish(
                self.transaction,
                number + count,
                kind,
                self._live if document.equals(self._live) else document,
                messages=None,
                replaces=self.candidate.document,
                details=details,
                unwritten_size=unwritten_size,
            )
        return number + len(revisions)


def _put_back(accepted: Conversation, edited: Conversation) -> list[int]:
    if edited is accepted:
        return []
    changed = (item for item, edit in accepted.edits.items() if edit.change and not edit.is_note)
    return [item for item in changed if item not in edited.edits]
