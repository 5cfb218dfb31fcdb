"""Reports what the provider has refused, with a way out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ctxls.core.facts import Facts
from ctxls.core.findings import Finding, Fix, Severity
from ctxls.core.inert import counted, excerpt
from ctxls.core.parts import Image, Text
from ctxls.formats.native import piece_edits
from ctxls.formats.native.document import NativeDocument
from ctxls.formats.native.facts import Evidence, Refusal, repair_digest
from ctxls.formats.native.review import Review
from ctxls.formats.native.rules import guesses
from ctxls.formats.native.rules.ladder import Ladder
from ctxls.formats.provider_rules import PROVIDER_REFUSED
from ctxls.formats.text import turn_edits

_LONGEST_QUOTATION = 400
_MOST_NAMED_TURNS = 5
_SMALLEST_WORTH_DROPPING = 400
_SHARE_TO_KEEP = 0.7


def refusal_finding(
    document: NativeDocument,
    review: Review,
    facts: Facts,
    refusal: Refusal,
    explained: Sequence[Finding],
) -> Finding:
    """`explained` are the faults that a rule knows."""
    shown = {item.id: at for at, item in enumerate(review.items[: review.block_count]) if item}
    suspects = list(dict.fromkeys(shown[item] for item, _ in refusal.places if item in shown))
    index = suspects[0] if suspects else len(document.blocks) - 1
    is_as_refused = refusal.digest == repair_digest(review.view, review.conversation.history)
    place = document.line_of_piece(index, refusal.piece if is_as_refused else None)
    quotation = excerpt(refusal.message, _LONGEST_QUOTATION)
    message = f"The provider refused the last request: “{quotation}”"
    if not is_as_refused:
        message += " The context has been edited since, and the next request will tell."
        return Finding(PROVIDER_REFUSED.name, Severity.INFORMATION, place, message)
    if refusal.evidence == Evidence.NONE and explained:
        place = explained[0].span
    else:
        message += _suspicion(document, refusal, suspects)

    def fixes() -> Iterator[Fix]:
        # Where a rule knows the fault, its own fix is the one to apply.
        index = document.index_at(place.start)
        here = (each for each in explained if document.index_at(each.span.start) == index)
        yield from (replace(fix, automatic=False) for each in here for fix in each.fixes())
        is_known = any(fix.automatic for each in explained for fix in each.fixes())
        if refusal.evidence == Evidence.OVERFLOW:
            found = _room(document, review, facts, refusal)
        else:
            found = Ladder(document, review, facts, refusal).fixes()
        yield from (replace(fix, automatic=fix.automatic and not is_known) for fix in found)
        exchange = piece_edits.exchange(document, index)
        what = "the tool exchange" if len(exchange) > 1 else document.blocks[index].label
        yield Fix(f"Delete {what}", tuple(turn_edits.delete(document, exchange)), automatic=False)

    return Finding(PROVIDER_REFUSED.name, Severity.ERROR, place, message, fixes, is_inherited=True)


def _suspicion(document: NativeDocument, refusal: Refusal, suspects: list[int]) -> str:
    if refusal.evidence == Evidence.OVERFLOW:
        return " This is the largest turn. `ctxls trim` makes room, and keeps what it moves."
    said = " It names no place." if refusal.evidence == Evidence.NONE else ""
    if len(suspects) > 1:
        labels = [document.blocks[index].label for index in sorted(suspects)[:_MOST_NAMED_TURNS]]
        more = ", and more" * (len(suspects) > len(labels))
        said += f" There are {len(suspects):,} suspects: {', '.join(labels)}{more}."
    elif suspects and said:
        said += " This turn is the likeliest."
    return said + f" It came back after {counted(refusal.rounds, 'repair')}." * bool(refusal.rounds)


def _room(
    document: NativeDocument, review: Review, facts: Facts, refusal: Refusal
) -> Iterator[Fix]:
    """Drops the oldest outputs. Without the provider's limit, half of the request goes."""
    total = sum(review.sizes)
    tokens = max(facts.budget.request_tokens(total), 1)
    share = _SHARE_TO_KEEP * min(refusal.most_tokens / tokens, 1) if refusal.most_tokens else 0.5
    excess, edits = total * (1 - share), []
    for index, item in enumerate(review.items[: review.block_count]):
        is_output = item and item.role == "tool" and not guesses.has_users_words(item)
        if item and is_output and item.size >= _SMALLEST_WORTH_DROPPING and excess > 0:
            pieces = [at for at, part in guesses.parts_of(item) if isinstance(part, Text | Image)]
            edits.append(
                piece_edits.replace_turn(document, index, guesses.with_dropped(item, pieces))
            )
            excess -= item.size
    if edits:
        yield Fix(f"Drop the oldest {counted(len(edits), 'tool output')}", tuple(edits))
