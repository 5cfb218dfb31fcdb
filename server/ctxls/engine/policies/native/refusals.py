"""Records a provider's refusal, and how far the repair of it has come."""

import re

from ctxls.conversation.state import Conversation
from ctxls.core.secrets import mask_secrets
from ctxls.dialects.endpoints.complaints import Complaint
from ctxls.engine.policies.native.suspects import Suspect, alike, find_suspects
from ctxls.formats.native.facts import Evidence, Place, Refusal, repair_digest

_NUMBER_OR_ID = re.compile(r"\b[^\W\d]*+\d[\w-]*")


def refusal_of(
    complaint: Complaint, conversation: Conversation, last: Refusal | None, last_edit: int
) -> Refusal:
    """`last` is the refusal before this one, if no request was answered in between."""
    message = mask_secrets(conversation.redactions.text(complaint.message))
    digest = repair_digest(conversation.view, conversation.history)
    if last and _NUMBER_OR_ID.sub("", last.message) != _NUMBER_OR_ID.sub("", message):
        last = None
    # Only an edit makes a round: Claude Code by itself retries with the history in other forms.
    rounds = last.rounds + (last.last_edit != last_edit) if last else 0
    last = last if rounds else None
    if last and (last.digest, last.rounds) == (digest, rounds):
        return last._replace(message=message, most_tokens=complaint.most_tokens)
    evidence, suspects = find_suspects(complaint, conversation, prefers_new=last is None)
    places, settled = list(map(_place_of, suspects)), list(conversation.edits)
    if last and last.places and evidence is not Evidence.OVERFLOW:
        if _has_moved_on(last, evidence, suspects, conversation):
            # The fix worked, and the next part of that sort is refused. The rest will be too.
            places = list(map(_place_of, alike(suspects[0], conversation)))
        elif all(place.item in conversation.history.positions for place in last.places):
            is_widened = last.evidence == evidence == Evidence.DESCRIPTION
            places = [*last.places, *(places if is_widened else ())]
            evidence, settled = Evidence(last.evidence), list(last.settled)
    first, *others = dict.fromkeys(places) or [None]
    item, piece = first or (None, None)
    return Refusal(
        message,
        item,
        piece,
        digest,
        complaint.most_tokens,
        evidence,
        others,
        rounds,
        settled,
        last_edit,
    )


def _place_of(suspect: Suspect) -> Place:
    return Place(suspect.item.id, suspect.item.piece_of(suspect.part))


def _has_moved_on(
    last: Refusal, evidence: Evidence, suspects: list[Suspect], conversation: Conversation
) -> bool:
    history = conversation.history
    if evidence is not Evidence.PLACE or not suspects or last.item not in history.positions:
        return False
    positions = (history.positions.get(place.item) for place in last.places)
    exchanges = {history.exchange_at(at) for at in positions if at is not None}
    position = history.positions.get(suspects[0].item.id)
    return not any(position in exchange for exchange in exchanges)
