"""Says what else an edit changes in the request, so that the provider still takes it."""

from collections.abc import Iterator
from difflib import get_close_matches

from ctxls.conversation.pieces import Piece, PieceKind, spell_name
from ctxls.conversation.remedies import Consequence, Remedy
from ctxls.core.facts import Facts
from ctxls.core.findings import Finding, Fix, Rule, Severity
from ctxls.core.inert import excerpt
from ctxls.core.parts import Call, Result
from ctxls.core.spans import Edit, Span
from ctxls.formats.native import piece_edits, syntax
from ctxls.formats.native.document import NativeDocument
from ctxls.formats.native.review import Review
from ctxls.formats.text.rules.conversation import ORPHAN_TOOL_RESULT

STAND_IN_RESULT = Rule(
    "stand-in-result",
    Severity.INFORMATION,
    "A call's result is gone, so the call is sent with a short result that says so.",
    remedy="Delete the call too, if the model need not know of it.",
)
DEFERRED_TURN = Rule(
    "deferred-turn",
    Severity.INFORMATION,
    "A turn stands between a call and its result, so it is sent after the result.",
)
MOVED_SYSTEM_MESSAGE = Rule(
    "moved-system-message",
    Severity.INFORMATION,
    "Anthropic takes a system message only between a user's message and a reply. So one that an "
    "edit leaves elsewhere is sent just before the next reply, after a short user message if it "
    "has none.",
    remedy="Delete it too, if the model need not read it.",
)
DROPPED_PART = Rule(
    "dropped-part",
    Severity.INFORMATION,
    "A part is valid only with what the edit took away, as reasoning is with the item after it, "
    "so it is not sent.",
)
DROPPED_THINKING = Rule(
    "dropped-thinking",
    Severity.INFORMATION,
    "Anthropic's signed thinking is valid only after the messages that it first followed. So an "
    "edit drops all the thinking after it. Thinking that is produced later is kept.",
)
STAND_IN_THINKING = Rule(
    "stand-in-thinking",
    Severity.INFORMATION,
    "DeepSeek and Kimi want thinking with each reply that has calls. So one whose thinking is gone "
    "is sent with a blank in its place.",
)
BEFORE_COMPACTION = Rule(
    "before-compaction",
    Severity.INFORMATION,
    "Anthropic ignores all that comes before a `compaction` block, so an edit there changes "
    "nothing that the model reads.",
    remedy="Add a note after the compaction, or delete its line to bring the older turns back.",
)
UNKNOWN_CALL = Rule(
    "unknown-call",
    Severity.ERROR,
    "A `CTX_RESULT` line names an ID that no call of this session has.",
    example="[[CTX_RESULT toolu_0l]]",
    remedy="Use the ID of the nearest unanswered call, or remove the line.",
)
RENAMED_CALL = Rule(
    "renamed-call",
    Severity.WARNING,
    "A call has another ID than the agent gave it, so its result will not find it. The result "
    "may be one that has yet to come.",
    remedy="Restore the ID (safe).",
)
RULES = (
    RENAMED_CALL,
    STAND_IN_RESULT,
    DEFERRED_TURN,
    MOVED_SYSTEM_MESSAGE,
    DROPPED_PART,
    DROPPED_THINKING,
    STAND_IN_THINKING,
    BEFORE_COMPACTION,
    UNKNOWN_CALL,
)

_FINDINGS = {
    Remedy.STAND_IN: (
        STAND_IN_RESULT,
        "This call's result is gone, so it will be sent with a short one that says so.",
    ),
    Remedy.OBSERVATION: (
        ORPHAN_TOOL_RESULT,
        "This result's call is gone, so the model will read it as a plain observation.",
    ),
    Remedy.DEFERRED: (
        DEFERRED_TURN,
        "This turn stands between a call and its result, so it will be sent after the result.",
    ),
    Remedy.DEFERRED_SYSTEM_MESSAGE: (
        MOVED_SYSTEM_MESSAGE,
        "A system message must precede a reply, so this one will be sent just before the next.",
    ),
    Remedy.STAND_IN_PROMPT: (
        MOVED_SYSTEM_MESSAGE,
        "A system message must follow the user's, so a short one will be sent before this.",
    ),
    Remedy.STAND_IN_THINKING: (
        STAND_IN_THINKING,
        "The provider requires thinking with these calls, so a blank one will be sent.",
    ),
    Remedy.DROPPED: (
        DROPPED_PART,
        "This part is valid only with what the edit took away, so it will not be sent.",
    ),
}


