"""A session's lasting redactions, and where they match."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ctxls.core.json_escapes import source_spans, unescaped
from ctxls.core.json_redaction import JsonRedactor
from ctxls.core.lines import with_lf
from ctxls.core.secrets import REDACTED, find_secrets
from ctxls.core.spans import Edit, Span, apply_edits
from ctxls.core.wire_shape import NO_SHAPE, WireShape

SHORTEST_LITERAL = 4
# A tool's arguments are JSON text, which may hold JSON, and which a quoted history quotes again.
_DEEPEST_ESCAPING = 6
_FRACTION = re.compile(r"-?\d+(?:\.\d+(?:[eE][+-]?\d+)?|[eE][+-]?\d+)")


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
    def _spellings(self) -> set[str]:
        plain = {with_lf(literal) for literal in self.literals}
        return {*self.literals, *plain, *(each.replace("\n", "\r\n") for each in plain)}

    @cached_property
    def _fractions(self) -> set[float]:
        return {float(each) for each in self.literals if _FRACTION.fullmatch(each)}

    def spans(self, text: str) -> list[Span]:
        """In order, and with no overlap."""
        spans: list[Span] = []
        for span in sorted(self._matches(text, _DEEPEST_ESCAPING)):
            if spans and span.start < spans[-1].end:
                spans[-1] = Span(spans[-1].start, max(span.end, spans[-1].end))
            elif not _is_inside_marker(text, span):
                spans.append(span)
        return spans

    def _matches(self, text: str, depth: int) -> list[Span]:
        found = [secret.span for secret in find_secrets(text)] if self.covers_secrets else []
        for spelling in self._spellings:
            if spelling in text:
                found += (Span(*each.span()) for each in re.finditer(re.escape(spelling), text))
        plain = unescaped(text) if depth and "\\" in text else text
        if len(plain) < len(text) and (escaped := self._matches(plain, depth - 1)):
            found += source_spans(text, escaped)
        return found

    def covers_number(self, number: str) -> bool:
        """A fraction also counts by its value, since decoding and writing it may respell it."""
        if not _FRACTION.fullmatch(number):
            return bool(self.spans(number))
        return float(number) in self._fractions or bool(self.spans(f"{number} {float(number)}"))

    def text(self, text: str) -> str:
        spans = self.spans(text)
        return apply_edits(text, (Edit(*span, REDACTED) for span in spans)) if spans else text

    def value(self, value: Any, shape: WireShape = NO_SHAPE) -> Any:
        """JSON data, which is returned itself if nothing in it changes."""
        return JsonRedactor(self, shape).value(value) if self else value

    def json_source(self, source: str, shape: WireShape = NO_SHAPE) -> str:
        """As `value`, for JSON text or a piece of it. All that does not change keeps its bytes."""
        return JsonRedactor(self, shape).source(source) if self else source


def _is_inside_marker(text: str, span: Span) -> bool:
    """Otherwise a literal such as `DACT` would change a text each time that it is redacted."""
    return text.find(REDACTED, max(span.end - len(REDACTED), 0), span.start + len(REDACTED)) >= 0
