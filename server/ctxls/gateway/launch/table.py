"""The agents that `ctxls run` knows, by the name of their program."""

from pathlib import Path

from ctxls.gateway.launch.agent import Agent
from ctxls.gateway.launch.claude import CLAUDE_CODE
from ctxls.gateway.launch.codex import CODEX
from ctxls.gateway.launch.generic import GENERIC
from ctxls.gateway.launch.opencode import OPENCODE
from ctxls.gateway.launch.pi import PI

AGENTS = {
    "claude": CLAUDE_CODE,
    "codex": CODEX,
    "opencode": OPENCODE,
    "pi": PI,
}


def name_of(program: str) -> str:
    return Path(program).stem.lower()


def agent_for(program: str) -> Agent:
    return AGENTS.get(name_of(program), GENERIC)