def consequence_findings(
    document: NativeDocument, review: Review, facts: Facts
) -> Iterator[Finding]:
    for _, mended in review.touched_exchanges:
        for each in mended.consequences:
            if (index := review.index_of(each.item)) is None:
                continue
            turn, piece = document.blocks[index], each.item.piece_of(each.part)
            place = turn.head if piece is None else turn.placed[piece].head
            place = place.shifted(document.starts[index])
            if _names_unknown_call(review, each):
                yield _unknown_call(document, index, place, mended.consequences)
            elif renamed := _renamed_call(review, each, place):
                yield renamed
            elif not _is_answered_unseen(review, each):
                rule, message = _FINDINGS[each.remedy]
                yield rule.at(place, message)
    if review.next_compaction is not None and review.first_change is not None:
        index = min(review.first_change, len(document.blocks) - 1)
        yield BEFORE_COMPACTION.at(
            document.blocks[index].head.shifted(document.starts[index]),
            "The provider has compacted this part of the conversation, so the model reads its "
            "summary, and will not see this edit.",
        )
    if review.dropped_thinking and review.first_change is not None:
        index = min(review.first_change, len(document.blocks) - 1)
        tokens = facts.budget.tokens_of(review.dropped_thinking)
        yield DROPPED_THINKING.at(
            document.blocks[index].head.shifted(document.starts[index]),
            f"This edit drops about {tokens:,} tokens of later thinking, which is valid only after "
            "the messages that it first followed.",
        )


def _is_answered_unseen(review: Review, consequence: Consequence) -> bool:
    """The result came after the text was opened, and a save will put it at its call."""
    unseen = (part for item in review.unseen for part in item.segment.parts[:1])
    answered = {part.call_id for part in unseen if isinstance(part, Result)}
    return isinstance(consequence.part, Call) and consequence.part.id in answered


def _renamed_call(review: Review, consequence: Consequence, line: Span) -> Finding | None:
    item, call = consequence.item, consequence.part
    original = review.conversation.history.original(item.id)
    if not isinstance(call, Call) or original is None or call.id in original.call_ids:
        return None
    if len(original.call_ids) != len(item.call_ids):
        return None
    own = original.call_ids[item.call_ids.index(call.id)]
    if own in item.call_ids:
        return None
    marker = syntax.marker_line(Piece(PieceKind.CALL, spell_name(own), spell_name(call.name)))
    return RENAMED_CALL.at(
        line,
        f"The agent knows this call as {excerpt(own)}, so its result will not find it under "
        "another ID.",
        lambda: [Fix("Restore the call's ID", (Edit(*line, marker),), safe=True)],
    )


def _names_unknown_call(review: Review, consequence: Consequence) -> bool:
    part, conversation = consequence.part, review.conversation
    if not isinstance(part, Result) or consequence.item not in review.rewritten.values():
        return False
    original = conversation.history.original(consequence.item.id)
    known = (*conversation.history.items, *conversation.view, *review.view)
    is_own = original is not None and part in original.segment.parts
    return not is_own and not any(part.call_id in item.call_ids for item in known)


def _unknown_call(
    document: NativeDocument, index: int, line: Span, nearby: list[Consequence]
) -> Finding:
    written = document.blocks[index].spelling.pieces[0].id

    def fixes() -> Iterator[Fix]:
        calls = (each.part for each in nearby if each.remedy is Remedy.STAND_IN)
        ids = [spell_name(getattr(call, "id", "")) for call in calls]
        for call_id in get_close_matches(written[:200], ids, 1, cutoff=0):
            marker = syntax.marker_line(Piece(PieceKind.RESULT, call_id))
            yield Fix(f"Answer the call {excerpt(call_id)}", (Edit(*line, marker),), len(ids) == 1)
        yield Fix("Make it a plain observation", (piece_edits.remove_piece(document, index, 0),))

    return UNKNOWN_CALL.at(
        line,
        f"No call has the ID {excerpt(written)}. Use that of a call before it, or remove the line.",
        fixes,
    )
