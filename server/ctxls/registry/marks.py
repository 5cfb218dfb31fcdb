"""A history as one short digest, its *mark*, for each thing that was said.

A mark leaves out what agents change when they send a message again: thinking, items' IDs and the
white space around a text. System messages have none, since agents put the date in them.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ctxls.conversation.measures import segment_digest
from ctxls.core.alignment import common_prefix
from ctxls.core.parts import Call, Part, Result, Segment, Text, Thinking
from ctxls.dialects.dialect import Dialect
from ctxls.dialects.endpoints.body import RawMessage, decoded

_SHORTEST_DISTINCTIVE_TEXT = 32
_LONG_WORD = re.compile(r"[A-Za-z0-9]{16,}")
_RUN_OF_ONE_CLASS = re.compile(r"[a-z]+|[A-Z]+|[0-9]+")
_FEWEST_RANDOM_RUNS = 5
_CLOCK = re.compile(
    r"\d+|\b(?:[AP]M|(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov"
    r"|Dec)[a-z]*)\b"
)


class Mark(NamedTuple):
    digest: bytes
    is_reply: bool
    is_distinctive: bool
    """It is unlikely to be said twice by chance, as "yes" is."""
    random_ids: tuple[str, ...]
    """The long random IDs and signatures that it holds."""
    chain: bytes
    """Of the whole history up to here."""
    clockless_chain: bytes
    """The same, but blind to the numbers and dates in the first message."""


@dataclass(frozen=True)
class MarkedHistory:
    messages: Sequence[RawMessage] = ()
    marks: Sequence[Mark] = ()
    counts: Sequence[int] = ()
    """How many marks there are up to the end of each message."""

    def shared_with(self, messages: Sequence[RawMessage]) -> "MarkedHistory":
        """The start of this history that `messages` start with too."""
        same = common_prefix(self.messages, messages)
        count = self.counts[same - 1] if same else 0
        return MarkedHistory(self.messages[:same], self.marks[:count], self.counts[:same])

    def continued(self, messages: Iterable[RawMessage], dialect: Dialect) -> "MarkedHistory":
        kept, marks, counts = [*self.messages], [*self.marks], [*self.counts]
        for message in messages:
            for segment in dialect.decode(decoded(message)):
                if mark := _mark_of(segment, marks[-1] if marks else None):
                    marks.append(mark)
            kept.append(message)
            counts.append(len(marks))
        return MarkedHistory(kept, marks, counts)


def _mark_of(segment: Segment, previous: Mark | None) -> Mark | None:
    parts = tuple(_as_resent(segment.parts))
    if segment.role == "system" or not parts:
        return None
    digest = segment_digest(Segment(segment.role, parts), b"")
    ids = tuple(filter(_is_random, _names_in(segment)))
    size = sum(len(_words_of(part)) for part in parts)
    is_distinctive = bool(ids) or size >= _SHORTEST_DISTINCTIVE_TEXT
    if previous:
        chains = _joined(previous.chain, digest), _joined(previous.clockless_chain, digest)
    else:
        clockless = (Text(_CLOCK.sub("", p.text)) if isinstance(p, Text) else p for p in parts)
        chains = digest, segment_digest(Segment(segment.role, tuple(clockless)), b"")
    return Mark(digest, segment.role == "assistant", is_distinctive, ids, *chains)


def _as_resent(parts: Sequence[Part]) -> Iterator[Part]:
    for part in parts:
        if isinstance(part, Text):
            if text := part.text.strip():
                yield Text(text)
        elif isinstance(part, Call) and _is_random(part.id):
            # Agents fill in default arguments, and the ID says enough.
            yield replace(part, arguments="")
        elif not isinstance(part, Thinking):
            yield part


def _names_in(segment: Segment) -> Iterator[str]:
    yield segment.wire_id
    for part in segment.parts:
        match part:
            case Call():
                yield part.id
            case Result():
                yield part.call_id
            case Thinking():
                yield part.signature


def _words_of(part: Part) -> str:
    return part.text if isinstance(part, Text) else part.arguments if isinstance(part, Call) else ""


def _is_random(name: str) -> bool:
    """Not a counter or a phrase, such as `call_000000000000001` or `call_read_the_readme`."""
    words = _LONG_WORD.findall(name[:200].replace("-", ""))
    return any(len(_RUN_OF_ONE_CLASS.findall(word)) >= _FEWEST_RANDOM_RUNS for word in words)


def _joined(chain: bytes, digest: bytes) -> bytes:
    return hashlib.blake2b(chain + digest, digest_size=len(digest)).digest()
