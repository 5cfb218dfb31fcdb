"""Finds the conversation that a request belongs to, by the agent's ID or else by its history.

Without an ID, a history that parts from its conversation is taken for a rewind. Only if the
history that it left goes on too does the conversation become two.
"""

import hashlib
import secrets
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ctxls.agents.sender import Purpose, Sender
from ctxls.dialects.endpoints.endpoint import Prompt
from ctxls.dialects.table import DIALECTS
from ctxls.gateway import marks
from ctxls.gateway.marks import MARK_LENGTH, MarkedHistory
from ctxls.gateway.served import GatewayInfo, ServedConversation
from ctxls.store.conversations import (
    StoredConversation,
    Summary,
    conversations_folder,
    stored_conversations,
)

_MOST_OPEN = 32
_MOST_BRANCHES = 200
_LONGEST_SIDE_HISTORY = 2 * MARK_LENGTH


class FoundConversation(NamedTuple):
    conversation: ServedConversation | None
    """None for a side request that belongs to no conversation."""
    purpose: Purpose
    history: MarkedHistory


class ConversationFinder:
    """Only one thread at a time may use it."""

    def __init__(self, gateway: GatewayInfo) -> None:
        self._gateway = gateway
        self._open: dict[StoredConversation, ServedConversation] = {}
        self.served: dict[StoredConversation, None] = {}
        """All that were ever open, in order."""

    def close(self) -> None:
        for conversation in self._open.values():
            conversation.close()

    def wait_until_stored(self) -> None:
        for conversation in self._open.values():
            conversation.when_idle().result()

    def place_of(self, identity: Sender, dialect: str) -> StoredConversation:
        name = f"{dialect} {identity.conversation}".encode(errors="surrogatepass")
        folder = f"{identity.agent or 'agent'}-{hashlib.sha256(name).hexdigest()[:16]}"
        return StoredConversation(conversations_folder() / folder)

    def existing(self, identity: Sender, dialect: str) -> ServedConversation | None:
        stored = self.place_of(identity, dialect)
        if stored in self._open or stored.live_file.exists():
            return self._opened(stored, self._new_summary(identity, dialect))
        return None

    def any_may_have_edits(self, identity: Sender, dialect: str) -> bool:
        """Of the conversations that an unreadable request might belong to."""
        if identity.conversation:
            conversation = self.existing(identity, dialect)
            return conversation is not None and conversation.may_have_edits
        return any(
            stored.may_have_edits(summary)
            for stored, summary in self._summaries(dialect)
            if not summary.agent_id
        )

    def continued_by(self, identity: Sender, dialect: str, reply_id: str) -> ServedConversation:
        """For a request whose earlier messages the provider keeps."""
        stored = self._new_place(identity, dialect)
        if not identity.conversation:
            known = (each for each, s in self._summaries(dialect) if s.reply_id == reply_id)
            stored = next(known, stored)
        return self._opened(stored, self._new_summary(identity, dialect))

    def find(self, identity: Sender, dialect: str, prompt: Prompt) -> FoundConversation:
        conversation = self.existing(identity, dialect) if identity.conversation else None
        known = [conversation] if conversation else self._open.values()
        histories = [each.history for each in known if each.summary.dialect == dialect]
        history = marks.marked(prompt.history, DIALECTS[dialect], histories)
        new, setup = history.marks, _setup_digest(prompt)
        purpose = identity.purpose or Purpose.TURN
        if conversation and not identity.purpose and _is_aside(conversation.summary, prompt, new):
            purpose = Purpose.SIDE
        if purpose is not Purpose.TURN:
            nearest = None if conversation else self._nearest(dialect, new, identity)
            return FoundConversation(
                self._opened(*nearest) if nearest else conversation, purpose, history
            )
        if conversation is None:
            conversation = self._for_first_turn(identity, dialect, new)
        conversation.history = history
        conversation.update(marks=new, reply_marks="", setup=setup, has_tools=bool(prompt.tools))
        return FoundConversation(conversation, purpose, history)

    def _for_first_turn(self, identity: Sender, dialect: str, new: str) -> ServedConversation:
        """The first with this ID, or any without one."""
        nearest, place = self._nearest(dialect, new, identity), self._new_place(identity, dialect)
        summary = self._new_summary(identity, dialect)
        if identity.conversation:
            self._warn_of_other_dialect(identity, dialect)
            if nearest:
                self._opened(*nearest).submit(lambda source: source.fork(place.directory)).result()
            return self._opened(place, replace(summary, has_edits=nearest is not None))
        if nearest is None:
            return self._opened(place, summary)
        conversation = self._opened(*nearest)
        old = conversation.summary
        if new.startswith(old.marks):
            return conversation
        branches = [each for each in old.branches if not marks.goes_on_from(new, each)]
        if len(branches) == len(old.branches):
            conversation.update(branches=[*branches, marks.branch_of(old.marks)][-_MOST_BRANCHES:])
            return conversation
        # The file goes back to the history that it showed first, and the other gets a copy.
        conversation.submit(lambda source: source.fork(place.directory)).result()
        copy = replace(conversation.summary, branches=[])
        place.write(replace(copy, has_edits=conversation.may_have_edits, stamp=place.stamp()))
        conversation.update(branches=branches)
        self._opened(place, copy).history = conversation.history
        return conversation

    def _nearest(
        self, dialect: str, new: str, identity: Sender
    ) -> tuple[StoredConversation, Summary] | None:
        """With an ID, it is the conversation whose edits a fork inherits."""
        if not identity.conversation:
            for stored, each in reversed(self._open.items()):
                summary = each.summary
                is_unnamed = summary.dialect == dialect and not summary.agent_id
                answered = summary.marks + summary.reply_marks
                if is_unnamed and marks.holds_reply(answered) and new.startswith(answered):
                    return stored, summary
        scores = {}
        for stored, summary in self._summaries(dialect):
            if identity.conversation:
                shared = marks.shared_start(summary.marks + summary.reply_marks, new)
                is_source = marks.holds_reply(shared) and stored.may_have_edits(summary)
                score = len(shared) if is_source else 0
            else:
                score = 0 if summary.agent_id else self._shared_length(summary, new)
            if score:
                goes_on = new.startswith(summary.marks)
                scores[score, goes_on, stored.modified()] = stored, summary
        return scores[max(scores)] if scores else None

    def _shared_length(self, summary: Summary, new: str) -> int:
        whole = summary.marks + summary.reply_marks
        shared = marks.shared_start(whole, new)
        left = [branch[0] for branch in summary.branches if marks.goes_on_from(new, branch)]
        if not marks.holds_reply(shared) and summary.project != self._gateway.project:
            shared = ""
        # A compaction or a sliding window changes the start, and keeps the latest messages.
        end = whole[-2 * MARK_LENGTH :]
        is_compacted = len(end) == 2 * MARK_LENGTH and marks.holds_reply(end) and end in new
        return max([len(shared), *left, int(is_compacted)])

    def _summaries(self, dialect: str) -> Iterator[tuple[StoredConversation, Summary]]:
        for stored in dict.fromkeys([*self._open, *stored_conversations()]):
            summary = self._open[stored].summary if stored in self._open else stored.read()
            if summary and summary.dialect == dialect:
                yield stored, summary

    def _warn_of_other_dialect(self, identity: Sender, dialect: str) -> None:
        for other in DIALECTS.keys() - {dialect}:
            stored = self.place_of(identity, other)
            if stored.may_have_edits(stored.read()):
                self._gateway.warn(
                    f"The edits in {stored.live_file} were made in the {other} format, and do not "
                    f"apply to requests in the {dialect} format."
                )

    def _new_place(self, identity: Sender, dialect: str) -> StoredConversation:
        if identity.conversation:
            return self.place_of(identity, dialect)
        return StoredConversation(conversations_folder() / f"agent-{secrets.token_hex(8)}")

    def _new_summary(self, identity: Sender, dialect: str) -> Summary:
        parent = self.place_of(replace(identity, conversation=identity.parent), dialect)
        return Summary(
            dialect,
            identity.agent or self._gateway.agent,
            identity.conversation,
            str(parent.live_file) if identity.parent else None,
            is_subagent=identity.parent is not None,
            project=self._gateway.project,
        )

    def _opened(self, stored: StoredConversation, summary: Summary) -> ServedConversation:
        """`summary` is for a conversation that has none on disk."""
        conversation = self._open.pop(stored, None)
        if conversation is None:
            conversation = ServedConversation(stored, stored.read() or summary, self._gateway)
        idle = [each for each in self._open.values() if not each.users]
        for oldest in idle[: max(len(self._open) + 1 - _MOST_OPEN, 0)]:
            self._open.pop(oldest.stored).close()
        self._open[stored], self.served[stored] = conversation, None
        return conversation


def _setup_digest(prompt: Prompt) -> str:
    text = f"{prompt.model} {prompt.instructions}".encode(errors="surrogatepass")
    return hashlib.sha256(text).hexdigest()[:16]


def _is_aside(last_turn: Summary, prompt: Prompt, new: str) -> bool:
    """For an agent that gives a side request its conversation's ID, and no other sign."""
    if last_turn.has_tools != bool(prompt.tools):
        return last_turn.has_tools
    is_unrelated = len(new) <= _LONGEST_SIDE_HISTORY and not marks.shared_start(
        last_turn.marks, new
    )
    return is_unrelated and last_turn.setup not in ("", _setup_digest(prompt))
