"""Reports what the provider would refuse, and what it has refused."""

from functools import partial

from ctxls.conversation.outbound_request import ItemFault
from ctxls.core.facts import Facts
from ctxls.core.findings import Finding, Severity
from ctxls.core.parts import Image
from ctxls.core.spans import Span
from ctxls.dialects.providers.kinds import FaultKind
from ctxls.dialects.providers.rules import MESSAGES
from ctxls.formats.native.document import NativeDocument
from ctxls.formats.native.review import Review
from ctxls.formats.native.rules.fault_fixes import FaultFixer, first_half
from ctxls.formats.native.rules.faults import find_faults
from ctxls.formats.native.rules.refusal import refusal_finding


def provider_findings(document: NativeDocument, review: Review, facts: Facts) -> list[Finding]:
    findings = [
        _fault_finding(document, review, facts, fault, is_inherited)
        for fault, is_inherited in find_faults(review, facts.budget.window)
    ]
    found = list(filter(None, findings))
    if refusal := review.state.refusal:
        return [*found, refusal_finding(document, review, facts, refusal, found)]
    return found


def _fault_finding(
    document: NativeDocument, review: Review, facts: Facts, fault: ItemFault, is_inherited: bool
) -> Finding | None:
    if (index := review.index_of(fault.item)) is None:
        return None
    turn, piece = document.blocks[index], fault.item.piece_of(fault.part)
    place = document.line_of_piece(index, piece)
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
