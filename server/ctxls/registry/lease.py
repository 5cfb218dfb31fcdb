"""One request's use of its conversation, from the pause to the reply."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from ctxls.agents.sender import Purpose, Sender
from ctxls.agents.table import agent_for
from ctxls.conversation.state import Conversation
from ctxls.core.errors import CtxlsError
from ctxls.core.redaction import Redactions
from ctxls.core.shell import command_line
from ctxls.dialects.endpoints.body import RawMessage, decoded
from ctxls.dialects.endpoints.complaints import Complaint
from ctxls.dialects.endpoints.endpoint import Prompt, Reply, paragraphs
from ctxls.dialects.table import DIALECTS
from ctxls.dialects.wire_shape import WIRE_SHAPE
from ctxls.engine import errors, prompts
from ctxls.engine.served import ServedSession, Setup
from ctxls.registry import bookkeeping
from ctxls.registry.index import Index
from ctxls.registry.marks import MarkedHistory
from ctxls.registry.open_conversation import OpenConversation
from ctxls.registry.pause import hold
from ctxls.registry.run import Run
from ctxls.store.fit_record import OFF

# A history up to this size is stored in a few milliseconds, so the agent may as well wait for it.
_MOST_BYTES_STORED_AT_ONCE = 256 * 1024
_LONGEST_WAIT_FOR_STORE_SECONDS = 1
# Storing competes with relaying for the interpreter, so a larger one waits for a quick reply.
_LONGEST_WAIT_TO_STORE_SECONDS = 0.15


class Lease:
    """For a request that belongs to no conversation. Only the redactions apply to it."""

    added_instructions = ""

    def __init__(self, prompt: Prompt, redactions: Redactions) -> None:
        self.history = prompt.history
        self._redactions = redactions

    async def wait_out_pause(self) -> None: ...

    async def prepare(self) -> Sequence[RawMessage] | None:
        """The history to send, or None if it goes as it came. Raises if nothing may be sent."""
        messages = list(map(decoded, self.history)) if self._redactions else []
        redacted = self._redactions.value(messages, WIRE_SHAPE)
        return None if redacted is messages else redacted

    async def commit(self) -> None:
        """Has the prepared request stored, without holding it up for long."""

    async def take_reply(self, reply: Reply | None) -> None:
        """For any success, even one whose reply could not be read."""

    async def take_refusal(self, complaint: Complaint) -> None: ...

    def release(self) -> None: ...


class ConversationLease(Lease):
    def __init__(
        self,
        prompt: Prompt,
        redactions: Redactions,
        conversation: OpenConversation,
        sender: Sender,
        index: Index,
        run: Run,
    ) -> None:
        super().__init__(prompt, redactions)
        purpose = sender.purpose or Purpose.TURN
        self.conversation, self.purpose = conversation, purpose
        self.is_held = False
        self._index, self._run, self._path = index, run, conversation.stored.live_file
        self._marked: MarkedHistory = conversation.history
        self._agent = agent_for(conversation.entry.owner.agent)
        self._sent: Conversation | None = None
        self._unnoted_reply: tuple[MarkedHistory, str | None] | None = None
        self._is_uncommitted = False
        self._delayed_commit: asyncio.TimerHandle | None = None
        # An extension puts the prompt among its agent's messages.
        if run.self_edit and not self._agent.extension_dialect and purpose is not Purpose.SIDE:
            self.added_instructions = prompts.self_edit_prompt(self._path)
        self._setup = Setup(
            prompt.model,
            paragraphs(prompt.instructions, self.added_instructions),
            prompt.tools,
            is_altered=prompt.is_setup_redacted or bool(self.added_instructions),
            is_named=conversation.entry.is_named,
            fit=run.fit or OFF,
            self_edit=run.self_edit,
        )
        self._window = sender.window
        conversation.leases.append(self)
        if purpose is Purpose.TURN:
            conversation.latest_turn = self

    async def wait_out_pause(self) -> None:
        flow = self.conversation.stored.flow.read()
        if not flow.paused or flow.gateway != str(self._run.folder) or self.purpose is Purpose.SIDE:
            return
        self.is_held = True
        if self.purpose is Purpose.TURN:
            # The person sees what is about to go. An invalid file can be mended during the pause.
            with suppress(errors.InvalidContextError):
                await self.conversation.ask(self._prepare_turn)
                await self.conversation.ask(ServedSession.commit)
        await hold(self.conversation.stored, self._is_replaced)
        self.is_held = False

    async def prepare(self) -> Sequence[RawMessage] | None:
        try:
            if self.purpose is not Purpose.TURN:
                return await self.conversation.ask(self._preview)
            self._is_uncommitted = True
            self._sent = await self.conversation.ask(self._prepare_turn)
            return _history_of(self._sent, self.history)
        except errors.InvalidContextError as error:
            self._is_uncommitted = False
            raise CtxlsError(f"Nothing was sent. Repair {error}") from error
        except (errors.StorageError, errors.InvalidMessageError) as error:
            self._is_uncommitted = False
            if self.conversation.may_have_edits:
                raise CtxlsError(
                    f"Nothing was sent, since the edits in {self._path} cannot be applied. {error} "
                    f"To go on without them, run `{command_line(['ctxls', 'forget', self._path])}`."
                ) from error
            self._run.warn(f"A request was sent that {self._path} lacks. {error}")
            return await super().prepare()

    async def commit(self) -> None:
        if self._sent and self._is_small:
            await self._record(ServedSession.commit)
        elif self._sent:
            self._delayed_commit = asyncio.get_running_loop().call_later(
                _LONGEST_WAIT_TO_STORE_SECONDS, self._start_storing, ServedSession.commit
            )

    async def take_reply(self, reply: Reply | None) -> None:
        if (sent := self._sent) is None:
            return
        entry, messages = self.conversation.entry, reply.messages if reply else []
        answered = self._marked.continued(messages, DIALECTS[entry.dialect])
        name, tokens = (reply.id, reply.input_tokens) if reply else (None, None)
        self._unnoted_reply = answered, name
        # That is once the reply's end has been passed on, and before another request is read.
        asyncio.get_running_loop().call_soon(self._note_reply)
        await self._record(lambda session: session.take_reply(sent, messages, tokens))

    async def take_refusal(self, complaint: Complaint) -> None:
        if sent := self._sent:
            await self._record(lambda session: session.note_refusal(sent, complaint))

    def release(self) -> None:
        self._note_reply()
        self.conversation.leases.remove(self)
        if self._is_uncommitted:
            self._start_storing(ServedSession.commit)

    def _note_reply(self) -> None:
        reply, self._unnoted_reply = self._unnoted_reply, None
        if reply:
            folder = self.conversation.entry.folder
            bookkeeping.note_reply(self._index, folder, self._marked, *reply)

    async def _record(self, job: Callable[[ServedSession], None]) -> None:
        """Starts a write. For a small conversation it waits briefly, to keep the file current."""
        recording = self._start_storing(job)
        if self._is_small:
            await asyncio.wait([recording], timeout=_LONGEST_WAIT_FOR_STORE_SECONDS)

    def _start_storing(self, job: Callable[[ServedSession], None]) -> asyncio.Task[None]:
        """Queues a write, which commits the prepared request in place of the delayed commit."""
        if self._delayed_commit:
            self._delayed_commit.cancel()
        self._is_uncommitted = False
        return self.conversation.tell(job)

    @cached_property
    def _is_small(self) -> bool:
        return sum(map(len, self.history)) <= _MOST_BYTES_STORED_AT_ONCE

    def _is_replaced(self) -> bool:
        later = self.conversation.latest_turn
        is_other = self.purpose is Purpose.TURN and later is not self
        return is_other and later is not None and later.history == self.history

    def _prepare_turn(self, session: ServedSession) -> Conversation:
        limit = self._run.limit_for(self._agent, self._setup.model, self._window)
        request = session.prepare(self.history, replace(self._setup, limit=limit))
        if session.warning:
            self._run.warn(f"{self._path}: {session.warning}")
        return request

    def _preview(self, session: ServedSession) -> Sequence[RawMessage] | None:
        history, edit_quotation = self.history, self._agent.edit_quotation
        if self.purpose is Purpose.COMPACTION and edit_quotation and session.edited().edits:
            history = edit_quotation(history, session.edited())
        edited = _history_of(session.preview(history, self._setup), history)
        return history if edited is None and history is not self.history else edited


def _history_of(state: Conversation, given: Sequence[RawMessage]) -> list[RawMessage] | None:
    messages = state.messages
    if not state.history.redacted and messages == list(range(len(given))):
        return None
    return [given[each] if isinstance(each, int) else each.encoded for each in messages]
