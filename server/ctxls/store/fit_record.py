"""What a conversation remembers of its fittings and reminders."""

from collections.abc import Sequence
from typing import NamedTuple

OFF = "off"
"""In place of a size to fit to."""


class FitRecord(NamedTuple):
    size: int | None = None
    """What the latest request was to stay under."""
    outcome: str = ""
    """Of the latest fitting."""
    problem: str = ""
    """Why the latest request could not be fitted."""
    has_warned: bool = False
    put_back: Sequence[int] = ()
    """The items that the person gave their own text again. No fitting takes them."""
    reminded_at: int = 0
    """The tokens at the last reminder, while the context stays nearly full."""

    @property
    def remark(self) -> str:
        fitting = f"Requests are fitted to {self.size:,} tokens." if self.size else ""
        return self.problem or " ".join(filter(None, [fitting, self.outcome]))
