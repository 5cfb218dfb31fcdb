"""What an agent says of a request: whose conversation it belongs to, and what it is for."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto

from ctxls.dialects.endpoints.body import Item, to_json
from ctxls.dialects.endpoints.endpoint import Operation, Prompt

CONVERSATION_HEADER = "x-ctxls-conversation"
"""With it, any other agent can name its conversations."""

# From the agents' own prompts, for requests whose headers do not say what they are for.
_ASKS_FOR_SUMMARY = re.compile(
    rb'"(?:text|content)": ?"(?:CRITICAL: Respond with TEXT ONLY'
    rb"|Your task is to create a detailed summary of the conversation)"
)
_IS_SUMMARISER = b"You are a context summarization"
_IS_TITLER = re.compile(rb"You are a title generator|(?i:generate|write) a[\w ,-]{0,40} title")


class Purpose(Enum):
    TURN = auto()
    COMPACTION = auto()
    SIDE = auto()
    """A title, a count of tokens, or anything else that does not go on with the conversation."""


@dataclass(frozen=True)
class Identity:
    agent: str | None = None
    conversation: str | None = None
    """The agent's own ID, if it sends one."""
    parent: str | None = None
    purpose: Purpose | None = None
    """None where only the history can tell."""


def identify(headers: Mapping[str, str]) -> Identity:
    """`headers` ignores letter case."""
    if session := headers.get("x-claude-code-session-id"):
        return _of_claude_code(session, headers)
    if thread := headers.get("thread-id"):
        return _of_codex(thread, headers)
    if session := headers.get("x-opencode-session-id"):
        return Identity("opencode", session, headers.get("x-opencode-parent-session-id"))
    if name := headers.get(CONVERSATION_HEADER):
        return Identity(None, name)
    return Identity()


def _of_claude_code(session: str, headers: Mapping[str, str]) -> Identity:
    kind = headers.get("x-claude-code-request-class")
    purposes = {"main": Purpose.TURN, "subagent": Purpose.TURN, "compaction": Purpose.COMPACTION}
    purpose = purposes.get(kind, Purpose.SIDE) if kind else None
    if not (agent := headers.get("x-claude-code-agent-id")):
        return Identity("claude", session, None, purpose)
    parent = headers.get("x-claude-code-parent-agent-id")
    # Its other kinds of agent, such as a workflow's, have classes of their own.
    purpose = None if purpose is Purpose.SIDE and kind != "auxiliary" else purpose
    return Identity(
        "claude", f"{session}/{agent}", f"{session}/{parent}" if parent else session, purpose
    )


def _of_codex(thread: str, headers: Mapping[str, str]) -> Identity:
    try:
        kind = json.loads(headers.get("x-codex-turn-metadata", "{}")).get("request_kind")
    except (ValueError, AttributeError):
        kind = None
    purposes = {"turn": Purpose.TURN, "compaction": Purpose.COMPACTION}
    purpose = purposes.get(str(kind), Purpose.SIDE) if kind else None
    return Identity("codex", thread, headers.get("x-codex-parent-thread-id"), purpose)


def with_evident_purpose(identity: Identity, operation: Operation, prompt: Prompt) -> Identity:
    if operation != "generate":
        purpose = Purpose.COMPACTION if operation == "compact" else Purpose.SIDE
        return replace(identity, purpose=purpose)
    if identity.purpose or not identity.conversation or not prompt.history:
        return identity
    opening = (prompt.instructions or "").encode(errors="replace") + _source(prompt.history[0])
    if not prompt.tools and _IS_SUMMARISER in opening:
        return replace(identity, purpose=Purpose.COMPACTION)
    if not prompt.tools and len(prompt.history) <= 3 and _IS_TITLER.search(opening):
        return replace(identity, purpose=Purpose.SIDE)
    asks = any(_ASKS_FOR_SUMMARY.search(_source(each)) for each in prompt.history[-2:])
    return replace(identity, purpose=Purpose.COMPACTION) if asks else identity


def _source(message: Item) -> bytes:
    return message if isinstance(message, bytes) else to_json(message)
