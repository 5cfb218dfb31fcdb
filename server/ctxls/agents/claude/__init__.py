"""Claude Code."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ctxls.agents.agent import Agent
from ctxls.agents.claude.launch import prepare
from ctxls.agents.claude.limit import limit
from ctxls.agents.claude.requests import evident_purpose, read_headers

if TYPE_CHECKING:
    from ctxls.agents.saved import Store


def _store(environment: Mapping[str, str]) -> "Store":
    from ctxls.agents.claude.store import ClaudeStore

    return ClaudeStore(environment)


CLAUDE_CODE = Agent(
    "claude",
    "Claude Code",
    prepare,
    resume_options=["--resume"],
    limit=limit,
    read_headers=read_headers,
    evident_purpose=evident_purpose,
    store=_store,
)
