"""Leads from a result to its call and back, and says what a marker stands for."""

from collections.abc import Iterable, Iterator, Sequence

from ctxls.conversation.measures import part_size
from ctxls.conversation.pieces import DIRECTIVES, PieceKind, is_unplaced_mark, read_name
from ctxls.core.calls import read_call
from ctxls.core.facts import Facts
from ctxls.core.format import Explanation, Highlight
from ctxls.core.inert import excerpt
from ctxls.core.parts import Opaque, Part, Result, Thinking
from ctxls.core.secrets import mask_secrets
from ctxls.core.spans import Span
from ctxls.formats.native import syntax
from ctxls.formats.native.document import NativeDocument, PlacedPiece
from ctxls.formats.native.review import review_of
from ctxls.formats.text import highlights

Located = tuple[int, PlacedPiece]
"""A piece, with the index of its block."""
_FARTHEST_TURNS = 200
_MOST_HOVER_CHARACTERS = 3000


def _with_id(
    document: NativeDocument, indexes: Iterable[int], kind: PieceKind, call_id: str
) -> Iterator[Located]:
    for index in indexes:
        if call_id in document.blocks[index].text:
            for each in document.blocks[index].placed:
                if each.piece[:2] == (kind, call_id):
                    yield index, each


def call_of(document: NativeDocument, index: int) -> Located | None:
    """The call that a turn answers. Of calls with one ID, each takes one result, in order."""
    first = next(iter(document.blocks[index].spelling.pieces), None)
    if first is None or first.kind is not PieceKind.RESULT:
        return None
    before = range(index - 1, max(index - _FARTHEST_TURNS, -1), -1)
    caller = next((at for at, _ in _with_id(document, before, PieceKind.CALL, first.id)), None)
    if caller is None:
        return None
    calls = list(_with_id(document, [caller], PieceKind.CALL, first.id))
    answered = len(list(_with_id(document, range(caller, index), PieceKind.RESULT, first.id)))
    return calls[min(answered, len(calls) - 1)]


def results_of(document: NativeDocument, index: int, call: PlacedPiece) -> Iterator[Located]:
    after = range(index + 1, min(index + _FARTHEST_TURNS, len(document.blocks)))
    results = _with_id(document, after, PieceKind.RESULT, call.piece.id)
    return (each for each in results if call_of(document, each[0]) == (index, call))


def counterparts(document: NativeDocument, offset: int) -> Sequence[Span]:
    index = document.index_at(offset)
    turn = document.blocks[index]
    call = call_of(document, index)
    piece = turn.piece_at(offset - document.starts[index])
    if piece is not None and turn.placed[piece].piece.kind is PieceKind.CALL:
        call = index, turn.placed[piece]
    located = [call, *results_of(document, *call)] if call else []
    return [each.head.shifted(document.starts[at]) for at, each in located]


def explain(document: NativeDocument, offset: int, facts: Facts) -> Explanation | None:
    index = document.index_at(offset)
    turn, start = document.blocks[index], document.starts[index]
    number = turn.piece_at(offset - start)
    if number is None or not (marker := turn.placed[number].marker) or offset > start + marker.end:
        return None
    placed, review = turn.placed[number], review_of(document, facts)
    item = review.items[index] if review else None
    part = item.part_at(number) if item else None
    size = f"≈ {facts.budget.tokens_of(part_size(part)):,} tokens (an estimate)." if part else ""
    match placed.piece.kind:
        case PieceKind.CALL:
            title, lines = f"Call of {excerpt(read_name(placed.piece.name))}", [size]
            result = next(results_of(document, index, placed), None)
            lines.append(_summary(document, "Its result", result) or "It has no result here.")
        case PieceKind.RESULT:
            title = "Error" if isinstance(part, Result) and part.is_error else "Result"
            call = call_of(document, index)
            lines = [_summary(document, "Its call", call) or "Its call is not here."]
        case PieceKind.PART if placed.piece in DIRECTIVES:
            title, lines = "How this turn is sent", [DIRECTIVES[placed.piece]]
        case PieceKind.PART if is_unplaced_mark(placed.piece):
            title, lines = "Unplaced edit", ["No request is sent while this line is here."]
        case PieceKind.PART:
            title, lines = excerpt(placed.piece.name).capitalize(), _describe(part, size)
        case PieceKind.TEXT:
            title, lines = "Text block", ["A block of its own starts here."]
        case _:
            return None
    return Explanation(marker.shifted(start), title, list(filter(None, lines)))


def _summary(document: NativeDocument, subject: str, located: Located | None) -> str:
    if located is None:
        return ""
    turn = document.blocks[located[0]]
    piece = located[1].piece
    about = turn.entry.summary if turn.entry else ""
    if piece.kind is PieceKind.CALL:
        about = read_call(read_name(piece.name), piece.text).outline().name
    return f"{subject} is in {turn.label}: {about}"


def _describe(part: Part | None, size: str) -> list[str]:
    if not isinstance(part, Thinking | Opaque):
        return ["This line stands for nothing that can be sent from here."]
    text = mask_secrets(part.text.strip()[: 2 * _MOST_HOVER_CHARACTERS])
    cut = "…" if len(text) > _MOST_HOVER_CHARACTERS else ""
    readable = (
        (text[:_MOST_HOVER_CHARACTERS] + cut).split("\n") if text else ["Nothing is readable."]
    )
    return [f"{size} Deleting this line drops it.", *map(str.strip, readable)]


def highlight(document: NativeDocument, index: int) -> list[Highlight]:
    turn = document.blocks[index]
    found = set(highlights.highlight(document, index))
    found.update(Highlight(each.marker, "macro") for each in turn.placed if each.marker)
    for line in turn.marker_like_lines:
        if syntax.unescape(turn.source(line)) != turn.source(line):
            found.add(Highlight(Span(line.start, line.start + 1), "operator"))
    images = {Highlight(image.span, "macro") for image in turn.images}
    markers = {each.marker for each in turn.placed}
    return sorted(each for each in found if each not in images or each.span in markers)
