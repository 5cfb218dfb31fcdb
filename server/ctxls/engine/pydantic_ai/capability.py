"""The capability that users add to an agent."""

from typing import Any

from pydantic_ai.capabilities import CapabilityOrdering, WrapperCapability

from ctxls.engine.errors import UnsupportedOperationError
from ctxls.engine.pydantic_ai.appending_capability import AppendingCapability
from ctxls.engine.pydantic_ai.sync_capability import SyncingCapability
from ctxls.engine.session import Session


class EditableContext(WrapperCapability[Any]):
    """`Agent(model, capabilities=[EditableContext(session)])`.

    With a session of the dialect `pydantic-ai`, the agent keeps its own history as usual, and the
    edits are applied to each request. A text or structured session is itself the conversation.
    """

    def __init__(self, session: Session) -> None:
        if session.dialect not in (None, "pydantic-ai"):
            raise UnsupportedOperationError(
                f"This session holds {session.dialect} messages. "
                'EditableContext needs one that was created with dialect="pydantic-ai".'
            )
        kind = SyncingCapability if session.dialect else AppendingCapability
        super().__init__(wrapped=kind(session))

    def get_ordering(self) -> CapabilityOrdering | None:
        return self.wrapped.get_ordering()
