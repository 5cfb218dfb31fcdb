"""Gives each request a lease on its conversation. All of it runs on the event loop."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, nullcontext
from dataclasses import replace
from typing import Self

from ctxls.agents.sender import Purpose, Sender
from ctxls.core.alignment import common_prefix
from ctxls.core.errors import CtxlsError, MalformedMessageError
from ctxls.core.redaction import Redactions
from ctxls.dialects.endpoints.body import RawMessage, UnreadableBodyError
from ctxls.dialects.endpoints.endpoint import Prompt
from ctxls.dialects.table import DIALECTS
from ctxls.registry import bookkeeping
from ctxls.registry.entry import IndexEntry
from ctxls.registry.evidence import Kind, key_of
from ctxls.registry.index import Index
from ctxls.registry.lease import ConversationLease, Lease
from ctxls.registry.marks import MarkedHistory
from ctxls.registry.open_conversation import OpenConversation
from ctxls.registry.open_conversations import OpenConversations
from ctxls.registry.placement import Placer
from ctxls.registry.retention import forget_stale
from ctxls.registry.run import Run
from ctxls.registry.sessions import named_entry
from ctxls.store.conversations import conversations_folder
from ctxls.store.redactions import RedactionsFile

_LONGEST_SIDE_HISTORY = 2
# More than this would keep the event loop from other requests.
_MOST_BYTES_MARKED_ON_LOOP = 128 * 1024


class Registry:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._redactions = RedactionsFile(conversations_folder())

    async def __aenter__(self) -> Self:
        self.index = await asyncio.to_thread(Index)
        forget_stale(self.index)
        self.conversations = OpenConversations(self.index, self.run)
        self._placement = Placer(self.index, self.conversations, self.run)
        return self

    async def __aexit__(self, *exception: object) -> None:
        with self.index:
            await self.conversations.close()

    def redactions(self) -> Redactions:
        return self._redactions.read()

    @asynccontextmanager
    async def lease(self, sender: Sender, dialect: str, prompt: Prompt) -> AsyncIterator[Lease]:
        """Raises if the request must not be sent."""
        try:
            conversation, purpose = await self._find(sender, dialect, prompt)
        except (MalformedMessageError, UnreadableBodyError) as error:
            self.allow_unreadable(sender, dialect, str(error))
            conversation = None
        if conversation is None:
            yield Lease(prompt, self.redactions())
            return
        sender = replace(sender, purpose=purpose)
        lease = ConversationLease(
            prompt, self.redactions(), conversation, sender, self.index, self.run
        )
        try:
            if purpose is not Purpose.SIDE and sender.parent is None:
                await self.conversations.follow_agent_to(conversation)
            yield lease
        finally:
            lease.release()

    def named(self, sender: Sender, dialect: str) -> OpenConversation | None:
        entry = sender.conversation and named_entry(
            self.index, sender.agent, sender.conversation, dialect
        )
        return self.conversations.open(entry) if entry else None

    def continued_by(self, sender: Sender, dialect: str, reply_id: str) -> OpenConversation:
        """For a request whose earlier messages the provider keeps."""
        holders = () if sender.conversation else self.index.holders([_response_key(reply_id)])
        entry = next(filter(None, map(self.index.get, holders)), None)
        if entry:
            return self.conversations.open(entry)
        return self.named(sender, dialect) or self._placement.create(sender, dialect)

    def note_response(self, conversation: OpenConversation, reply_id: str) -> None:
        self.index.change(conversation.entry.folder, [_response_key(reply_id)])

    def allow_unreadable(self, sender: Sender, dialect: str, cause: str) -> None:
        """Raises unless no edit and no redaction could apply to the request."""
        problem = f"The request cannot be read in the {dialect} format: {cause.rstrip('.')}."
        if sender.conversation:
            entries = [each.entry for each in [self.named(sender, dialect)] if each]
        else:
            entries = [e for e in self.index.entries() if e.dialect == dialect and not e.is_named]
        if self.redactions() or any(entry.may_have_edits for entry in entries):
            raise CtxlsError(f"{problem} It was not sent, as an edit or a redaction may apply.")
        self.run.warn(f"{problem} It was sent as it came.")

    async def _find(
        self, sender: Sender, dialect: str, prompt: Prompt
    ) -> tuple[OpenConversation | None, Purpose]:
        conversation, purpose = self.named(sender, dialect), sender.purpose or Purpose.TURN
        if conversation and purpose is not Purpose.TURN:
            return conversation, purpose
        likely = [conversation] if conversation else self.conversations.in_dialect(dialect)
        history = await _marked(prompt.history, dialect, likely)
        if conversation and not sender.purpose and _is_aside(conversation.entry, prompt, history):
            return conversation, Purpose.SIDE
        async with nullcontext() if conversation else self._placement.turn:
            # Another request may have been the first with this ID meanwhile.
            conversation = conversation or self.named(sender, dialect)
            conversation = conversation or await self._placement.place(
                sender, dialect, history, self.redactions()
            )
            if conversation and purpose is Purpose.TURN:
                self._note_turn(conversation, prompt, history)
        return conversation, purpose

    def _note_turn(
        self, conversation: OpenConversation, prompt: Prompt, history: MarkedHistory
    ) -> None:
        entry = replace(
            self.index.get(conversation.entry.folder) or conversation.entry,
            gateway=self.run.folder.name,
            setup=bookkeeping.setup_digest(prompt),
            has_tools=bool(prompt.tools),
        )
        known = common_prefix(conversation.history.marks, history.marks)
        bookkeeping.note_turn(self.index, entry, history.marks, known)
        conversation.history = history


def _response_key(reply_id: str) -> int:
    return key_of(Kind.RESPONSE, reply_id)


async def _marked(
    messages: Sequence[RawMessage], dialect: str, likely: Sequence[OpenConversation]
) -> MarkedHistory:
    """Decodes only what follows the longest start that one of the `likely` conversations has."""
    starts = (each.history.shared_with(messages) for each in likely)
    start = max(starts, key=lambda each: len(each.messages), default=MarkedHistory())
    new = messages[len(start.messages) :]
    if sum(map(len, new)) <= _MOST_BYTES_MARKED_ON_LOOP:
        return start.continued(new, DIALECTS[dialect])
    return await asyncio.to_thread(start.continued, new, DIALECTS[dialect])


def _is_aside(last_turn: IndexEntry, prompt: Prompt, history: MarkedHistory) -> bool:
    """For an agent that gives a side request its conversation's ID, and no other sign."""
    if last_turn.has_tools != bool(prompt.tools):
        return last_turn.has_tools
    starts_alike = any(mark.digest.hex() == last_turn.first_mark for mark in history.marks[:1])
    is_unrelated = len(history.marks) <= _LONGEST_SIDE_HISTORY and not starts_alike
    return is_unrelated and last_turn.setup not in ("", bookkeeping.setup_digest(prompt))
