"""One gateway's lifetime, and what it was started with."""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ctxls.agents.agent import Agent, Namer
from ctxls.agents.launch import Invocation
from ctxls.agents.limits import LimitCache, LimitClues, unlaunched
from ctxls.agents.sender import Sender
from ctxls.agents.table import agent_for
from ctxls.core.tokens import Limit
from ctxls.dialects.endpoints.endpoint import Prompt
from ctxls.store import presence


@dataclass(frozen=True, kw_only=True)
class Run:
    on_warning: Callable[[str], None]
    agent: str | None = None
    """The name of the program that it was started for."""
    project: str | None = None
    window: int | None = None
    fit: str | None = None
    """The size to keep requests under, as the person wrote it."""
    self_edit: bool = False
    invocation: Invocation = field(default_factory=lambda: unlaunched(os.environ, Path.cwd()))
    """Leads to the agent's settings."""
    starts_paused: bool = False
    name: str = ""
    """Given by whoever started it, such as an editor, to know its conversations by."""
    folder: Path = field(default_factory=presence.new_folder)
    _limits: LimitCache = field(default_factory=LimitCache)
    _namers: dict[str, Namer] = field(default_factory=dict)

    async def named(self, sender: Sender, prompt: Prompt) -> Sender:
        """With its conversation's ID, where the agent sends none but its folder can find it."""
        agent = agent_for(sender.agent)
        if sender.conversation or agent.namer is None:
            return sender
        if agent.name not in self._namers:
            self._namers[agent.name] = agent.namer(self.invocation)
        return await asyncio.to_thread(self._namers[agent.name], sender, prompt)

    def limit_for(self, agent: Agent, model: str | None, window: int | None) -> Limit | None:
        """It may read files or ask the agent, so it belongs on a worker."""
        own = self._limits.limit_of(agent, LimitClues(self.invocation, model, window))
        return own if self.window is None else Limit.within(self.window, "--window").or_sooner(own)

    def warn(self, message: str) -> None:
        """A warning that nobody can be given must not fail a request."""
        with suppress(OSError, ValueError):
            self.on_warning(message)
