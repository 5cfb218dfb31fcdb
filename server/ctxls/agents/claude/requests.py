"""What Claude Code's requests say of themselves."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from ctxls.agents.claude.limit import LARGE_WINDOW
from ctxls.agents.sender import Purpose, Sender

if TYPE_CHECKING:
    from ctxls.dialects.endpoints.endpoint import Prompt

_PURPOSES = {"main": Purpose.TURN, "subagent": Purpose.TURN, "compaction": Purpose.COMPACTION}
_ASKS_FOR_SUMMARY = re.compile(
    rb'"(?:text|content)": ?"(?:CRITICAL: Respond with TEXT ONLY'
    rb"|Your task is to create a detailed summary of the conversation)"
)


def read_headers(headers: Mapping[str, str]) -> Sender | None:
    if not (session := headers.get("x-claude-code-session-id")):
        return None
    kind = headers.get("x-claude-code-request-class")
    purpose = _PURPOSES.get(kind, Purpose.SIDE) if kind else None
    window = LARGE_WINDOW if "context-1m" in headers.get("anthropic-beta", "") else None
    if not (subagent := headers.get("x-claude-code-agent-id")):
        return Sender("claude", session, None, purpose, window=window)
    parent = headers.get("x-claude-code-parent-agent-id")
    # Its other kinds of agent, such as a workflow's, have classes of their own.
    purpose = None if purpose is Purpose.SIDE and kind != "auxiliary" else purpose
    parent = f"{session}/{parent}" if parent else session
    return Sender("claude", f"{session}/{subagent}", parent, purpose, window=window)


def evident_purpose(prompt: "Prompt") -> Purpose | None:
    asks = any(_ASKS_FOR_SUMMARY.search(message) for message in prompt.latest(2))
    return Purpose.COMPACTION if asks else None
