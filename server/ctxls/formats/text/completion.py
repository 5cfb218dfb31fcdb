"""Completions for headers, roles and image IDs."""

import re

from ctxls.core.facts import Facts
from ctxls.core.format import Completion
from ctxls.core.spans import Edit
from ctxls.formats.text import syntax
from ctxls.formats.text.document import TextDocument

_IN_ROLE = re.compile(r"\[\[CTX_TURN[ \t]+[0-9]+[ \t]+role=(?P<value>[\w-]*)\]{0,2}")
_IN_IMAGE_ID = re.compile(r"\[\[CTX_IMAGE (?P<value>[^\s\]]*)\]{0,2}")
_ROLE_DETAILS = {
    "user": "Reaches the model as user text",
    "assistant": "Reaches the model as its own words",
    "tool": "A tool's output; reaches the model as user text",
}
_LONGEST_MARKER_LINE = 400
_NUMBERS_LEFT_TO_THE_AGENT = 50


def spare_number(document: TextDocument) -> int:
    """A round number that the agent's next turns will not reach while the person types."""
    return (document.next_number + _NUMBERS_LEFT_TO_THE_AGENT + 99) // 100 * 100


def complete(document: TextDocument, offset: int, facts: Facts) -> list[Completion]:
    span = document.line_span(document.line_at(offset))
    start = max(span.start, int(document.has_bom))
    if span.end - start > _LONGEST_MARKER_LINE:
        return []
    line, column = document.slice(start, span.end), max(offset - start, 0)

    def value_edit(found: re.Match[str], value: str) -> Edit:
        return Edit(found.start("value"), found.end(), value + "]]").shifted(start)

    images = {id_: f"Image from {image.origin}" for id_, image in facts.images.items()}
    if (found := _IN_ROLE.match(line)) and found.start("value") <= column <= found.end("value"):
        return [Completion(r, detail, value_edit(found, r)) for r, detail in _ROLE_DETAILS.items()]
    if (found := _IN_IMAGE_ID.match(line)) and found.start("value") <= column <= found.end("value"):
        return [Completion(i, detail, value_edit(found, i), i) for i, detail in images.items()]
    # An editor may have closed the brackets that were just opened.
    if line[column:].strip("] \t" if column else " \t"):
        return []
    number = spare_number(document)
    lines = [(syntax.header_line(number, r), detail, None) for r, detail in _ROLE_DETAILS.items()]
    return [
        Completion(text, detail, Edit(start, span.end, text), image)
        for text, detail, image in [*lines, *((syntax.image_line(i), images[i], i) for i in images)]
        if text.lower().startswith(line[:column].lower())
    ]
