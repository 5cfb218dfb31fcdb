"""Applies a conversation's edits to one request, whether it came by HTTP or from an extension."""

import asyncio
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ctxls.agents.sender import Purpose
from ctxls.agents.table import agent_for
from ctxls.conversation.state import Conversation
from ctxls.dialects.endpoints.body import Item
from ctxls.dialects.endpoints.complaints import Complaint
from ctxls.dialects.endpoints.endpoint import Reply
from ctxls.dialects.table import DIALECTS
from ctxls.engine.errors import InvalidContextError
from ctxls.engine.served import ServedSession, Setup
from ctxls.gateway import marks
from ctxls.gateway.holding import hold
from ctxls.gateway.served import ServedConversation

# Storing competes with relaying for the interpreter, so it waits this long for a quick reply.
_LONGEST_WAIT_TO_STORE_SECONDS = 0.15
# A history up to this size is stored in a few milliseconds, so the agent may as well wait for it.
_MOST_BYTES_STORED_AT_ONCE = 256 * 1024
_LONGEST_WAIT_FOR_STORE_SECONDS = 1


@dataclass
class Exchange:
    """One request of a conversation, and its reply."""

    conversation: ServedConversation
    purpose: Purpose
    history: Sequence[Item]
    setup: Setup
    gateway: Path
    _sent: Conversation | None = None
    _may_store: threading.Event = field(default_factory=threading.Event)

    async def edited_history(self) -> Sequence[Item] | None:
        """None if the history goes as it came. It may wait for the end of a pause."""
        conversation = self.conversation
        if self.purpose is Purpose.TURN:
            conversation.latest_turn = self
        flow = conversation.stored.flow.read()
        if flow.paused and flow.gateway == str(self.gateway) and self.purpose is not Purpose.SIDE:
            await self._publish()
            await hold(conversation.stored.flow, self._is_replaced)
        if self.purpose is Purpose.TURN:
            return await self._advance()
        return await asyncio.wrap_future(conversation.submit(self._preview))

    def end(self) -> None:
        self._may_store.set()

    async def stored_if_small(self) -> None:
        """The file then shows a request, or a reply, before the other side has it."""
        if sum(map(len, self.history)) <= _MOST_BYTES_STORED_AT_ONCE:
            self._may_store.set()
            idle = asyncio.wrap_future(self.conversation.when_idle())
            await asyncio.wait([idle], timeout=_LONGEST_WAIT_FOR_STORE_SECONDS)

    async def take_reply(self, reply: Reply | None) -> None:
        """For any success, even one whose reply could not be read."""
        if (sent := self._sent) is None:
            return
        conversation, messages = self.conversation, reply.messages if reply else []
        if reply and conversation.latest_turn is self:
            answer = marks.marked(messages, DIALECTS[conversation.summary.dialect])
            conversation.update(reply_marks=answer.marks, reply_id=reply.id)
        tokens = reply.input_tokens if reply else None
        conversation.submit_quietly(lambda session: session.take_reply(sent, messages, tokens))
        await self.stored_if_small()

    async def take_refusal(self, complaint: Complaint) -> None:
        if sent := self._sent:
            self.conversation.submit_quietly(lambda session: session.note_refusal(sent, complaint))
            await self.stored_if_small()

    def _is_replaced(self) -> bool:
        later = self.conversation.latest_turn
        is_other = isinstance(later, Exchange) and later is not self
        return self.purpose is Purpose.TURN and is_other and later.history == self.history

    async def _publish(self) -> None:
        """The person sees what is about to go. An invalid file can be mended during the pause."""
        if self.purpose is Purpose.TURN:
            job = self.conversation.submit(lambda s: s.advance(self.history, self.setup, _ignore))
            with suppress(InvalidContextError):
                await asyncio.wrap_future(job)

    async def _advance(self) -> Sequence[Item] | None:
        ready: Future[Sequence[Item] | None] = Future()
        ready.set_running_or_notify_cancel()

        def on_ready(state: Conversation) -> None:
            self._sent = state
            ready.set_result(_history_of(state, self.history))
            self._may_store.wait(_LONGEST_WAIT_TO_STORE_SECONDS)

        def on_done(job: Future[None]) -> None:
            if ready.done():
                self.conversation.warn_of_failure(job)
            elif error := job.exception():
                ready.set_exception(error)

        job = self.conversation.submit(lambda s: s.advance(self.history, self.setup, on_ready))
        job.add_done_callback(on_done)
        history = await asyncio.wrap_future(ready)
        await self.stored_if_small()
        return history

    def _preview(self, session: ServedSession) -> Sequence[Item] | None:
        history = self.history
        requote = agent_for(self.conversation.summary.agent).edit_quotation
        if self.purpose is Purpose.COMPACTION and requote and (state := session.edited()).edits:
            history = requote(history, state)
        edited = _history_of(session.preview(history, self.setup), history)
        return history if edited is None and history is not self.history else edited


def _ignore(state: Conversation) -> None:
    return None


def _history_of(state: Conversation, given: Sequence[Item]) -> list[Item] | None:
    messages = state.messages
    if not state.history.redacted and messages == list(range(len(given))):
        return None
    return [given[each] if isinstance(each, int) else each.encoded for each in messages]
