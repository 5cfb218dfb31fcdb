"""Claude Code."""

from ctxls.agents.agent import Agent
from ctxls.agents.claude.launch import prepare
from ctxls.agents.claude.limit import limit
from ctxls.agents.claude.requests import evident_purpose, read_headers

CLAUDE_CODE = Agent(
    "claude",
    "Claude Code",
    prepare,
    resume_options=["--resume"],
    limit=limit,
    read_headers=read_headers,
    evident_purpose=evident_purpose,
)
