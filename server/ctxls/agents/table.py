"""The agents that ctxls knows, by the name of their program."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ctxls.agents.agent import Agent
from ctxls.agents.claude import CLAUDE_CODE
from ctxls.agents.codex import CODEX
from ctxls.agents.gemini import GEMINI_CLI
from ctxls.agents.generic import GENERIC
from ctxls.agents.opencode import OPENCODE
from ctxls.agents.pi import PI
from ctxls.agents.sender import Purpose, Sender, asks_for_title

if TYPE_CHECKING:
    from ctxls.dialects.endpoints.endpoint import Operation, Prompt

AGENTS = {
    agent.name: agent
    for agent in (
        CLAUDE_CODE,
        CODEX,
        GEMINI_CLI,
        OPENCODE,
        PI,
    )
}


def name_of(program: str) -> str:
    return Path(program).stem.lower()


def agent_for(program: str | None) -> Agent:
    return AGENTS.get(name_of(program or ""), GENERIC)


def sender_of(headers: Mapping[str, str]) -> Sender:
    senders = (agent.read_headers(headers) for agent in (*AGENTS.values(), GENERIC))
    return next(filter(None, senders), Sender())


def with_evident_purpose(
    sender: Sender, launched: str | None, operation: "Operation", prompt: "Prompt"
) -> Sender:
    """`launched` is the program that the gateway was started for, if any."""
    if operation != "generate":
        purpose = Purpose.COMPACTION if operation == "compact" else Purpose.SIDE
        return replace(sender, purpose=purpose)
    if sender.purpose or not prompt.history:
        return sender
    if evident := agent_for(sender.agent or launched).evident_purpose(prompt):
        return replace(sender, purpose=evident)
    is_title = sender.conversation is not None and asks_for_title(prompt)
    return replace(sender, purpose=Purpose.SIDE) if is_title else sender


def as_in_a_turn(sender: Sender, prompt: "Prompt") -> "Prompt":
    respell = agent_for(sender.agent).as_in_a_turn
    if respell is None or sender.purpose is Purpose.TURN:
        return prompt
    return replace(prompt, history=list(map(respell, prompt.history)))
