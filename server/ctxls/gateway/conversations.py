"""Decides what becomes of a request to a model when its conversation can, or cannot, be edited."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TypeVar

from ctxls.agents.sender import Purpose, Sender
from ctxls.core.errors import InvalidMessageError
from ctxls.core.redaction import Redactions
from ctxls.dialects.endpoints.body import Item, UnreadableBodyError, decoded
from ctxls.dialects.endpoints.endpoint import Prompt, paragraphs
from ctxls.dialects.endpoints.windows import window_of
from ctxls.dialects.fields import SHAPE_FIELDS
from ctxls.engine import errors, prompts
from ctxls.engine.served import Setup
from ctxls.gateway.editing import Exchange
from ctxls.gateway.errors import RequestRefusedError
from ctxls.gateway.finding import ConversationFinder
from ctxls.gateway.served import GatewayInfo
from ctxls.store.conversations import conversations_folder, forget_stale_conversations
from ctxls.store.redactions import RedactionsFile

T = TypeVar("T")


@dataclass(frozen=True)
class EditedRequest:
    history: Sequence[Item] | None = None
    """None if it goes as it came."""
    added_instructions: str = ""
    exchange: Exchange | None = None


class Conversations:
    def __init__(self, gateway: GatewayInfo, *, window: int | None, self_edit: bool) -> None:
        self.finder = ConversationFinder(gateway)
        self.self_edit = self_edit
        self._gateway = gateway
        self._window = window
        self._redactions = RedactionsFile(conversations_folder())
        self._finding_thread = ThreadPoolExecutor(1)
        self._finding_thread.submit(forget_stale_conversations)

    def close(self) -> None:
        """Waits until all is stored."""
        self._finding_thread.shutdown()
        self.finder.close()

    async def consult(self, question: Callable[[ConversationFinder], T]) -> T:
        return await asyncio.wrap_future(self._finding_thread.submit(question, self.finder))

    def redactions(self) -> Redactions:
        return self._redactions.read()

    @asynccontextmanager
    async def edit(
        self,
        identity: Sender,
        dialect: str,
        prompt: Prompt,
        *,
        is_setup_redacted: bool = False,
        window: int | None = None,
    ) -> AsyncIterator[EditedRequest]:
        """Raises if the request must not be sent."""
        try:
            found = await self.consult(lambda each: each.find(identity, dialect, prompt))
        except (InvalidMessageError, UnreadableBodyError) as error:
            await self.allow_unreadable(identity, dialect, str(error))
            yield EditedRequest()
            return
        except (errors.StorageError, OSError) as error:
            # Only a fork writes here, and one with an ID is made only of an edited conversation.
            has_edits = await self.consult(lambda each: each.any_may_have_edits(identity, dialect))
            if has_edits or identity.conversation:
                raise RequestRefusedError(
                    f"Nothing was sent, since edits may apply. {error}"
                ) from error
            self._gateway.warn(f"A request was sent that no live file shows. {error}")
            yield self._only_redacted(prompt.history)
            return
        if (conversation := found.conversation) is None:
            yield self._only_redacted(prompt.history)
            return
        # Pi's extension puts the prompt among its messages.
        adds_prompt = self.self_edit and dialect != "pi" and found.purpose is not Purpose.SIDE
        added = prompts.self_edit_prompt(conversation.path) if adds_prompt else ""
        setup = Setup(
            prompt.model,
            paragraphs(prompt.instructions, added),
            prompt.tools,
            is_altered=is_setup_redacted or bool(added),
            is_named=identity.conversation is not None,
            window=self._window or window or window_of(prompt.model),
        )
        history = found.history.messages
        exchange = Exchange(conversation, found.purpose, history, setup, self._gateway.folder)
        conversation.users += 1
        try:
            yield await self._edited(exchange, added)
        finally:
            conversation.users -= 1
            exchange.end()

    async def _edited(self, exchange: Exchange, added: str) -> EditedRequest:
        conversation = exchange.conversation
        try:
            return EditedRequest(await exchange.edited_history(), added, exchange)
        except errors.InvalidContextError as error:
            raise RequestRefusedError(f"Nothing was sent. Repair {error}") from error
        except (errors.StorageError, errors.InvalidMessageError) as error:
            if conversation.may_have_edits:
                raise RequestRefusedError(
                    f"Nothing was sent, since the edits in {conversation.path} cannot be applied. "
                    f"{error} To go on without them, run `ctxls forget` on that file."
                ) from error
            self._gateway.warn(f"A request was sent that {conversation.path} lacks. {error}")
            return self._only_redacted(exchange.history)

    async def allow_unreadable(self, identity: Sender, dialect: str, cause: str) -> None:
        """Raises unless no edit and no redaction could apply to the request."""
        problem = f"The request cannot be read in the {dialect} format: {cause.rstrip('.')}."
        has_edits = await self.consult(lambda each: each.any_may_have_edits(identity, dialect))
        if has_edits or self.redactions():
            raise RequestRefusedError(
                f"{problem} It was not sent, as an edit or a redaction may apply."
            )
        self._gateway.warn(f"{problem} It was sent as it came.")

    def _only_redacted(self, history: Sequence[Item]) -> EditedRequest:
        rules = self.redactions()
        messages = list(map(decoded, history)) if rules else []
        redacted = rules.value(messages, SHAPE_FIELDS)
        return EditedRequest(None if redacted is messages else redacted)
