"""Finds, forks or creates the conversation for a request whose ID is new or absent.

Without an ID, a history that parts from its conversation is taken for a rewind. Only if the
history that it left goes on too does the conversation become two.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from ctxls.agents.generic import CONVERSATION_HEADER, FORK_HEADER
from ctxls.agents.sender import Purpose, Sender
from ctxls.core.alignment import common_prefix
from ctxls.core.errors import CtxlsError
from ctxls.core.redaction import Redactions
from ctxls.dialects.endpoints.body import decoded
from ctxls.dialects.table import DIALECTS
from ctxls.dialects.wire_shape import WIRE_SHAPE
from ctxls.engine.errors import InvalidContextError, StorageError
from ctxls.registry.bookkeeping import resumed_end
from ctxls.registry.entry import IndexEntry
from ctxls.registry.evidence import OF_THE_PAST
from ctxls.registry.finder import Finder, PossibleOwner
from ctxls.registry.index import Index
from ctxls.registry.marks import MarkedHistory
from ctxls.registry.open_conversation import OpenConversation
from ctxls.registry.open_conversations import OpenConversations
from ctxls.registry.quoted_forks import quoted_source
from ctxls.registry.recovery import recovered
from ctxls.registry.run import Run
from ctxls.registry.sessions import named_entry
from ctxls.store.conversations import Owner, StoredConversation


class Placer:
    def __init__(self, index: Index, conversations: OpenConversations, run: Run) -> None:
        self.turn = asyncio.Lock()
        """Held from the search until the index has the result, so that no request is misled."""
        self._index, self._conversations, self._run = index, conversations, run
        self._finder = Finder(index, run.folder.name, run.project, conversations.is_busy)

    async def place(
        self, sender: Sender, dialect: str, history: MarkedHistory, redactions: Redactions
    ) -> OpenConversation | None:
        """None for a side request or a compaction that belongs to no conversation."""
        is_turn = sender.purpose in (None, Purpose.TURN)
        rivals, sources = self._search(sender, dialect, history)
        if redactions and not rivals and not sources:
            # An entry that was rebuilt from a ledger knows the messages only as redacted.
            messages = redactions.value(list(map(decoded, history.messages)), WIRE_SHAPE)
            redacted = MarkedHistory().continued(messages, DIALECTS[dialect])
            rivals, sources = self._search(sender, dialect, redacted)
        if len(rivals) == 1:
            conversation = self._conversations.open(rivals[0].entry)
            return await self._unless_split(conversation, history) if is_turn else conversation
        source = await self._agreed(rivals or sources, history)
        if source is None and sender.conversation and sender.purpose is Purpose.COMPACTION:
            return await self._fork_of_quoted(sender, dialect, history)
        if is_turn or (source and sender.conversation and sender.purpose is Purpose.COMPACTION):
            return await self._start(sender, dialect, history, source)
        return source and self._conversations.open(source.entry)

    def create(self, sender: Sender, dialect: str) -> OpenConversation:
        self._index.put(entry := self._new_entry(sender, dialect))
        return self._conversations.open(entry)

    def _search(
        self, sender: Sender, dialect: str, history: MarkedHistory
    ) -> tuple[list[PossibleOwner], list[PossibleOwner]]:
        """The conversations that the request may continue, or else those that it may fork."""
        if not sender.conversation and (rivals := self._finder.continued(history.marks, dialect)):
            return rivals, []
        if sender.forked_from and (
            said := named_entry(self._index, sender.agent, sender.forked_from, dialect)
        ):
            return [], [PossibleOwner(said, {})]
        sources = self._finder.sources(history.marks, dialect)
        return [], self._current_among(sources, history) or sources

    def _current_among(
        self, sources: list[PossibleOwner], history: MarkedHistory
    ) -> list[PossibleOwner]:
        """The agent's current conversation, if it shares as much history as the best source does.

        A person forks the conversation that they are in, and not an older fork of it.
        """
        current = self._conversations.current
        if (
            not sources
            or current is None
            or any(each.is_extended(history.marks) for each in sources)
        ):
            return []
        depth = max(clue.position for clue in sources[0].clues.values())
        entry = self._index.get(current.entry.folder)
        shares = common_prefix(current.history.marks, history.marks) > depth
        return [PossibleOwner(entry, {})] if entry and shares else []

    async def _agreed(
        self, sources: Sequence[PossibleOwner], history: MarkedHistory
    ) -> PossibleOwner | None:
        """The best source. Raises if several would make different requests of this history."""
        by_result: dict[object, PossibleOwner] = {}
        for each in sources:
            changes: object = ()
            if len(sources) > 1 and each.entry.may_have_edits:
                conversation = self._conversations.open(each.entry)
                changes = await conversation.ask(lambda s: s.changes_to(history.messages))
            by_result.setdefault(changes, each)
        if len(by_result) > 1:
            files = " or ".join(str(each.entry.stored.live_file) for each in by_result.values())
            raise CtxlsError(
                f"Nothing was sent. This request may go on from {files}, and their edits differ. "
                "Make them agree, `ctxls forget` one, or have the agent send the headers "
                f"`{CONVERSATION_HEADER}` and `{FORK_HEADER}`."
            )
        return next(iter(by_result.values()), None)

    async def _fork_of_quoted(
        self, sender: Sender, dialect: str, request: MarkedHistory
    ) -> OpenConversation | None:
        """For a fork whose first request asks for a summary, and quotes its history as a text."""
        place = sender.agent, dialect, self._run.project
        entries = (
            e for e in self._index.entries() if (e.owner.agent, e.dialect, e.project) == place
        )
        source = await quoted_source(request.messages, entries, self._conversations)
        if source is None:
            return None
        history = MarkedHistory().continued(source.shared, DIALECTS[dialect])
        fork = await self._start(sender, dialect, history, PossibleOwner(source.entry, {}))
        await fork.ask(lambda session: session.take_history(source.shared))
        return fork

    async def _start(
        self, sender: Sender, dialect: str, history: MarkedHistory, source: PossibleOwner | None
    ) -> OpenConversation:
        entry = self._new_entry(sender, dialect)
        if sender.conversation:
            self._warn_of_other_dialects(sender.agent, sender.conversation)
        if source and (source.entry.may_have_edits or source.entry.has_bindings):
            entry = await self._fork(source.entry, entry, history)
        clues = source.clues if source and not entry.is_named else {}
        self._index.put(entry, [key for key, clue in clues.items() if clue.kind in OF_THE_PAST])
        return self._conversations.open(entry)

    async def _fork(
        self, source: IndexEntry, new: IndexEntry, history: MarkedHistory | None
    ) -> IndexEntry:
        """Without a history, the fork has the source's own, and all of its edits."""
        owner = replace(new.owner, source=source.folder)
        messages = history.messages if history else None
        try:
            await self._conversations.open(source).ask(
                lambda session: session.branch(new.stored, owner, messages)
            )
        except InvalidContextError as error:
            raise CtxlsError(f"Nothing was sent. Repair {error}") from error
        except StorageError as error:
            raise CtxlsError(f"Nothing was sent, since edits may apply. {error}") from error
        return replace(new, owner=owner, has_edits=source.may_have_edits)

    async def _unless_split(
        self, conversation: OpenConversation, history: MarkedHistory
    ) -> OpenConversation:
        """Splits a conversation if the request resumes a history that it had rewound from.

        The resumed history keeps the live file, and the other one gets a copy.
        """
        entry = conversation.entry
        if entry.end is None or (resumed := resumed_end(history.marks, entry)) is None:
            return conversation
        copy = await self._fork(entry, self._new_entry(Sender(), entry.dialect), None)
        found = await asyncio.to_thread(recovered, copy.stored, with_past=False)
        keys = self._index.take_keys_after(entry.folder, resumed.step)
        copy = replace(copy, end=entry.end, first_mark=entry.first_mark, gateway=entry.gateway)
        self._index.put(copy, [*(found.keys if found else ()), *keys])
        self._conversations.open(copy).history = conversation.history
        left = tuple(end for end in entry.left if end.step < resumed.step)
        self._index.change(entry.folder, end=resumed._replace(step=entry.end.step), left=left)
        return conversation

    def _new_entry(self, sender: Sender, dialect: str) -> IndexEntry:
        name, parent = sender.conversation, None
        if sender.parent:
            known = named_entry(self._index, sender.agent, sender.parent, dialect)
            place = StoredConversation.named(sender.agent, sender.parent, dialect)
            parent = str((known.stored if known else place).live_file)
        stored = (
            StoredConversation.named(sender.agent, name, dialect)
            if name
            else StoredConversation.unnamed()
        )
        owner = Owner(sender.agent or self._run.agent, (name,) if name else (), bool(name), parent)
        return IndexEntry(stored.directory.name, dialect, owner, self._run.project)

    def _warn_of_other_dialects(self, agent: str | None, agent_id: str) -> None:
        for other in self._index.named(agent, agent_id):
            if other.may_have_edits:
                self._run.warn(
                    f"The edits in {other.stored.live_file} were made in the {other.dialect} "
                    "format, and do not apply to requests in another."
                )
