"""The merge of turns, and then what keeps calls and results valid in the merged file."""

from collections.abc import Iterator
from dataclasses import replace

from ctxls.conversation.pieces import Piece, PieceKind, Spelling, read_name
from ctxls.core.facts import Facts
from ctxls.core.format import Merge, Side
from ctxls.core.lines import LINE_END
from ctxls.core.spans import Edit
from ctxls.formats.native.checker import check
from ctxls.formats.native.document import NativeDocument, NativeTurn
from ctxls.formats.native.navigation import call_of
from ctxls.formats.native.renderer import render_turn
from ctxls.formats.native.review import review_of
from ctxls.formats.native.rules import markers, pieces
from ctxls.formats.text import merger, turn_edits

# The person's own slips, which a merge must leave for them to see.
_RULES_OF_SPELLING = {rule.name for rule in (*markers.RULES, *pieces.RULES)}


def merge(
    base: NativeDocument, mine: NativeDocument, theirs: NativeDocument, facts: Facts, prefer: Side
) -> Merge[NativeDocument]:
    merged = merger.merge(base, mine, theirs, facts, prefer)
    document = merged.document
    assert isinstance(document, NativeDocument)
    document = _with_results_at_their_calls(document, mine, theirs)
    if merged.conflicts and prefer is Side.MINE:
        while edits := list(_strays_as_notes(document, facts)):
            document = document.with_edits(edits)
    return Merge(document, merged.conflicts)


def _with_results_at_their_calls(
    document: NativeDocument, mine: NativeDocument, theirs: NativeDocument
) -> NativeDocument:
    """Turns that were pasted at the end would stand between a running call and its result."""
    seen = set(mine.fingerprints)
    arrivals = [
        at for at, fingerprint in enumerate(document.fingerprints) if fingerprint not in seen
    ]
    for index in arrivals:
        if (call := call_of(document, index)) is None or "a" not in document.voices[
            call[0] + 1 : index
        ]:
            continue
        numbers, own = theirs.columns["number"], document.blocks[index].number
        # A reply may take several turns, so the result goes after the one that it first followed.
        followed = numbers[numbers.index(own) - 1] if own in numbers else None
        between = range(index - 1, call[0], -1)
        place = next((at for at in between if document.blocks[at].number == followed), call[0]) + 1
        if "a" in document.voices[place:index]:
            document = document.with_edits(turn_edits.move(document, index, place))
    return document


def _strays_as_notes(document: NativeDocument, facts: Facts) -> Iterator[Edit]:
    """A turn that is kept after its neighbours have gone may be valid only as the user's text."""
    facts = replace(facts, base=None)
    if (review := review_of(document, facts)) is None:
        return
    errors = (each for each in check(document, facts).errors if each.rule not in _RULES_OF_SPELLING)
    for index in sorted({document.index_at(error.span.start) for error in errors}):
        turn, item = document.blocks[index], review.items[index]
        is_stray = item is not None and review.conversation.history.original(item.id) is None
        if is_stray and turn.number and turn.spelled_role != "user":
            source = LINE_END.sub(document.line_end, render_turn(turn.number, _as_note(turn)))
            yield Edit(turn.start, turn.length, source).shifted(document.starts[index])


def _as_note(turn: NativeTurn) -> Spelling:
    kept = []
    for piece in turn.spelling.pieces:
        if piece.kind is PieceKind.CALL:
            kept.append(Piece(PieceKind.TEXT, text=f"{read_name(piece.name)} {piece.text}"))
        elif piece.kind is PieceKind.IMAGE or piece.text:
            kept.append(piece)
    return Spelling("user", tuple(kept))
