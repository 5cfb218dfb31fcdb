"""For a text or structured session: stores what a run adds, and sends the session's context."""

import warnings
from asyncio import to_thread
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any, Self

from pydantic_ai import AgentRunResult, FunctionToolset, RunContext, Tool
from pydantic_ai.capabilities import (
    AbstractCapability,
    AgentNode,
    CompactionRequest,
    WrapRunHandler,
)
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.messages import (
    CompactionPart,
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    SystemPromptPart,
)
from pydantic_ai.models import ModelRequestContext

from ctxls.dialects.pydantic_ai.from_pi import to_model_messages
from ctxls.dialects.pydantic_ai.to_pi import ConversationPart
from ctxls.engine.errors import UnsupportedOperationError
from ctxls.engine.pydantic_ai.fixed_input import instructions_of, tools_of
from ctxls.engine.pydantic_ai.recorder import Recorder
from ctxls.engine.results import Request
from ctxls.engine.session import Session


class AppendingCapability(AbstractCapability[Any]):
    """The session is the conversation, so a run needs no `message_history`.

    One that is given starts an empty session, and is otherwise taken to be in the session already.
    """

    def __init__(self, session: Session) -> None:
        self._session = session
        self._recorder = Recorder(session)
        self._history: Sequence[ModelMessage] = ()

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        fresh = copy(self)
        fresh._recorder = Recorder(self._session)
        return fresh

    def get_instructions(self) -> str | None:
        return self._session.prompt or None

    def get_toolset(self) -> FunctionToolset[Any] | None:
        tools = [
            Tool.from_schema(
                self._context_edit, each["name"], each["description"], each["parameters"]
            )
            for each in self._session.tools
        ]
        return FunctionToolset(tools) if tools else None

    async def wrap_run(
        self, ctx: RunContext[Any], *, handler: WrapRunHandler
    ) -> AgentRunResult[Any]:
        if ctx.messages and (await to_thread(self._session.status)).audited:
            self._recorder.skip(ctx.messages)
        try:
            return await handler()
        finally:
            # Not awaited, so that a cancelled run stores its last messages too.
            self._recorder.record(self._history)

    async def before_node_run(
        self, ctx: RunContext[Any], *, node: "AgentNode[Any]"
    ) -> "AgentNode[Any]":
        """A reply is stored before its tools run, since one of them may crash or edit the file."""
        await self._record(ctx)
        return node

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        await self._record(ctx)
        if self._session.enabled:
            request = await to_thread(self._next_request, request_context)
            request_context.messages = _in_place_of(request_context.messages, request)
        return request_context

    async def compact_history(self, ctx: RunContext[Any], request: CompactionRequest) -> None:
        """An overflow is left alone, so that the provider's own error reaches the caller."""
        if self._session.enabled and request.reason != "context_overflow":
            raise UnsupportedOperationError(
                "pydantic-ai's compaction is not supported, since each request is made from the "
                f"session and not from the run's history. Edit {self._session.path} instead."
            )

    async def _record(self, ctx: RunContext[Any]) -> None:
        self._history = ctx.messages
        await to_thread(self._recorder.record, list(ctx.messages))

    def _next_request(self, context: ModelRequestContext) -> Request:
        system = (p for p in _fixed_parts(context.messages) if isinstance(p, SystemPromptPart))
        instructions = [*(part.content for part in system), *instructions_of(context)]
        request = self._session.next_request(
            instructions="\n\n".join(instructions), tools=tools_of(context)
        )
        if request.notice:
            # The notice itself may quote the context, and warnings often go to a log.
            reason = self._session.status().reason
            warnings.warn(
                f"{self._session.path} was refused ({reason}), so revision {request.revision} "
                "holds no edit at all. `ctxls reapply` brings the edits back.",
                stacklevel=1,
            )
        return request

    def _context_edit(self, /, **arguments: object) -> str:
        proposed = self._session.context_edit(arguments)
        if not proposed.staged:
            raise ToolFailed(proposed.text)
        return proposed.text


def _in_place_of(original: Sequence[ModelMessage], request: Request) -> list[ModelMessage]:
    """System prompts and the framework's bookkeeping are not in the file, so they are kept."""
    messages = to_model_messages(request.messages)
    last = original[-1] if isinstance(original[-1], ModelRequest) else ModelRequest([])
    opening, closing = _fixed_parts(original[:-1]), _fixed_parts([last])
    if len(original) == 1:
        opening = [part for part in closing if isinstance(part, SystemPromptPart)]
        closing = [part for part in closing if not isinstance(part, SystemPromptPart)]
    said = messages.pop().parts if messages and isinstance(messages[-1], ModelRequest) else []
    messages.append(replace(last, parts=[*said, *closing]))
    return [ModelRequest(opening), *messages] if opening else messages


def _fixed_parts(messages: Sequence[ModelMessage]) -> list[ModelRequestPart]:
    requests = (message for message in messages if isinstance(message, ModelRequest))
    parts = (part for request in requests for part in request.parts)
    return [part for part in parts if not isinstance(part, ConversationPart | CompactionPart)]
