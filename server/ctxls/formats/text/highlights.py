"""Colour for editors that have no TextMate grammar."""

from collections.abc import Iterator

from ctxls.core.format import Highlight
from ctxls.core.spans import Span
from ctxls.formats.text.document import TextDocument
from ctxls.formats.text.marks import MarkKind


def highlight(document: TextDocument, index: int) -> Iterator[Highlight]:
    turn = document.blocks[index]
    if header := turn.header:
        role = Span(*header.span("role"))
        yield Highlight(Span(turn.start, turn.start + len("[[CTX_TURN")), "keyword")
        yield Highlight(Span(*header.span("number")), "number")
        yield Highlight(Span(role.start - len("role="), role.start), "property")
        yield Highlight(role, "type")
        yield Highlight(Span(role.end, role.end + len("]]")), "keyword")
    for mark in turn.marks:
        if mark.kind is MarkKind.IMAGE:
            yield Highlight(mark.span, "macro")
        elif mark.kind is MarkKind.ESCAPED:
            yield Highlight(Span(mark.span.start, mark.span.start + 1), "operator")
