"""The size at which an agent compacts or stops, which is what ctxls shows as 100%."""

import json
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ctxls.agents.launch import Invocation, UnservableError
from ctxls.agents.model_limits import model_limit
from ctxls.core.tokens import Limit

if TYPE_CHECKING:
    from ctxls.agents.agent import Agent

_SETTINGS_LAST_SECONDS = 5
_MOST_REMEMBERED = 64


class LimitClues(NamedTuple):
    invocation: Invocation
    """Leads to the agent's settings. Its `program` is empty unless ctxls started the agent."""
    model: str | None
    window: int | None = None
    """As the agent reported it, with a request or in its transcript."""


def unlaunched(environment: Mapping[str, str], project: Path) -> Invocation:
    """Stands for an agent that the person starts themselves, with no options."""
    return Invocation("", [], environment, project, project)


def limit_of(agent: "Agent", clues: LimitClues) -> Limit | None:
    """The agent's own limit, or the model's if that comes first or is all that is known."""
    own = None
    # Settings that cannot be read are the agent's to complain about.
    with suppress(UnservableError, OSError, ValueError, TypeError, AttributeError):
        own = agent.limit(clues)
    of_model = model_limit(clues.model)
    if own is None or own.tokens <= 0:
        return of_model
    # An agent that reports its window knows which variant of the model it has.
    if of_model and own.tokens > of_model.window and not clues.window:
        return of_model._replace(window=own.window)
    return own._replace(window=max(own.window, of_model.window if of_model else 0))


class LimitCache:
    """Spares each request the reading of settings, which may yet change while the agent runs."""

    def __init__(self) -> None:
        self._known: dict[tuple[str, str | None, int | None], tuple[float, Limit | None]] = {}

    def limit_of(self, agent: "Agent", clues: LimitClues) -> Limit | None:
        key, now = (agent.name, clues.model, clues.window), time.monotonic()
        if key not in self._known or now - self._known[key][0] > _SETTINGS_LAST_SECONDS:
            if len(self._known) >= _MOST_REMEMBERED:
                self._known = {}
            self._known[key] = now, limit_of(agent, clues)
        return self._known[key][1]


def json_settings(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else None


def setting_at(settings: object, *keys: str) -> Any:
    for key in keys:
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings


def count_of(value: object) -> int | None:
    """A setting that should be a number of tokens."""
    return int(str(value)) if str(value).isdecimal() else None
