"""Takes in a history as the agent gives it, decoding only the messages that are new."""

from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

from ctxls.conversation.history import History, ReceivedMessage
from ctxls.conversation.identity import identify
from ctxls.conversation.items import START
from ctxls.conversation.links import Link
from ctxls.conversation.measures import segment_digest
from ctxls.conversation.state import Conversation
from ctxls.core import exact_json
from ctxls.core.alignment import common_prefix
from ctxls.core.errors import MalformedMessageError
from ctxls.core.json_redaction import repeats_a_key
from ctxls.core.limits import MAX_JSON_DEPTH
from ctxls.core.nesting_limit import is_too_deep
from ctxls.core.parts import Segment
from ctxls.core.secrets import REDACTED
from ctxls.dialects.table import likely_dialect
from ctxls.dialects.wire_shape import WIRE_SHAPE

_MOST_MESSAGES_SAMPLED = 20

to_json = exact_json.writer(ensure_ascii=False, allow_nan=False, separators=(",", ":"))


class ReceivedHistory(NamedTuple):
    history: History
    links: list[Link]
    """Those that the conversation does not know yet."""
    next_id: int
    kept: int
    """How many messages of the previous history it starts with."""
    unseen: Sequence[int] = ()
    """The positions of the items that were never seen as they are now."""


def read_messages(conversation: Conversation, given: Sequence[Any]) -> list[ReceivedMessage]:
    """Each message is JSON data, or its text as bytes."""
    known = conversation.history.messages
    same = common_prefix([message.given for message in known], list(given))
    messages = known[:same]
    for index, message in enumerate(given[same:], same):
        is_known = index < len(known) and known[index].given == message
        messages.append(known[index] if is_known else _read(conversation, message, index, given))
    return messages


def _read(
    conversation: Conversation, message: Any, index: int, given: Sequence[Any]
) -> ReceivedMessage:
    dialect, place = conversation.dialect, f"Message {index + 1} of {len(given)}"
    too_deep = MalformedMessageError(f"{place} nests more than {MAX_JSON_DEPTH} deep.")
    try:
        wire = exact_json.loads(message if isinstance(message, bytes) else to_json(message))
    except (TypeError, ValueError) as error:
        raise MalformedMessageError(f"{place} is not plain JSON data: {error}.") from None
    except RecursionError:
        raise too_deep from None
    if is_too_deep(wire):
        raise too_deep
    if conversation.redactions and isinstance(message, bytes) and repeats_a_key(message):
        raise MalformedMessageError(f"{place} has the same key twice, so it cannot be redacted.")
    try:
        segments = tuple(dialect.decode(wire))
    except MalformedMessageError as error:
        others = given[index + 1 : index + _MOST_MESSAGES_SAMPLED]
        likely = likely_dialect([wire, *(each for each in others if isinstance(each, dict))])
        hint = f" It looks like `{likely}`." if likely and likely != dialect.name else ""
        raise MalformedMessageError(
            f"{place} is not in the `{dialect.name}` dialect: {error}.{hint}"
        ) from None
    same = message if isinstance(message, bytes) else wire
    return _redacted(
        conversation, ReceivedMessage(same, wire, segments, _digests(conversation, segments))
    )


def from_storage(
    conversation: Conversation, text: str, digests: tuple[bytes, ...]
) -> ReceivedMessage:
    """`digests` are those of the message as it first came, which may have been redacted since."""
    wire = exact_json.loads(text)
    message = ReceivedMessage(wire, wire, tuple(conversation.dialect.decode(wire)), digests)
    if REDACTED in text and (redacted := _digests(conversation, message.segments)) != digests:
        message = message._replace(redacted_digests=redacted)
    return _redacted(conversation, message)


def _redacted(conversation: Conversation, message: ReceivedMessage) -> ReceivedMessage:
    redactions = conversation.redactions
    wire = redactions.value(message.wire, WIRE_SHAPE) if redactions else message.wire
    if wire is message.wire:
        return message
    segments = tuple(conversation.dialect.decode(wire))
    digests = _digests(conversation, segments)
    return message._replace(wire=wire, segments=segments, redacted_digests=digests)


def _digests(conversation: Conversation, segments: Sequence[Segment]) -> tuple[bytes, ...]:
    return tuple(segment_digest(segment, conversation.key) for segment in segments)


def receive(
    conversation: Conversation, messages: list[ReceivedMessage], first_new_id: int
) -> ReceivedHistory:
    previous, known = conversation.history, conversation.links
    kept = common_prefix(list(map(id, previous.messages)), list(map(id, messages)))
    end = previous.offsets[kept]
    segments = previous.segments[:end] + [s for new in messages[kept:] for s in new.segments]
    digests = previous.digests[:end] + [d for new in messages[kept:] for d in new.digests]
    found = identify(previous, known, segments, digests)
    same = min(common_prefix(previous.ids, found), end)
    while previous.offsets[kept] > same:
        kept -= 1
    start, new_ids = previous.offsets[kept], count(first_new_id)
    ids = [next(new_ids) if item is None else item for item in found[start:]]
    parents = [previous.ids[start - 1] if start else START, *ids]
    links = map(Link, parents, ids, digests[start:])
    return ReceivedHistory(
        previous.continued(kept, messages[kept:], ids),
        [link for link in links if link not in known],
        next(new_ids),
        kept,
        [at for at, item in enumerate(ids, start) if not known.has_version(item, digests[at])],
    )
