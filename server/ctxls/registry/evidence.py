"""The keys under which the index remembers what a conversation had, and looks a request up.

Of a conversation's first request only the random IDs are remembered, since the rest may be a
template or examples that other conversations start with too.
"""

import hashlib
from collections.abc import Iterator, Sequence
from enum import Enum
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from ctxls.registry.marks import Mark

# What shows that a request continues a conversation lies at its end.
_MOST_MARKS_LOOKED_UP = 64


class Kind(Enum):
    NAME = "an ID by which the agent calls the conversation"
    RESPONSE = "the provider's ID of a reply"
    RANDOM_ID = "a long random ID or a signature"
    RELAYED = "a reply, after the whole history that it answered"
    REPLY = "a distinctive reply"
    PAIR = "a reply with the message before it"
    MESSAGE = "any other distinctive message"
    # Only the latest request has these.
    UNANSWERED = "the whole request, with no reply yet"
    ANSWERED = "the whole request, which was answered"
    CLOCKLESS = "the whole request and its reply, but for a clock in the first message"
    LAST_MESSAGE = "its last message, if that is distinctive"
    LAST_PAIR = "the end of its reply, with the message before that"


OF_REPLIES = {Kind.RELAYED, Kind.REPLY, Kind.PAIR}
OF_THE_PAST = {*OF_REPLIES, Kind.MESSAGE}
OF_THE_END = {Kind.UNANSWERED, Kind.ANSWERED, Kind.CLOCKLESS, Kind.LAST_PAIR}


class Clue(NamedTuple):
    kind: Kind
    position: int
    strength: int = 2
    """A request needs two points to continue a conversation."""


class End(NamedTuple):
    """A conversation's latest request."""

    length: int
    chain: int | None
    """None once the request has been repeated: only its reply then tells this end from the next."""
    keys: tuple[int, ...]
    step: int
    """How many requests came before it."""
    is_answered: bool = False
    reply: int | None = None
    """The one of its keys that stands for the whole request with its reply."""


def key_of(kind: Kind, *fields: bytes | str) -> int:
    data = (f.encode(errors="surrogatepass") if isinstance(f, str) else f for f in fields)
    digest = hashlib.blake2b(b"\0".join([kind.name.encode(), *data]), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def random_id_keys(marks: Sequence["Mark"]) -> list[int]:
    return [key_of(Kind.RANDOM_ID, name) for mark in marks for name in mark.random_ids]


def relayed_keys(marks: Sequence["Mark"]) -> list[int]:
    return [key_of(Kind.RELAYED, mark.chain) for mark in marks if mark.is_reply]


def content_keys(marks: Sequence["Mark"], start: int) -> list[int]:
    """What outlasts a compaction or a slide of the window, for a conversation without an ID."""
    return [key for at in range(start, len(marks)) for key, _ in _content_clues(marks, at)]


def end_of(request: Sequence["Mark"], step: int, answered: Sequence["Mark"] | None = None) -> End:
    """`answered` is the request with its reply, as far as that could be read."""
    last = request[-1]
    whole = Kind.UNANSWERED if answered is None else Kind.ANSWERED
    keys = [key_of(whole, last.chain)]
    if last.is_distinctive:
        keys.append(key_of(Kind.LAST_MESSAGE, last.digest))
    reply = None
    if answered and len(answered) > len(request):
        reply = key_of(Kind.CLOCKLESS, answered[-1].clockless_chain)
        keys += [reply, key_of(Kind.LAST_PAIR, answered[-2].digest, answered[-1].digest)]
    return End(len(request), _chain_key(last), tuple(keys), step, answered is not None, reply)


def extends(marks: Sequence["Mark"], end: End) -> bool:
    return len(marks) >= end.length and _chain_key(marks[end.length - 1]) == end.chain


def fork_clues(marks: Sequence["Mark"]) -> dict[int, Clue]:
    """Each of these proves by itself that two conversations have a common past."""
    clues: dict[int, Clue] = {}
    for position, mark in enumerate(marks):
        clues |= dict.fromkeys(random_id_keys([mark]), Clue(Kind.RANDOM_ID, position))
        clues |= dict.fromkeys(relayed_keys([mark]), Clue(Kind.RELAYED, position))
    return clues


def continuation_clues(marks: Sequence["Mark"]) -> dict[int, Clue]:
    last_reply = next((at for at in reversed(range(len(marks))) if marks[at].is_reply), None)
    clues = {}
    for at in range(max(len(marks) - _MOST_MARKS_LOOKED_UP, 0), len(marks)):
        mark = marks[at]
        clues[key_of(Kind.UNANSWERED, mark.chain)] = Clue(Kind.UNANSWERED, at)
        # A lone first prompt that was answered before starts another run.
        if last_reply is not None:
            clues[key_of(Kind.ANSWERED, mark.chain)] = Clue(Kind.ANSWERED, at)
        if at == last_reply:
            clues[key_of(Kind.CLOCKLESS, mark.clockless_chain)] = Clue(Kind.CLOCKLESS, at)
        clues |= dict.fromkeys(relayed_keys([mark]), Clue(Kind.RELAYED, at))
        if len(marks) > 1:
            clues |= dict(_content_clues(marks, at))
        if mark.is_distinctive and at and at > (last_reply or 0):
            clues[key_of(Kind.LAST_MESSAGE, mark.digest)] = Clue(Kind.LAST_MESSAGE, at, 1)
    if last_reply:
        pair = marks[last_reply - 1].digest, marks[last_reply].digest
        clues[key_of(Kind.LAST_PAIR, *pair)] = Clue(Kind.LAST_PAIR, last_reply, 1)
    return clues


def _content_clues(marks: Sequence["Mark"], at: int) -> Iterator[tuple[int, Clue]]:
    mark = marks[at]
    if mark.is_distinctive:
        clue = Clue(Kind.REPLY, at) if mark.is_reply else Clue(Kind.MESSAGE, at, 1)
        yield key_of(clue.kind, mark.digest), clue
    if mark.is_reply and at:
        yield key_of(Kind.PAIR, marks[at - 1].digest, mark.digest), Clue(Kind.PAIR, at, 1)


def _chain_key(mark: "Mark") -> int:
    return int.from_bytes(mark.chain[:8], signed=True)
