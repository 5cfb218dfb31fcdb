"""Tells apart what one body holds: words, thinking, the arguments of calls, and images."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ctxls.core.facts import Facts
from ctxls.core.lines import LINE_END, with_lf
from ctxls.core.outline import Part, PartEditing, PartKind
from ctxls.core.spans import Span
from ctxls.formats.text import syntax
from ctxls.formats.text.document import TextDocument
from ctxls.formats.text.images import image_size
from ctxls.formats.text.turn import CALL_LINE, Turn

_LINE = re.compile(r"\S[^\r\n]*")


def parts(document: TextDocument, index: int, facts: Facts) -> Sequence[Part]:
    turn = document.blocks[index]
    if turn.entry is None:
        return ()
    body = replace(turn.entry.parts[0], tool=_answered_tool(document, index))
    special = [
        Part(
            "image",
            turn.role,
            image.span,
            image_size(image.id, facts),
            PartKind.IMAGE,
            editing=PartEditing.REMOVAL,
        )
        for image in turn.images
    ]
    if turn.role == "assistant":
        special += [*_thinking(turn, facts), *_arguments(turn)]
    if not special:
        return (body,)
    found, position = [], body.span.start
    for part in sorted(special, key=lambda part: (part.span.start, -part.span.end)):
        # Thinking may quote what looks like a call.
        if part.span.start >= position:
            name_length = len(part.tool) + 1 if part.tool else 0
            found += [*_words(turn, body, position, part.span.start - name_length), part]
            position = part.span.end
    return [*found, *_words(turn, body, position, body.span.end)]


def _words(turn: Turn, body: Part, start: int, end: int) -> Iterator[Part]:
    text = turn.text[start:end]
    if size := len(text.strip()):
        start += len(text) - len(text.lstrip("\r\n"))
        span = Span(start, start + len(text.lstrip("\r\n").rstrip()))
        yield replace(body, name="text", span=span, size=size)


def _answered_tool(document: TextDocument, index: int) -> str | None:
    """Results carry no ID here, so they are taken to follow in the order of the calls."""
    if not document.blocks[index].is_tool or index in document.orphans:
        return None
    call = document.voices.rfind("a", 0, index)
    entry, position = document.blocks[call].entry, index - call - 1
    return entry.tools[position] if entry and position < len(entry.tools) else None


def _arguments(turn: Turn) -> Iterator[Part]:
    for found in CALL_LINE.finditer(turn.text, turn.body_start):
        try:
            json.loads(found[2])
        except (ValueError, RecursionError):
            continue
        span, kind = Span(*found.span(2)), PartKind.ARGUMENTS
        yield Part(
            "arguments", turn.role, span, len(found[0]), kind, found[1], PartEditing.JSON_OBJECT
        )


def _thinking(turn: Turn, facts: Facts) -> Iterator[Part]:
    """The file writes thinking like any other text, so only the audit log can tell which it is."""
    logged = facts.logged_thinking()
    for line in _LINE.finditer(turn.text, turn.body_start) if logged else ():
        for thinking in map(syntax.escape, logged.get(line[0].rstrip(), ())):
            end = _end_of_lines(turn.text, line.start(), thinking.count("\n") + 1)
            if with_lf(turn.text[line.start() : end]).rstrip() == thinking:
                span, kind = Span(line.start(), end), PartKind.THINKING
                yield Part(
                    "thinking", turn.role, span, len(thinking), kind, None, PartEditing.REMOVAL
                )


def _end_of_lines(text: str, start: int, count: int) -> int:
    for number, line_end in enumerate(LINE_END.finditer(text, start), 1):
        if number == count:
            return line_end.start()
    return len(text)
