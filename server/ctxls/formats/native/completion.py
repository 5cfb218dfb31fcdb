"""Completions for the markers of parts, beside those for headers and images."""

from collections.abc import Iterator

from ctxls.conversation.pieces import Piece, PieceKind
from ctxls.core.facts import Facts
from ctxls.core.format import Completion
from ctxls.core.inert import excerpt
from ctxls.core.spans import Edit
from ctxls.formats.native import syntax
from ctxls.formats.native.document import NativeDocument
from ctxls.formats.native.facts import state_of
from ctxls.formats.native.navigation import results_of
from ctxls.formats.native.review import review_of
from ctxls.formats.text import completion

_LONGEST_MARKER_LINE = 400
_NEARBY_TURNS = 20


def complete(document: NativeDocument, offset: int, facts: Facts) -> list[Completion]:
    found = completion.complete(document, offset, facts)
    line = document.line_span(document.line_at(offset))
    if line.end - line.start > _LONGEST_MARKER_LINE:
        return found
    typed, rest = document.slice(line.start, offset), document.slice(offset, line.end)
    is_in_id = typed.upper().startswith(("[[CTX_RESULT ", "[[CTX_PART ", "[[CTX_CALL "))
    if rest.strip("] \t") and not is_in_id:
        return found
    # A wrong ID is completed too, so there only the marker's name must agree.
    wanted = typed.partition(" ")[0] if is_in_id else typed
    pieces = dict(_pieces(document, document.index_at(offset), facts))
    return found + [
        Completion(marker, detail, Edit(*line, _with_arguments(marker, piece, document)))
        for piece, detail in pieces.items()
        if (marker := syntax.marker_line(piece)).lower().startswith(wanted.lower())
    ]


def _with_arguments(marker: str, piece: Piece, document: NativeDocument) -> str:
    return document.line_end.join(filter(None, (marker, syntax.escape(piece.text))))


def _pieces(document: NativeDocument, index: int, facts: Facts) -> Iterator[tuple[Piece, str]]:
    """The results that are missing nearby, and what this turn has lost."""
    for earlier in range(index, max(index - _NEARBY_TURNS, -1), -1):
        for call in document.blocks[earlier].placed:
            if call.piece.kind is PieceKind.CALL:
                answers = [at for at, _ in results_of(document, earlier, call)]
                if answers in ([], [index]) and earlier < index:
                    detail = f"The result of {excerpt(f'{call.piece.name} {call.piece.text}')}"
                    yield Piece(PieceKind.RESULT, call.piece.id), detail
    state, review = state_of(facts), review_of(document, facts)
    item = review.items[index] if review else None
    original = state.conversation.history.original(item.id) if state and item else None
    present = {piece[:3] for piece in document.blocks[index].spelling.pieces}
    for piece in original.spelling.pieces if original else ():
        if piece.kind in (PieceKind.PART, PieceKind.CALL) and piece[:3] not in present:
            yield piece, f"This turn's own {'call' if piece.text else excerpt(piece.name)}"
    yield Piece(PieceKind.TEXT), "Starts another text block"
