"""Codex."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ctxls.agents.agent import Agent
from ctxls.agents.codex.launch import prepare
from ctxls.agents.codex.limit import limit
from ctxls.agents.codex.requests import read_headers

if TYPE_CHECKING:
    from ctxls.agents.saved import Store


def _store(environment: Mapping[str, str]) -> "Store":
    from ctxls.agents.codex.store import CodexStore

    return CodexStore(environment)


CODEX = Agent(
    "codex",
    "Codex",
    prepare,
    resume_options=["resume"],
    limit=limit,
    read_headers=read_headers,
    store=_store,
)
