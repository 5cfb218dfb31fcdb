"""For a session of the dialect `pydantic-ai`: applies the edits to each request."""

from asyncio import to_thread
from typing import Any

from pydantic_ai import RunContext
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering, ModelFallback
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import ModelRequestContext

from ctxls.engine.pydantic_ai.fixed_input import instructions_of, tools_of
from ctxls.engine.session import Session


class SyncingCapability(AbstractCapability[Any]):
    def __init__(self, session: Session) -> None:
        self._session = session

    def get_ordering(self) -> CapabilityOrdering:
        """Last, so that it sees what other capabilities add, and the model that will answer."""
        return CapabilityOrdering(position="innermost", wrapped_by=(ModelFallback,))

    def get_instructions(self) -> str | None:
        return self._session.prompt or None

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        request = await to_thread(
            self._session.sync,
            request_context.messages,
            model=request_context.model.model_name,
            instructions="\n\n".join(instructions_of(request_context)),
            tools=tools_of(request_context),
        )
        request_context.messages = list(request.messages)
        return request_context

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        tokens = response.usage.input_tokens or None
        await to_thread(self._session.add_reply, [response], input_tokens=tokens)
        return response
