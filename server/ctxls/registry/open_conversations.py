"""The conversations that one gateway has open, and the one that its agent is in."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from ctxls.agents.table import AGENTS
from ctxls.core.errors import CtxlsError
from ctxls.core.shell import command_line
from ctxls.dialects.endpoints.body import RawMessage
from ctxls.registry.entry import IndexEntry
from ctxls.registry.index import Index
from ctxls.registry.open_conversation import OpenConversation
from ctxls.registry.run import Run
from ctxls.store import places, presence

_MOST_IDLE = 32
# They mostly wait for the disk, or for a save to release its lock.
_WORKERS = 8


class OpenConversations:
    def __init__(self, index: Index, run: Run) -> None:
        self.served: dict[str, None] = {}
        """The folders of all that were ever open, in order."""
        self.current: OpenConversation | None = None
        """That of the latest turn, if the gateway serves one agent that a person talks to."""
        self._index, self._run = index, run
        self._open: dict[str, OpenConversation] = {}
        self._workers = ThreadPoolExecutor(_WORKERS)
        self._pauses_next = run.starts_paused

    def open(self, entry: IndexEntry) -> OpenConversation:
        if entry.has_edits and not entry.stored.exists():
            command = command_line(["ctxls", "forget", entry.stored.live_file])
            raise CtxlsError(
                f"Nothing was sent: {entry.stored.directory} is gone, and its edits with it. "
                f"To go on without them, run `{command}`."
            )
        conversation = self._open.pop(entry.folder, None)
        if conversation is None or conversation.was_removed:
            conversation = OpenConversation(entry, self._index, self._run, self._workers)
        conversation.entry = entry
        if len(self._open) >= _MOST_IDLE:
            idle = [folder for folder, each in self._open.items() if each.is_idle]
            for folder in idle[: max(len(idle) + 1 - _MOST_IDLE, 0)]:
                del self._open[folder]
        self._open[entry.folder], self.served[entry.folder] = conversation, None
        return conversation

    def in_dialect(self, dialect: str) -> list[OpenConversation]:
        latest = list(self._open.values())[-_MOST_IDLE:]
        return [each for each in latest if each.entry.dialect == dialect]

    def likely_history(self, agent_id: str | None, dialect: str) -> Sequence[RawMessage]:
        """A guess at what a request starts with. A wrong one costs only time."""
        for each in reversed(self.in_dialect(dialect)):
            if agent_id in (each.entry.owner.agent_ids or (None,)):
                return each.history.messages
        return ()

    def is_busy(self, entry: IndexEntry) -> bool:
        """Whether a request of it is on its way to the model, or another gateway serves it."""
        if entry.gateway != self._run.folder.name:
            return bool(entry.gateway) and presence.is_running(places.gateways() / entry.gateway)
        conversation = self._open.get(entry.folder)
        return conversation is not None and any(not each.is_held for each in conversation.leases)

    async def follow_agent_to(self, conversation: OpenConversation) -> None:
        """A pause goes with the agent when it starts or resumes another conversation."""
        previous, is_paused, self._pauses_next = self.current, self._pauses_next, False
        if self._run.agent in AGENTS:
            self.current = conversation
        has_moved = previous is not None and previous.stored != conversation.stored
        if has_moved or is_paused:
            left = previous.stored.flow if previous and not previous.leases else None
            # If the store fails, the request itself will say so.
            with suppress(CtxlsError):
                await conversation.ask(
                    lambda _: conversation.stored.flow.take_over(left, is_paused=is_paused)
                )

    async def settled(self) -> None:
        """Waits until the live files show all that has passed so far."""
        for conversation in list(self._open.values()):
            await conversation.settled()

    async def close(self) -> None:
        await self.settled()
        self._workers.shutdown()
