"""Maps a provider's error back through the edits, to the parts that it could be about."""

from collections.abc import Sequence
from typing import NamedTuple

from ctxls.conversation.items import Item
from ctxls.conversation.remedies import SentItem
from ctxls.conversation.state import Conversation
from ctxls.core.parts import Call, Opaque, Part, Result, Text, Thinking
from ctxls.core.reminders import is_quoted_result
from ctxls.dialects.dialect import Dialect
from ctxls.dialects.endpoints.complaints import Complaint
from ctxls.dialects.extra_fields import extra_fields
from ctxls.dialects.providers import clues
from ctxls.dialects.providers.mends import is_unusual
from ctxls.dialects.providers.part_faults import broken_characters
from ctxls.formats.native.facts import Evidence


class Suspect(NamedTuple):
    item: Item
    part: Part | None = None


def find_suspects(
    complaint: Complaint, conversation: Conversation, *, prefers_new: bool
) -> tuple[Evidence, list[Suspect]]:
    """`conversation` is the state that the request was made from.

    What came before the latest reply was in a request that was answered. If `prefers_new`, that
    clears it while anything later fits the error.
    """
    messages, message = conversation.outbound.sent, complaint.message
    sent = [each for group in messages for each in group if each.segment.is_sent]
    sent = [each for each in sent if each.item.id not in conversation.fixed] or sent
    if complaint.is_overflow:
        largest = max((each.item for each in sent), key=lambda item: item.size, default=None)
        return Evidence.OVERFLOW, [Suspect(largest)] if largest else []
    if clues.asks_for_thinking(message) and (replies := _without_thinking(sent)):
        return Evidence.MISSING_THINKING, replies
    if complaint.position is not None and 0 <= complaint.position < len(messages):
        return Evidence.PLACE, _within(messages[complaint.position], complaint, conversation)
    if named := _by_id(sent, message):
        return Evidence.PLACE, named
    new = _since_latest_reply(sent)
    if found := _by_clue(sent, message) or _by_field(sent, message, conversation.dialect):
        recent = [each for each in found if prefers_new and each.item in new]
        return Evidence.DESCRIPTION, recent or found
    unusual = [
        each for each in _parts(sent) if isinstance(each.part, Call) and is_unusual(each.part)
    ]
    latest = [Suspect(item) for item in new if not _is_prompt(item)]
    others = [Suspect(item) for item, _ in sent if not _is_prompt(item)]
    return Evidence.NONE, [*unusual, *latest] or others


def alike(suspect: Suspect, conversation: Conversation) -> list[Suspect]:
    """The suspect, and all else of its sort."""

    def sort(each: Suspect) -> object:
        return each.item.role, each.part.kind if isinstance(each.part, Opaque) else type(each.part)

    items = (item for item in conversation.view if item.id not in conversation.fixed)
    found = (Suspect(item, part) for item in items for part in (None, *item.segment.parts))
    return [suspect, *(each for each in found if sort(each) == sort(suspect))]


def _parts(sent: Sequence[SentItem]) -> list[Suspect]:
    return [Suspect(item, part) for item, segment in sent for part in segment.parts]


def _within(
    group: Sequence[SentItem], complaint: Complaint, conversation: Conversation
) -> list[Suspect]:
    return (
        _block_of(group, complaint, conversation.dialect)
        or _by_id(group, complaint.message)
        or [each for each in _parts(group) if each.part and broken_characters(each.part)][:1]
        or _by_clue(group, complaint.message)
        or [Suspect(item, _only_part(item)) for item, _ in group]
    )


def _only_part(item: Item) -> Part | None:
    """A message with just a text is blamed as a whole, since its form is the likelier cause."""
    parts = item.segment.parts
    return parts[0] if len(parts) == 1 and not isinstance(parts[0], Text) else None


def _block_of(group: Sequence[SentItem], complaint: Complaint, dialect: Dialect) -> list[Suspect]:
    if complaint.call is not None:
        calls = [each for each in _parts(group) if isinstance(each.part, Call)]
        return calls[complaint.call :][:1]
    if complaint.block is None:
        return []
    if not dialect.has_calls_among_blocks:
        content = [s for s in _parts(group) if not isinstance(s.part, Call | Result | Thinking)]
        return content[complaint.block :][:1]
    blocks: list[Suspect] = []
    for item, segment in group:
        parts = segment.parts
        if segment.role == "tool":
            inner = complaint.inner_block
            is_inner = inner is not None and inner + 1 < len(parts)
            parts = (parts[inner + 1] if inner is not None and is_inner else parts[0],)
        blocks += (Suspect(item, part) for part in parts)
    return blocks[complaint.block :][:1]


def _by_id(sent: Sequence[SentItem], message: str) -> list[Suspect]:
    """What has the first ID that the message mentions."""
    places: dict[str, Suspect] = {}
    for item, segment in sent:
        places.setdefault(segment.wire_id, Suspect(item))
        for part in segment.parts:
            places.setdefault(clues.id_of(part), Suspect(item, part))
    return [places[word] for word in clues.possible_ids(message) if word in places][:1]


def _by_clue(sent: Sequence[SentItem], message: str) -> list[Suspect]:
    parts = _parts(sent)
    found = ([s for s in parts if s.part and clue(s.part)] for clue in clues.clues_in(message))
    return next(filter(None, found), [])


def _by_field(sent: Sequence[SentItem], message: str, dialect: Dialect) -> list[Suspect]:
    names = clues.quoted_names(message)
    return [Suspect(item) for item, each in sent if names and names & extra_fields(each, dialect)]


def _without_thinking(sent: Sequence[SentItem]) -> list[Suspect]:
    return [
        Suspect(item)
        for item, segment in sent
        if {Call, Thinking}.intersection(map(type, segment.parts)) == {Call}
    ]


def _since_latest_reply(sent: Sequence[SentItem]) -> dict[Item, None]:
    """In order, from that reply on."""
    voices = "".join("a" if item.role == "assistant" else "u" for item, _ in sent)
    start = len(voices.rstrip("u").rstrip("a"))
    return dict.fromkeys(item for item, _ in sent[start:])


def _is_prompt(item: Item) -> bool:
    parts = item.segment.parts
    is_own = all(isinstance(part, Text) and not is_quoted_result(part.text) for part in parts)
    return item.role == "user" and is_own
