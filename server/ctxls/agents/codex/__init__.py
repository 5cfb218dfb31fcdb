"""Codex."""

from ctxls.agents.agent import Agent
from ctxls.agents.codex.launch import prepare
from ctxls.agents.codex.limit import limit
from ctxls.agents.codex.requests import read_headers

CODEX = Agent(
    "codex", "Codex", prepare, resume_options=["resume"], limit=limit, read_headers=read_headers
)
