"""One gateway's lifetime, and what it was started with."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ctxls.store import presence


@dataclass(frozen=True, kw_only=True)
class Run:
    on_warning: Callable[[str], None]
    agent: str | None = None
    """The name of the program that it was started for."""
    project: str | None = None
    window: int | None = None
    self_edit: bool = False
    starts_paused: bool = False
    name: str = ""
    """Given by whoever started it, such as an editor, to know its conversations by."""
    folder: Path = field(default_factory=presence.new_folder)

    def warn(self, message: str) -> None:
        """A warning that nobody can be given must not fail a request."""
        with suppress(OSError, ValueError):
            self.on_warning(message)
