"""Maps a provider's refusal back through the edits, to the turn that it is about."""

import re
from collections.abc import Sequence

from ctxls.conversation.items import Item, digest_of_items
from ctxls.conversation.mending import SentItem
from ctxls.conversation.state import Conversation
from ctxls.core.parts import Call, Part, Result
from ctxls.core.secrets import mask_secrets
from ctxls.dialects.endpoints.complaints import Complaint
from ctxls.dialects.providers.part_faults import broken_characters
from ctxls.formats.native.facts import Refusal

_WORD = re.compile(r"[\w-]+")
# An ID such as `1` would be found in any message.
_SHORTEST_TELLING_ID = 4


def locate(complaint: Complaint, conversation: Conversation) -> Refusal:
    """`conversation` is the state that the request was made from."""
    messages = conversation.outbound.sent
    message = mask_secrets(conversation.redactions.text(complaint.message))
    place: tuple[Item, Part | None] | None
    if complaint.position is not None and 0 <= complaint.position < len(messages):
        group = messages[complaint.position]
        place = _block_of(group, complaint) or _named(group, message) or _first_broken(group)
    else:
        place = _named([each for group in messages for each in group], message)
    if place is None:
        digest = digest_of_items(conversation.view)
        return Refusal(message, digest=digest, most_tokens=complaint.most_tokens)
    item, part = place
    return Refusal(message, item.id, item.piece_of(part), digest_of_items([item]))


def _block_of(group: Sequence[SentItem], complaint: Complaint) -> tuple[Item, Part | None] | None:
    """Where a message holds results, each is one block, with its content inside it."""
    if complaint.block is None:
        return None
    blocks: list[tuple[Item, Part]] = []
    for item, segment in group:
        parts = segment.parts
        if segment.role == "tool":
            inner = complaint.inner_block
            is_inner = inner is not None and inner + 1 < len(parts)
            parts = (parts[inner + 1] if inner is not None and is_inner else parts[0],)
        blocks += ((item, part) for part in parts)
    return blocks[complaint.block] if complaint.block < len(blocks) else None


def _named(sent: Sequence[SentItem], message: str) -> tuple[Item, Part | None] | None:
    """What has the first ID that the message mentions."""
    places: dict[str, tuple[Item, Part | None]] = {}
    for item, segment in sent:
        places.setdefault(segment.wire_id, (item, None))
        for part in segment.parts:
            if isinstance(part, Call | Result):
                places.setdefault(part.id if isinstance(part, Call) else part.call_id, (item, part))
    words = (word for word in _WORD.findall(message) if len(word) >= _SHORTEST_TELLING_ID)
    return next((places[word] for word in words if word in places), None)


def _first_broken(group: Sequence[SentItem]) -> tuple[Item, Part | None]:
    parts = ((item, part) for item, segment in group for part in segment.parts)
    return next((each for each in parts if broken_characters(each[1])), (group[0].item, None))
