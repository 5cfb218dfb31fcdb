"""Finds where a broken string was meant to end, and how to escape what it holds.

A quote closes a string if what follows it reads as the document's structure. Text that is itself
pasted JSON can mislead this, so a fix that takes in something like a key is only a guess.
"""

import re

from ctxls.core.findings import Fix
from ctxls.core.lines import LINE_END
from ctxls.core.spans import Edit, Span
from ctxls.formats.json_text.decoder import GAP, STRING
from ctxls.formats.json_text.flaws import Flaw, guess
from ctxls.formats.json_text.writer import quote

_NEXT_KEY = rf'{GAP}"\w++"{GAP}:'
_AFTER_OBJECT = (
    rf"\}}{GAP}(?:\]{GAP}(?:[}}\]]|,{_NEXT_KEY}|\Z)|,{GAP}\{{{_NEXT_KEY}|,{_NEXT_KEY}|\Z)"
)
_SOUND_STRING = re.compile(
    rf"{STRING}(?=[^\S\r\n]*+,?[^\S\r\n]*+(?:[\r\n]|//|/\*|\Z)"
    rf"|{GAP}(?:,?{GAP}{STRING}{GAP}:|,?{GAP}[}}\]]{GAP}(?:[,}}\]]|\Z)|,{GAP}\w++{GAP}:))"
)
_SOUND_ELEMENT = re.compile(rf"{STRING}(?={GAP}[,\]]|[ \t]*+[\r\n])")
_CLOSING_QUOTE = re.compile(rf'"(?={GAP}(?:,{_NEXT_KEY}|,?{GAP}{_AFTER_OBJECT}))')
_STRUCTURE_ON_NEXT_LINE = re.compile(rf"(?<=,){_NEXT_KEY}|{GAP}{_AFTER_OBJECT}")
_LIKE_A_KEY = re.compile(r'(?<!\\)"\s*+:')
# A path's `\n` in `C:\Users\new` is no line break, so a path with a bad escape is taken whole.
_PIECE = re.compile(
    r'(?P<path>\b[A-Za-z]:(?=(?:\\[\w.$-]++)*?\\(?!["\\/bfnrt]|u[0-9a-fA-F]{4}))'
    r"(?:\\[\w.$-]++){1,64})"
    r'|(?P<sound>\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})|\r\n|["\\\x00-\x1f]'
)


class StringReader:
    def __init__(self, text: str) -> None:
        self._text = text
        self._has_closing_quotes = True

    def read(self, start: int, in_array: bool) -> tuple[int, Flaw | None]:
        """The end of the value that opens with a quote at `start`, and its flaw."""
        text = self._text
        if sound := (_SOUND_ELEMENT if in_array else _SOUND_STRING).match(text, start):
            return sound.end(), None
        found = LINE_END.search(text, start)
        line_end = found.start() if found else len(text)
        closing = self._closing_quote(start, line_end, in_array)
        if closing is not None:
            return closing + 1, _unescaped(text, start + 1, closing)
        end = start + max(len(text[start:line_end].rstrip(", \t")), 1)
        cause = "This string has no closing quote."
        return end, Flaw(Span(start, end), cause, guess("Close the string", end, end, '"'))

    def _closing_quote(self, start: int, line_end: int, in_array: bool) -> int | None:
        text = self._text
        found = None
        if self._has_closing_quotes and not in_array:
            found = _CLOSING_QUOTE.search(text, start + 1)
            self._has_closing_quotes = found is not None
        if found and (
            found.start() < line_end or not _STRUCTURE_ON_NEXT_LINE.match(text, line_end)
        ):
            return found.start()
        last = text.rfind('"', start + 1, line_end)
        return last if last >= 0 and not text[last + 1 : line_end].strip(", \t]}") else None


def escaped(body: str) -> str:
    """The inside of a string, with all that JSON forbids there escaped."""
    return _PIECE.sub(_escape, body)


def _escape(found: re.Match[str]) -> str:
    if found["sound"]:
        return found[0]
    # A raw CRLF is the editor's line end, not a part of the text.
    return quote(found[0].replace("\r\n", "\n"))[1:-1]


def _unescaped(text: str, start: int, end: int) -> Flaw | None:
    body = text[start:end]
    first = next((found for found in _PIECE.finditer(body) if not found["sound"]), None)
    if first is None:
        return None
    if first[0] == '"':
        cause = 'A quote inside a string must be written \\".'
    elif first[0] in ("\n", "\r", "\r\n"):
        cause = "A line break inside a string must be written \\n."
    elif "\\" in first[0]:
        cause = "A backslash inside a string, as in a Windows path, must be written twice."
    else:
        cause = f"This control character must be written {_escape(first)} inside a string."
    is_plain = not _LIKE_A_KEY.search(body)
    fix = Fix(
        "Escape the text",
        (Edit(start, end, escaped(_unindented(text, start, body))),),
        is_plain,
        is_plain,
    )
    return Flaw(Span(*first.span()).shifted(start), cause, fix)


def _unindented(text: str, start: int, body: str) -> str:
    """After a line break, an editor repeats the indentation of the line that the string is on."""
    line = text[text.rfind("\n", 0, start) + 1 : start]
    indent = line[: len(line) - len(line.lstrip(" \t"))]
    later_lines = body.split("\n")[1:]
    is_repeated = all(each.startswith(indent) for each in later_lines if each.strip("\r"))
    return body.replace("\n" + indent, "\n") if is_repeated else body
