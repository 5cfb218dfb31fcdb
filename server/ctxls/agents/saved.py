"""What an agent's store of saved conversations offers. Each agent's folder has one.

A store translates between its own rows and the wire messages of a dialect, and knows nothing of
edits. All that it reads is untrusted. Undoing needs no code of its own: the caller reads the
conversation at an earlier `mark`, and writes those messages with the ones that came since.
"""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ctxls.agents.process_search import started_in
from ctxls.core.errors import CtxlsError
from ctxls.core.parts import WireMessage

Progress = Callable[[int, int], None]
"""Takes the bytes read so far, and their total."""

_PLAIN_ID = re.compile(r"[A-Za-z0-9][\w.-]{0,199}", re.ASCII)


class TranscriptError(CtxlsError):
    """A saved conversation cannot be read."""


class WriteBackRefusedError(CtxlsError):
    """Nothing was written. The message names the cause, and says what to do."""


@dataclass(frozen=True)
class SavedConversation:
    """What a listing knows. The caller cleans and shortens the title."""

    agent: str
    agent_id: str
    """As the agent's requests name it, so that the gateway meets the same conversation."""
    transcript: Path
    """The file that holds it, which may be a database."""
    project: str | None
    title: str
    modified: float
    parent: str | None = None
    """The `agent_id` of the conversation that started this sub-agent."""


class StoredMessage(NamedTuple):
    wire: WireMessage
    rows: Any = None
    """All that the store needs to write it again, even into a later state of the conversation."""


class Usage(NamedTuple):
    input_tokens: int
    message_count: int
    """How many of the first messages the counted request held."""


class StoredRefusal(NamedTuple):
    """The provider's answer to the latest request, if no reply has come since."""

    status: int
    body: str
    """The provider's JSON, or else its message."""


@dataclass(frozen=True)
class Transcript:
    """What the agent would send if it resumed now."""

    saved: SavedConversation
    dialect: str
    """The one in which the gateway would meet it. It may differ between conversations."""
    messages: Sequence[StoredMessage]
    mark: Any
    """JSON data, without private text, with which `read` finds this state after a write-back."""
    model: str | None = None
    window: int | None = None
    usage: Usage | None = None
    """None if the latest reply has none, or has the figure that a write-back put there."""
    refusal: StoredRefusal | None = None
    source: Any = None
    """Whatever else the store keeps for `write`."""
    first_usage: Usage | None = None
    """The earliest that still holds. With `usage`, it tells the instructions from the text."""


class NewMessage(NamedTuple):
    """One message of the conversation that is to be written."""

    wire: WireMessage
    origins: Sequence[StoredMessage]
    """The messages that its parts came from. A note has none."""

    @property
    def is_unchanged(self) -> bool:
        return len(self.origins) == 1 and self.origins[0].wire == self.wire


class Presence(NamedTuple):
    """Evidence that a running agent has the conversation."""

    is_busy: bool
    """It is at work or holds a lock, so a write-back is refused."""
    advice: str
    """Whole sentences: what to do before trying again, or else how to load the repair."""
    is_likely: bool = True
    """False if the agent runs in the project, but has not touched this conversation."""


class Store(ABC):
    def __init__(self, environment: Mapping[str, str]) -> None:
        """`environment` has the agent's settings. Nothing is read yet."""
        self.environment = environment
        self.started_in = cache(started_in)
        """The processes are searched once, however many conversations are asked about."""

    def folder(self, variable: str, in_home: str) -> Path:
        """The one that a variable names, or else the default below the home."""
        return self.expanded(self.environment.get(variable) or f"~/{in_home}").absolute()

    def expanded(self, path: str) -> Path:
        if path[:2] not in ("~", "~/", "~\\"):
            return Path(path)
        home = self.environment.get("USERPROFILE" if os.name == "nt" else "HOME")
        return Path(home or Path.home(), path[2:])

    @abstractmethod
    def conversations(self, project: Path | None) -> Iterator[SavedConversation]:
        """Those of a project, or all, with their sub-agents, from heads, tails and indexes.

        It may give too many, since the caller compares `project`. It skips a transcript that it
        cannot read, and raises `TranscriptError` only if it cannot read the store as a whole.
        """

    def find(self, start: str) -> list[SavedConversation]:
        """Those of any project whose ID starts so. A store may know a quicker way."""
        return [each for each in self.conversations(None) if each.agent_id.startswith(start)]

    @abstractmethod
    def recognise(self, path: Path) -> SavedConversation | None:
        """By a regular file's first rows, wherever it lies. None if it is not this agent's."""

    def stamp(self, saved: SavedConversation) -> str:
        """Changes whenever the conversation does. It is asked every second, so it is cheap."""
        return stamp_of(saved.transcript.stat())

    @abstractmethod
    def read(
        self, saved: SavedConversation, mark: Any = None, progress: Progress | None = None
    ) -> Transcript:
        """Writes nothing to the store. With a `mark`, the conversation as it was then.

        `saved` may be from before the agent went on, and `mark` from before it got a new ID.
        """

    def presence(self, saved: SavedConversation) -> Presence | None:
        return None

    @abstractmethod
    def write(
        self,
        transcript: Transcript,
        messages: Sequence[NewMessage],
        tokens: int,
        verify: Callable[[Transcript], None],
    ) -> SavedConversation:
        """Makes `messages` the conversation, by adding only, and all at once or not at all.

        `tokens` estimates the next request, for curing the stale usage. `verify` raises if a
        result is not what was meant: where it can, a store calls it before the agent can see that
        result. The result may have a new ID. A transcript that lies outside the store is never
        changed: its result goes into the store. Raises `WriteBackRefusedError` or `OSError`.
        """

    @abstractmethod
    def resume_command(self, saved: SavedConversation) -> list[str]:
        """To be run in the conversation's project."""

    def files(self, saved: SavedConversation) -> Iterator[Path]:
        """Where the conversation's text may remain. The caller searches those that exist."""
        yield saved.transcript


def is_plain_id(text: object) -> bool:
    """Whether it is safe as a file's name, and as a word of a command."""
    return isinstance(text, str) and bool(_PLAIN_ID.fullmatch(text))


def stamp_of(status: os.stat_result) -> str:
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}"
