"""Claude Code."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ctxls.agents.agent import Agent
from ctxls.agents.claude.launch import prepare
from ctxls.agents.claude.limit import limit
from ctxls.agents.claude.requests import evident_purpose, read_headers

if TYPE_CHECKING:
    from ctxls.agents.jsonl import Row
    from ctxls.agents.saved import Store
    from ctxls.core.parts import WireMessage


def _store(environment: Mapping[str, str]) -> "Store":
    from ctxls.agents.claude.store import ClaudeStore

    return ClaudeStore(environment)


def _sample(messages: "Sequence[WireMessage]", project: str, refusal: str) -> "list[Row]":
    from ctxls.agents.claude.sample import sample_rows

    return sample_rows(messages, project, refusal)


CLAUDE_CODE = Agent(
    "claude",
    "Claude Code",
    prepare,
    resume_options=["--resume"],
    limit=limit,
    read_headers=read_headers,
    evident_purpose=evident_purpose,
    store=_store,
    sample=_sample,
)
