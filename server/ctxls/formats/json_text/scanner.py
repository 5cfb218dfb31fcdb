"""Says what is wrong with a text that the decoder refused, carrying on after each flaw.

It gives up at a conflict marker or a bracket that does not fit: what follows one is noise.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

from ctxls.core.findings import Fix
from ctxls.core.inert import excerpt
from ctxls.core.limits import MAX_JSON_DEPTH
from ctxls.core.spans import Span
from ctxls.formats.json_text import intruders
from ctxls.formats.json_text.decoder import GAP, STRING, decode_at, skip_gap, value_at
from ctxls.formats.json_text.flaws import Flaw, FlawKind, certain, guess
from ctxls.formats.json_text.source import removal
from ctxls.formats.json_text.strings import StringReader
from ctxls.formats.json_text.writer import quote

_KEY = re.compile(rf"({STRING}){GAP}:")
_KEY_WITHOUT_COLON = re.compile(rf'({STRING})(?=[ \t]*+["\[{{\d][^:\r\n]*+(?:[\r\n]|\Z))')
_MISQUOTED_KEY = re.compile(r"([^\r\n:,\[\]{}]{1,80}):")
_LITERAL = re.compile(
    r'(?:-?(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?(?:[eE][+-]?[0-9]++)?|true|false|null)(?![\w.+"-])'
)
_END_OF_DOCUMENT = re.compile(rf"\]{GAP}\}}{GAP}\{{")
_NO_QUOTES = str.maketrans("", "", intruders.QUOTES + "\\")


class _Expected(Enum):
    ITEM = auto()
    """An element or a key."""
    VALUE = auto()
    """What follows a colon."""
    COMMA = auto()


@dataclass
class _Container:
    closer: str
    keys: set[str] = field(default_factory=set)


def scan_document(text: str, start: int) -> Iterator[Flaw]:
    return _Scanner(text, start, depth=0).flaws()


def scan_elements(text: str, start: int, depth: int) -> Iterator[Flaw]:
    """Scans a stretch from inside an array that lies `depth` containers deep."""
    return _Scanner(text, start, depth).flaws()


class _Scanner:
    def __init__(self, text: str, start: int, depth: int) -> None:
        self._text = text
        self._depth = depth
        self._strings = StringReader(text)
        self._open: list[_Container] = []
        self._expected = _Expected.ITEM
        self._position = self._token_end = start
        self._comma: int | None = None
        self._gave_up = False

    def flaws(self) -> Iterator[Flaw]:
        text = self._text
        while (start := skip_gap(text, self._position)) < len(text):
            self._position = start
            if flaw := intruders.conflict_marker(text, start):
                yield flaw
                return
            if flaw := intruders.between_tokens(text, start):
                self._position = flaw.span.end
                yield flaw
                continue
            yield from self._token(text[start])
            if self._gave_up:
                return
            self._token_end = self._position
            self._comma = start if text[start] == "," else None
        if self._open:
            closers = "".join(container.closer for container in reversed(self._open))
            yield Flaw(
                Span(self._token_end - 1, self._token_end),
                f"{excerpt(closers, 20)} is missing after this. Was the text cut short?",
                guess("Close the brackets", self._token_end, self._token_end, closers),
            )
        elif self._comma == len(text) - 1:
            yield stray_comma(self._comma)

    def _token(self, character: str) -> Iterator[Flaw]:
        if self._expected is _Expected.COMMA and not self._open and not self._depth:
            rest = Span(self._position, len(self._text))
            cause = "The document has ended, so nothing may follow. Was it pasted twice?"
            yield self._give_up(cause, guess("Remove what follows", *rest))
        elif character in "]}":
            yield from self._close(character)
        elif character == ",":
            yield from self._separate()
        else:
            if self._expected is _Expected.COMMA:
                yield missing_comma(self._token_end, self._text[self._position] in '"{[')
            in_object = self._open and self._open[-1].closer == "}"
            is_key = in_object and self._expected is not _Expected.VALUE
            yield from self._key() if is_key else self._value(character, not in_object)

    def _separate(self) -> Iterator[Flaw]:
        if self._expected is _Expected.VALUE:
            yield self._missing_value()
        elif self._expected is _Expected.ITEM:
            yield stray_comma(self._position)
        self._position += 1
        self._expected = _Expected.ITEM

    def _close(self, closer: str) -> Iterator[Flaw]:
        here = self._position
        if self._expected is _Expected.VALUE:
            yield self._missing_value()
        elif self._comma is not None:
            yield stray_comma(self._comma)
        if not self._open and self._depth and _END_OF_DOCUMENT.match(self._text, here):
            yield self._give_up("The document ends here, but more follows. Was it pasted twice?")
        elif not self._open:
            yield self._give_up(
                f"This {closer} closes nothing.", guess("Remove it", here, here + 1)
            )
        elif (due := self._open.pop().closer) != closer:
            cause = f"{due} is due before this {closer}, or a bracket above is missing or extra."
            yield self._give_up(cause, guess(f"Insert {due}", here, here, due))
        self._position += 1
        self._expected = _Expected.COMMA

    def _key(self) -> Iterator[Flaw]:
        text, start = self._text, self._position
        if found := _KEY.match(text, start) or _KEY_WITHOUT_COLON.match(text, start):
            name, end = value_at(text, start)
            if end == found.end():
                fix = certain("Insert a colon", end, end, ":")
                yield Flaw(Span(start, end), "A colon must follow this key.", fix)
        elif found := _MISQUOTED_KEY.match(text, start):
            name, end = found[1].translate(_NO_QUOTES).strip(), found.end(1)
            style = ", not curly ones" if text[start] in intruders.QUOTES[3:] else ""
            cause = f'A key needs one pair of straight double quotes ("){style}.'
            yield Flaw(Span(start, end), cause, certain("Quote the key", start, end, quote(name)))
        else:
            yield self._give_up("A key is due here, or a } is missing above.")
            return
        self._position, self._expected = found.end(), _Expected.VALUE
        if name in self._open[-1].keys:
            yield self._repeated_key(name, Span(start, end))
        self._open[-1].keys.add(name)

    def _repeated_key(self, name: str, key: Span) -> Flaw:
        value = decode_at(self._text, skip_gap(self._text, self._position))
        fix = value and guess("Remove this one", *removal(self._text, Span(key.start, value.end)))
        cause = f'The key "{excerpt(name, 30)}" occurs twice in this object. Keep one.'
        return Flaw(key, cause, fix, FlawKind.REPEATED_KEY)

    def _value(self, character: str, in_array: bool) -> Iterator[Flaw]:
        self._expected = _Expected.COMMA
        if character in "[{":
            self._open.append(_Container("]" if character == "[" else "}"))
            if len(self._open) + self._depth > MAX_JSON_DEPTH:
                cause = f"This nests more than {MAX_JSON_DEPTH} deep, which is the limit."
                yield self._give_up(cause)._replace(kind=FlawKind.DEPTH)
            self._position += 1
            self._expected = _Expected.ITEM
        elif character == '"':
            self._position, flaw = self._strings.read(self._position, in_array)
            if flaw:
                yield flaw
        elif found := _LITERAL.match(self._text, self._position):
            self._position = found.end()
        else:
            flaw = intruders.in_place_of_value(self._text, self._position)
            self._position = flaw.span.end
            yield flaw

    def _missing_value(self) -> Flaw:
        return Flaw(Span(self._token_end - 1, self._token_end), "A value must follow this colon.")

    def _give_up(self, cause: str, fix: Fix | None = None) -> Flaw:
        self._gave_up = True
        return Flaw(Span(self._position, self._position + 1), cause, fix)


def missing_comma(offset: int, is_certain: bool = True) -> Flaw:
    fix = (certain if is_certain else guess)("Insert a comma", offset, offset, ",")
    return Flaw(Span(offset - 1, offset), "A comma must follow this.", fix)


def stray_comma(offset: int) -> Flaw:
    cause = "A comma may only stand between two items. Remove this one."
    return Flaw(Span(offset, offset + 1), cause, certain("Remove the comma", offset, offset + 1))
