"""Gives every error that an edit caused a fix that takes the edit back, and ranks its fixes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from ctxls.conversation.pieces import PieceKind
from ctxls.core.findings import Finding, Fix, Severity
from ctxls.core.spans import Edit
from ctxls.formats.native.damage import Damage
from ctxls.formats.native.document import NativeDocument
from ctxls.formats.native.review import Review
from ctxls.formats.native.rules import consequences, markers, pieces
from ctxls.formats.text.rules.headers import MALFORMED_HEADER, UNKNOWN_ROLE
from ctxls.formats.text.syntax import HEADER, header_line

# These are always slips. A provider's fault may instead follow from an intended edit.
_ACCIDENTS = (
    pieces.MISPLACED_MARKER.name,
    pieces.INVALID_ARGUMENTS.name,
    pieces.UNKNOWN_PART.name,
    markers.MALFORMED_MARKER.name,
    consequences.UNKNOWN_CALL.name,
)


def with_undoing(
    document: NativeDocument, review: Review, findings: Sequence[Finding]
) -> Iterator[Finding]:
    damage = Damage(review.state.document, document, review.changes)
    at_headers = defaultdict(list)
    for finding in findings:
        if finding.rule in (MALFORMED_HEADER.name, UNKNOWN_ROLE.name):
            at_headers[document.index_at(finding.span.start)].append(finding)
    for finding in findings:
        if finding.severity is Severity.ERROR and not finding.is_inherited:
            nearby = at_headers.get(document.index_at(finding.span.start), [])
            yield replace(finding, fixes=partial(_fixes, document, damage, finding, nearby))
        else:
            yield finding


def _fixes(
    document: NativeDocument, damage: Damage, error: Finding, at_headers: Sequence[Finding]
) -> Iterator[Fix]:
    own, cause = list(error.fixes()), damage.behind(error.span)
    if error.rule in _ACCIDENTS:
        causes = [each for each in at_headers if _explains(document, damage, each, error)]
        yield from (fix for each in causes[-1:] for fix in each.fixes())
    if not cause:
        yield from own
        return
    whole = damage.with_other_ends(cause)
    undoing = [damage.undoing(whole)]
    turn = damage.with_other_ends(damage.in_turn(document.index_at(error.span.start)))
    if turn != whole:
        label = document.blocks[document.index_at(error.span.start)].label
        undoing.append(Fix(f"Undo every change to {label}", damage.undoing(turn).edits))
    is_new_turn = (
        whole == cause and cause[0].is_added_turn and cause[0].span.end <= error.span.start
    )
    if is_new_turn and error.rule == pieces.MISPLACED_MARKER.name:
        yield from _turn_from_here(document, error.span.start)
    # Where the person only added text, or a slip is plain to see, what they typed is kept.
    is_slip = cause[0].was_one_line and any(fix.safe for fix in own[:1])
    is_typed = cause[0].is_addition and not cause[0].lost_a_marker
    keeps_typing = whole == cause and (is_typed or is_slip)
    yield from own + undoing if keeps_typing or error.rule not in _ACCIDENTS else undoing + own


def _turn_from_here(document: NativeDocument, offset: int) -> Iterator[Fix]:
    """A note that is typed into the middle of a turn takes the rest of that turn in."""
    index = document.index_at(offset)
    turn = document.blocks[index]
    piece = turn.piece_at(offset - document.starts[index])
    if piece is not None and turn.placed[piece].piece.kind is PieceKind.CALL:
        header = header_line(document.next_number, "assistant")
        edit = Edit(offset, offset, document.line_end + header + document.line_end)
        yield Fix("Start an assistant turn here", (edit,))


def _explains(document: NativeDocument, damage: Damage, at_header: Finding, error: Finding) -> bool:
    """A wrong role, or a header that shares its line, puts the markers below in the wrong turn."""
    if at_header.rule == UNKNOWN_ROLE.name:
        return error.rule == pieces.MISPLACED_MARKER.name
    start = at_header.span.start
    before = document.slice(document.line_start(document.line_at(start)), start)
    was_deletion = any(hunk.cut_short(before) for hunk in damage.behind(at_header.span))
    if was_deletion or not HEADER.fullmatch(document.slice(*at_header.span)):
        return False
    if error.rule == pieces.INVALID_ARGUMENTS.name:
        return start == error.span.start
    return error.rule == pieces.MISPLACED_MARKER.name and start < error.span.start
