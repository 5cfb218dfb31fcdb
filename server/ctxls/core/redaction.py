"""A session's lasting redactions, and how they apply to text and to JSON."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ctxls.core.lines import with_lf
from ctxls.core.secrets import REDACTED, find_secrets
from ctxls.core.spans import Edit, Span, apply_edits

SHORTEST_LITERAL = 4
# Any short string occurs by chance in an image's base64 or in a signature, and must stay there.
_SHORTEST_LITERAL_IN_ENCODED_DATA = 16
_ENCODED_DATA = re.compile(r"(?:data:[\w/+.-]+;base64,)?[A-Za-z0-9+/_-]{200,}+={0,2}")
_LONGEST_SHAPE_WORD = 23
_JSON_STRING = re.compile(r'(?P<string>"(?:[^"\\]++|\\.)*+")(?P<colon>\s*+:)?')


@dataclass(frozen=True)
class Redactions:
    literals: tuple[str, ...] = ()
    covers_secrets: bool = False
    """Every known shape of credential is redacted too."""

    def __bool__(self) -> bool:
        return bool(self.literals) or self.covers_secrets

    @property
    def count(self) -> int:
        return len(self.literals) + self.covers_secrets

    def __repr__(self) -> str:
        return f"Redactions({len(self.literals)} literals, covers_secrets={self.covers_secrets})"

    def __or__(self, other: "Redactions") -> "Redactions":
        literals = tuple(dict.fromkeys([*self.literals, *other.literals]))
        return Redactions(literals, self.covers_secrets or other.covers_secrets)

    @cached_property
    def _spellings(self) -> list[str]:
        """A tool's arguments are JSON text, which a quoted history may quote once more."""
        plain = {with_lf(literal) for literal in self.literals}
        spellings = {*self.literals, *plain, *(each.replace("\n", "\r\n") for each in plain)}
        for _ in range(2):
            spellings |= {
                json.dumps(each, ensure_ascii=is_ascii)[1:-1]
                for each in spellings
                for is_ascii in (False, True)
            }
        return sorted(spellings)

    def spans(self, text: str) -> list[Span]:
        """In order, and with no overlap."""
        found = [secret.span for secret in find_secrets(text)] if self.covers_secrets else []
        for spelling in self._spellings:
            if spelling in text and not _is_chance(spelling, text):
                found += (Span(*each.span()) for each in re.finditer(re.escape(spelling), text))
        spans: list[Span] = []
        for span in sorted(found):
            if spans and span.start < spans[-1].end:
                spans[-1] = Span(spans[-1].start, max(span.end, spans[-1].end))
            elif not _is_inside_marker(text, span):
                spans.append(span)
        return spans

    def text(self, text: str) -> str:
        spans = self.spans(text)
        return apply_edits(text, (Edit(*span, REDACTED) for span in spans)) if spans else text

    def json_source(self, source: str, kept_fields: frozenset[str] = frozenset()) -> str:
        """As `value`, for JSON text or a piece of it. Only strings that change are rewritten."""
        name = ""

        def redacted(found: re.Match[str]) -> str:
            nonlocal name
            try:
                value = json.loads(found["string"], strict=False)
            except ValueError:
                return self.text(found[0])
            if found["colon"]:
                name, new = value, self._name(value)
            else:
                name, new = "", self._member(name, value, kept_fields)
            return found[0] if new == value else _as_json(new) + (found["colon"] or "")

        return _JSON_STRING.sub(redacted, source) if self else source

    def value(self, value: Any, kept_fields: frozenset[str] = frozenset()) -> Any:
        """JSON data, which is returned itself if nothing in it changes.

        The values of `kept_fields` give a message its shape, and stay if they are single words.
        """
        if isinstance(value, str):
            return self._string(value)
        if isinstance(value, list):
            items = [self.value(item, kept_fields) for item in value]
            return value if items == value else items
        if isinstance(value, dict):
            members = {
                self._name(name): self._member(name, member, kept_fields)
                for name, member in value.items()
            }
            return value if members == value else members
        return value

    def _member(self, name: str, value: Any, kept_fields: frozenset[str]) -> Any:
        is_word = isinstance(value, str) and len(value) <= _LONGEST_SHAPE_WORD
        return value if is_word and name in kept_fields else self.value(value, kept_fields)

    def _string(self, text: str) -> str:
        redacted = self.text(text)
        if redacted is text or not text.lstrip().startswith("{") or not _is_json(text):
            return redacted
        # Arguments must stay valid, and a match may begin in the middle of an escape.
        return redacted if _is_json(redacted) else self.json_source(text)

    def _name(self, name: str) -> str:
        """A short one belongs to the wire format, even if it happens to hold a literal."""
        return self.text(name) if len(name) >= _SHORTEST_LITERAL_IN_ENCODED_DATA else name


def _is_chance(spelling: str, text: str) -> bool:
    is_short = len(spelling) < _SHORTEST_LITERAL_IN_ENCODED_DATA
    return is_short and bool(_ENCODED_DATA.fullmatch(text))


def _is_inside_marker(text: str, span: Span) -> bool:
    """Otherwise a literal such as `DACT` would change a text each time that it is redacted."""
    return text.find(REDACTED, max(span.end - len(REDACTED), 0), span.start + len(REDACTED)) >= 0


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _as_json(text: str) -> str:
    """Half a surrogate pair stays an escape, since UTF-8 cannot hold it."""
    return json.dumps(text, ensure_ascii=False).encode("utf-8", "backslashreplace").decode()
