"""Names what people and their tools put into JSON by mistake."""

import re
import unicodedata

from ctxls.core.inert import excerpt
from ctxls.core.spans import Span
from ctxls.formats.json_text.flaws import Flaw, certain, guess
from ctxls.formats.json_text.strings import escaped

QUOTES = "\"'`\u2018\u2019\u201c\u201d\u201e"

_LONGEST_MISQUOTED = 4000
_BETWEEN_TOKENS = re.compile(
    r"(?P<comment>(?://|#)[^\r\n]*+|/\*(?s:.*?)(?:\*/|\Z))"
    r"|(?P<fence>(?:```|~~~)[\w`~]*+(?:\r\n?|\n)?)"
    r"|(?P<mark>\ufeff++)"
    r"|(?P<space>(?:[^\S \t\r\n]|[\x00-\x08\x0e-\x1f\u200b-\u200f\u2060])++)"
)
_OTHER_QUOTED = re.compile(
    rf"[{QUOTES[1:]}]([^\r\n]{{0,{_LONGEST_MISQUOTED}}}?)[{QUOTES}]"
    rf"(?=[ \t]*+(?:,?[ \t]*+(?:[\r\n]|\Z)|[\]}}]|,[ ]?[{QUOTES}]))"
)
_WORDS = re.compile(r'[^\r\n"]*+"(?=,?[ \t]*+[\r\n])|.[^\r\n,\[\]{}"]*+')
_CONFLICT_MARKER = re.compile(r"(?:<{7}|={7}|>{7})[^\r\n]*+")
_FOREIGN_LITERALS = {"True": "true", "False": "false", "None": "null"}
_PADDED_NUMBER = re.compile("0+([0-9]+)")


def between_tokens(text: str, position: int) -> Flaw | None:
    """Something here that can be skipped like whitespace."""
    found = _BETWEEN_TOKENS.match(text, position)
    if not found:
        return None
    span = Span(*found.span())
    match found.lastgroup:
        case "comment":
            cause = "JSON has no comments. Remove this one, or put its words in a note."
            return Flaw(span, cause, certain("Remove the comment", *span))
        case "fence":
            cause = "A Markdown code fence is not JSON. Remove it."
            return Flaw(span, cause, certain("Remove the fence", *span))
        case "mark":
            cause = "Only one byte order mark is allowed, at the very start. Remove this one."
            return Flaw(span, cause, certain("Remove the byte order mark", *span))
    name = f"U+{ord(found[0][0]):04X} {unicodedata.name(found[0][0], '')}".rstrip()
    cause = f"{name} is not whitespace in JSON. Use a plain space."
    return Flaw(span, cause, certain("Use a plain space", *span, " "))


def conflict_marker(text: str, position: int) -> Flaw | None:
    found = _CONFLICT_MARKER.match(text, position)
    cause = "A merge left conflict markers here. Keep one side, and remove them."
    return Flaw(Span(*found.span()), cause) if found else None


def in_place_of_value(text: str, position: int) -> Flaw:
    if found := _OTHER_QUOTED.match(text, position):
        style = "single quotes or backticks" if found[0][0] in "'`" else "curly quotes"
        return Flaw(
            Span(*found.span()),
            f'A string needs straight double quotes ("), not {style}.',
            certain("Use straight quotes", *found.span(), f'"{escaped(found[1])}"'),
        )
    found = _WORDS.match(text, position)
    words = (found[0].rstrip() if found else "") or text[position]
    span = Span(position, position + len(words))
    padded = _PADDED_NUMBER.fullmatch(words)
    if spelling := padded[1] if padded else _FOREIGN_LITERALS.get(words):
        cause = f"JSON spells this value {excerpt(spelling)}."
        return Flaw(span, cause, certain("Correct the spelling", *span, spelling))
    string = '"' + escaped(words.removesuffix('"')) + '"'
    cause = f"{excerpt(words, 30)} is not a JSON value. Text needs double quotes around it."
    return Flaw(span, cause, guess("Put it in quotes", *span, string))
