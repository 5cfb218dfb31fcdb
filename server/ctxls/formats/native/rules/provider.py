"""Reports what the provider would refuse, and what it has refused."""

from collections.abc import Iterator, Sequence
from functools import partial

from ctxls.conversation.items import Item, digest_of_items
from ctxls.conversation.pieces import WITHOUT_ID, PieceKind
from ctxls.conversation.sending import ItemFault, is_bound
from ctxls.core.facts import Facts
from ctxls.core.findings import Finding, Fix, Severity
from ctxls.core.inert import excerpt
from ctxls.core.parts import Image, Opaque, Thinking
from ctxls.core.spans import Edit, Span
from ctxls.dialects.providers.kinds import FaultKind
from ctxls.dialects.providers.rules import MESSAGES
from ctxls.formats.native import editing, syntax
from ctxls.formats.native.document import NativeDocument
from ctxls.formats.native.facts import Refusal
from ctxls.formats.native.review import Review
from ctxls.formats.native.rules.fault_fixes import FaultFixer, first_half
from ctxls.formats.native.rules.faults import find_faults
from ctxls.formats.provider_rules import PROVIDER_REFUSED
from ctxls.formats.text import editing as text_editing

_LONGEST_QUOTATION = 400


def provider_findings(document: NativeDocument, review: Review, facts: Facts) -> list[Finding]:
    findings = [
        _fault_finding(document, review, facts, fault, is_inherited)
        for fault, is_inherited in find_faults(review, facts.budget.window)
    ]
    found = list(filter(None, findings))
    if refusal := review.state.refusal:
        return [*found, _refusal_finding(document, review, facts, refusal, found)]
    return found


def _place(document: NativeDocument, index: int, piece: int | None) -> Span:
    turn = document.blocks[index]
    span = turn.head if piece is None or piece >= len(turn.placed) else turn.placed[piece].head
    start = document.starts[index] + span.start
    first_line = document.line_span(document.line_at(start))
    return Span(start, min(document.starts[index] + span.end, first_line.end))


def _fault_finding(
    document: NativeDocument, review: Review, facts: Facts, fault: ItemFault, is_inherited: bool
) -> Finding | None:
    if (index := review.index_of(fault.item)) is None:
        return None
    turn, piece = document.blocks[index], fault.item.piece_of(fault.part)
    place = _place(document, index, piece)
    if fault.kind is FaultKind.BROKEN_CHARACTER and piece is not None:
        text = turn.placed[piece].text
        if half := first_half(turn.source(text)):
            place = Span(*half.span()).shifted(document.starts[index] + text.start)
    detail = ""
    if fault.kind is FaultKind.OVERSIZED_IMAGE and isinstance(fault.part, Image):
        sides = " \N{MULTIPLICATION SIGN} ".join(f"{n:,}" for n in (fault.part.picture or ())[1:])
        detail = f" ({sides} pixels, {len(fault.part.data) / 1e6:.1f} MB as base64)"
    is_certain = review.conversation.provider.is_certain or fault.kind is FaultKind.ASSISTANT_LAST
    effect = "the provider will refuse" if is_certain else "a provider may refuse"
    return Finding(
        fault.kind.value,
        Severity.ERROR if is_certain else Severity.WARNING,
        place,
        f"{MESSAGES[fault.kind]}{detail}, so {effect} the request.",
        partial(FaultFixer(document, review, facts, index, piece).fixes, fault),
        is_inherited,
    )


def _refusal_finding(
    document: NativeDocument,
    review: Review,
    facts: Facts,
    refusal: Refusal,
    explained: Sequence[Finding],
) -> Finding:
    item = next((item for item in review.view if item.id == refusal.item), None)
    index = review.index_of(item) if item else None
    is_as_refused = refusal.digest == digest_of_items([item] if item else review.view)
    piece = refusal.piece if is_as_refused else None
    place = _place(document, len(document.blocks) - 1 if index is None else index, piece)
    message = (
        f"The provider refused the last request: “{excerpt(refusal.message, _LONGEST_QUOTATION)}”"
    )
    if not is_as_refused:
        message += " That has been edited since, and the next request will tell."
        return Finding(PROVIDER_REFUSED.name, Severity.INFORMATION, place, message)

    def fixes() -> Iterator[Fix]:
        if index is None or item is None:
            return
        # Where a rule knows the fault, its own fix is the one to apply.
        here = [each for each in explained if document.index_at(each.span.start) == index]
        for fix in (fix for finding in here for fix in finding.fixes()):
            yield Fix(fix.title, fix.edits, automatic=False)
        if item.role != "system":
            for fix in _guesses(document, review, facts, refusal, item, index):
                yield Fix(fix.title, fix.edits, automatic=fix.automatic and not explained)

    return Finding(PROVIDER_REFUSED.name, Severity.ERROR, place, message, fixes, is_inherited=True)


def _guesses(
    document: NativeDocument, review: Review, facts: Facts, refusal: Refusal, item: Item, index: int
) -> Iterator[Fix]:
    """Only a guess that costs none of the conversation's words is automatic."""
    turn, piece = document.blocks[index], refusal.piece
    piece = 0 if piece is None and len(turn.placed) == 1 else piece
    part = None if piece is None else item.part_at(piece)
    fixer = FaultFixer(document, review, facts, index, piece)
    if isinstance(part, Image):
        yield from fixer.repair_image(FaultKind.OVERSIZED_IMAGE)
    elif isinstance(part, Thinking | Opaque) and piece is not None:
        yield fixer.drop(f"the {turn.placed[piece].piece.name}")
    elif item.segment.wire_id and item.segment.wire_id in refusal.message:
        line = document.line_end + syntax.marker_line(WITHOUT_ID)
        edit = Edit(turn.head.end, turn.head.end, line).shifted(document.starts[index])
        yield Fix("Send the item without its ID", (edit,))
    if part and is_bound(part):
        yield _drop_all_thinking(document, review)
    exchange = editing.exchange(document, index)
    title = "Delete the tool exchange" if len(exchange) > 1 else f"Delete {turn.label}"
    yield Fix(title, tuple(text_editing.delete(document, exchange)), automatic=False)


def _drop_all_thinking(document: NativeDocument, review: Review) -> Fix:
    edits = (
        editing.remove_piece(document, index, number)
        for index, turn in enumerate(document.blocks)
        for number, each in enumerate(turn.placed)
        if each.piece.kind is PieceKind.PART
        and (item := review.items[index])
        and isinstance(item.part_at(number), Thinking)
    )
    return Fix("Drop all thinking", tuple(edits), automatic=False)
