"""A history as a string with one short digest, its *mark*, for each thing that was said.

System messages are left out, since agents put the date and the like in them.
"""

import hashlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ctxls.conversation.measures import segment_digest
from ctxls.core.alignment import common_prefix
from ctxls.dialects.dialect import Dialect
from ctxls.dialects.endpoints.body import Item, decoded

MARK_LENGTH = 8
_OF_A_REPLY, _OF_ANY_OTHER = "!", "."


class MarkedHistory(NamedTuple):
    messages: Sequence[Item] = ()
    each: Sequence[str] = ()
    """The marks of each message."""

    @property
    def marks(self) -> str:
        return "".join(self.each)


def marked(
    messages: Sequence[Item], dialect: Dialect, known: Iterable[MarkedHistory] = ()
) -> MarkedHistory:
    """Decodes only what follows the longest start that a `known` history has, and shares that."""
    lengths = ((common_prefix(each.messages, messages), each) for each in known)
    same, nearest = max(lengths, key=lambda pair: pair[0], default=(0, MarkedHistory()))
    new = messages[same:]
    return MarkedHistory(
        [*nearest.messages[:same], *new],
        [*nearest.each[:same], *(_marks_of(message, dialect) for message in new)],
    )


def _marks_of(message: Item, dialect: Dialect) -> str:
    return "".join(
        (_OF_A_REPLY if segment.role == "assistant" else _OF_ANY_OTHER)
        + segment_digest(segment, b"").hex()[: MARK_LENGTH - 1]
        for segment in dialect.decode(decoded(message))
        if segment.role != "system"
    )


def shared_start(first: str, second: str) -> str:
    return first[: common_prefix(first, second) // MARK_LENGTH * MARK_LENGTH]


def holds_reply(marks: str) -> bool:
    return _OF_A_REPLY in marks


def branch_of(marks: str) -> tuple[int, str]:
    return len(marks), hashlib.sha256(marks.encode()).hexdigest()[:16]


def goes_on_from(marks: str, branch: Sequence[int | str]) -> bool:
    return branch_of(marks[: int(branch[0])]) == tuple(branch)
