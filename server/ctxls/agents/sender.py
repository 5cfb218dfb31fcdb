"""What an agent says of a request: whose conversation it belongs to, and what it is for."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ctxls.dialects.endpoints.endpoint import Prompt

_ASKS_FOR_TITLE = re.compile(rb"You are a title generator|(?i:generate|write) a[\w ,-]{0,40} title")
_LONGEST_HISTORY_FOR_TITLE = 3


class Purpose(Enum):
    TURN = auto()
    COMPACTION = auto()
    SIDE = auto()
    """A title, a count of tokens, or anything else that does not go on with the conversation."""


@dataclass(frozen=True)
class Sender:
    agent: str | None = None
    conversation: str | None = None
    """The agent's own ID, if it sends one."""
    parent: str | None = None
    """The ID of the conversation that started this one as a sub-agent."""
    purpose: Purpose | None = None
    """None where only the history can tell."""
    forked_from: str | None = None
    window: int | None = None
    """What it says of its window, which the agent's `limit` interprets."""


def asks_for_title(prompt: "Prompt") -> bool:
    is_short = not prompt.tools and len(prompt.history) <= _LONGEST_HISTORY_FOR_TITLE
    return is_short and _ASKS_FOR_TITLE.search(prompt.opening) is not None
