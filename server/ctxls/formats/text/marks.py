"""Finds the few lines of a body that are markers, or look like them."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from ctxls.core.spans import Span
from ctxls.formats.text import syntax


class MarkKind(Enum):
    IMAGE = auto()
    ESCAPED = auto()
    BROKEN_IMAGE = auto()
    BROKEN_HEADER = auto()
    CONFLICT = auto()
    MENTION = auto()
    """Ordinary text that holds a marker somewhere."""


class MarkerLine(NamedTuple):
    kind: MarkKind
    span: Span
    line: str


NEAR_HEADER = re.compile(
    r"""[\s\u200b\ufeff]*+(?P<open>\[*+)[ \t]*+ctx[_ -]?turn(?![a-z_])
    [ \t#-]*+(?P<number>[0-9]++)?[ \t,]*+
    (?:(?P<key>role[ \t]*+[=:]?[ \t]*+)?
       ["'\u201c\u2018]?(?P<role>(?a:[a-z][a-z0-9_-]*+))["'\u201d\u2019]?)?
    (?P<close>[^\[\]]{0,60}+\]++)?[\s\u200b]*+(?P<rest>.*)""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
# A match is an error, so code such as `ctx_image = images[0]` or `[ctx_image]` must not be one.
NEAR_IMAGE = re.compile(
    r"""(?:\[\[++[ \t]*+|(?:\[|(?=.*\]))(?=ctx_image[ \t]++\w))ctx[_ -]?image(?![a-z_])[ \t:=]*+
    (?P<id>[^\[\]]*+(?=\])|[^\s\[\]]*+)\]*+[\s\u200b]*+""",
    re.IGNORECASE | re.VERBOSE,
)
_CONFLICT = re.compile(r"(?:<{7}|>{7})(?: |\Z)")
# Each begins with a literal, so that plain text is skipped at the speed of C.
_CLUES = [
    re.compile(pattern)
    for pattern in (
        r"_(?i:(?<=ctx_)(?:turn|image))",
        r"\[\[(?i:ctx[ -]?(?:turn|image))",
        "<<<<<<<",
        ">>>>>>>",
    )
]
_REST_OF_LINE = re.compile(r"[^\r\n]*")


def find_marks(text: str, start: int = 0) -> tuple[MarkerLine, ...]:
    marks = []
    for span in sorted({span for clue in _CLUES for span in lines_with(clue, text, start)}):
        line = text[span.start : span.end]
        marks.append(MarkerLine(_kind_of(line), span, line))
    return tuple(marks)


def as_text(line: str) -> str:
    """Spells a piece of a line so that, on a line of its own, it is still only text."""
    escaped = syntax.escape(line)
    return " " + line if NEAR_IMAGE.fullmatch(escaped) else escaped


def lines_with(clue: re.Pattern[str], text: str, position: int) -> Iterator[Span]:
    while found := clue.search(text, position):
        line_end_before = max(text.rfind(end, position, found.start()) for end in "\r\n")
        start = max(line_end_before + 1, position)
        position = next(_REST_OF_LINE.finditer(text, found.end())).end()
        yield Span(start, position)


def _kind_of(line: str) -> MarkKind:
    if syntax.IMAGE.fullmatch(line):
        return MarkKind.IMAGE
    if syntax.ESCAPED.match(line):
        return MarkKind.ESCAPED
    if _CONFLICT.match(line):
        return MarkKind.CONFLICT
    if NEAR_IMAGE.fullmatch(line):
        return MarkKind.BROKEN_IMAGE
    header = NEAR_HEADER.match(line)
    if header and (header["open"] or (header["key"] and not header["rest"])):
        return MarkKind.BROKEN_HEADER
    return MarkKind.MENTION
