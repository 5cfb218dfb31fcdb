"""What OpenCode's requests say of themselves, and how edits reach its request for a summary."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ctxls.agents.limits import count_of
from ctxls.agents.sender import Purpose, Sender
from ctxls.core.errors import CtxlsError

if TYPE_CHECKING:
    from ctxls.conversation.state import Conversation
    from ctxls.dialects.endpoints.body import RawMessage
    from ctxls.dialects.endpoints.endpoint import Prompt

_IS_SUMMARISER = b"You are a context summarization"
# A system message, and the one that quotes the conversation.
_LONGEST_QUOTING_HISTORY = 2


def read_headers(headers: Mapping[str, str]) -> Sender | None:
    session = headers.get("x-opencode-session-id")
    parent = headers.get("x-opencode-parent-session-id")
    window = count_of(headers.get("x-ctxls-limit"))
    return Sender("opencode", session, parent, window=window) if session else None


def evident_purpose(prompt: "Prompt") -> Purpose | None:
    return Purpose.COMPACTION if not prompt.tools and _IS_SUMMARISER in prompt.opening else None


def edit_quotation(
    history: "Sequence[RawMessage]", state: "Conversation"
) -> "Sequence[RawMessage]":
    from ctxls.agents.opencode.quotation import requote
    from ctxls.dialects.endpoints.body import decoded

    original = [message.wire for message in state.history.messages]
    edited = [original[each] if isinstance(each, int) else each.wire for each in state.messages]
    quoted = requote(list(map(decoded, history)), state.dialect, original, edited)
    if quoted is None and len(history) <= _LONGEST_QUOTING_HISTORY:
        raise CtxlsError(
            "This request for a summary quotes the conversation in a form that ctxls does not "
            "know, so deleted text would come back. It was not sent."
        )
    return history if quoted is None else quoted


def quoted_start(history: "Sequence[RawMessage]", state: "Conversation") -> int:
    from ctxls.agents.opencode.quotation import quoted_length
    from ctxls.dialects.endpoints.body import decoded

    original = [message.wire for message in state.history.messages]
    return quoted_length(decoded(history[-1]), state.dialect, original)
