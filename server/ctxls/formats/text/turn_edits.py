"""Edits of whole turns and their bodies."""

from collections.abc import Collection, Sequence

from ctxls.core.format import PlainMessage
from ctxls.core.lines import LINE_END, split_lines
from ctxls.core.outline import Part
from ctxls.core.spans import Edit, Span, apply_edits
from ctxls.formats.text import syntax
from ctxls.formats.text.document import TextDocument
from ctxls.formats.text.renderer import padding_after, render_turn


def delete(document: TextDocument, indexes: Collection[int]) -> list[Edit]:
    return [
        Edit(document.starts[index] + document.blocks[index].start, document.starts[index + 1], "")
        for index in sorted(indexes)
    ]


def move(document: TextDocument, index: int, before: int | None) -> list[Edit]:
    if (len(document.blocks) if before is None else before) in (index, index + 1):
        return []
    turn = document.blocks[index]
    header = "" if turn.header else _user_header(document, document.next_number)
    moved = place(document, before, header + turn.text[turn.start :])
    return [*delete(document, [index]), moved]


def insert(document: TextDocument, before: int | None, message: PlainMessage) -> list[Edit]:
    lines = [*map(syntax.escape, message.texts), *map(syntax.image_line, message.images)]
    turn = render_turn(document.next_number, syntax.written_role(message.role), lines)
    return [place(document, before, LINE_END.sub(document.line_end, turn))]


def place(document: TextDocument, before: int | None, turn: str) -> Edit:
    """Puts a turn's source before a block, or at the end, without disturbing its neighbours."""
    if before is None or before == len(document.blocks):
        padding = padding_after(document.blocks[-1].text, document.line_end)
        return Edit(document.length, document.length, padding + turn)
    following = document.blocks[before]
    turn += padding_after(turn, document.line_end)
    if not following.header and following.size:
        turn += _user_header(document, document.next_number + 1)
    offset = document.starts[before] + following.start
    return Edit(offset, offset, turn)


def _user_header(document: TextDocument, number: int) -> str:
    return syntax.header_line(number, "user") + document.line_end


def exchange(document: TextDocument, index: int) -> Sequence[int]:
    voices = document.voices
    if voices[index] == "u" or index in document.orphans:
        return [index]
    return range(voices.rfind("a", 0, index + 1), document.results_from(index + 1).stop)


def read_part(document: TextDocument, index: int, part: Part) -> str:
    """The body's text as it was before rendering: unescaped, and without its images."""
    turn = document.blocks[index]
    if part.name != "body":
        return syntax.unescape(turn.text[part.span.start : part.span.end])
    body = _body_span(document, index, part)
    removals = [without_line(turn.text, image.span).shifted(-body.start) for image in turn.images]
    text = syntax.unescape(apply_edits(turn.text[body.start : body.end], removals))
    ends_in_image = turn.images and turn.images[-1].span.end >= body.end
    return text.removesuffix("\n").removesuffix("\r") if ends_in_image else text


def replace_part(document: TextDocument, index: int, part: Part, text: str) -> list[Edit]:
    """The turn keeps its images."""
    turn = document.blocks[index]
    if part.name != "body":
        edit = Edit(*part.span, syntax.escape(text)) if text else without_line(turn.text, part.span)
        return [edit.shifted(document.starts[index])]
    lines = [syntax.escape(text), *(syntax.image_line(image.id) for image in turn.images)]
    body = _body_span(document, index, part)
    opening = document.line_end if turn.header and turn.head.end == body.start else ""
    closing = document.line_end if body.end == turn.length else ""
    replacement = opening + document.line_end.join(filter(None, lines)) + closing
    return [Edit(*body.shifted(document.starts[index]), replacement)]


def _body_span(document: TextDocument, index: int, part: Part) -> Span:
    """The body, less the line end and the blank line that separate it from the next turn."""
    tail = split_lines(document.blocks[index].text[part.span.end :])
    separators = 1 if index == len(document.blocks) - 1 else 2
    kept = "".join(tail[:-separators]) + "".join(tail[-separators:][:1]).rstrip("\r\n")
    return Span(part.span.start, part.span.end + len(kept))


def without_line(text: str, line: Span) -> Edit:
    line_end = LINE_END.match(text, line.end)
    return Edit(line.start, line_end.end() if line_end else line.end, "")
