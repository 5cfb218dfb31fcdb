"""Finds and masks credentials.

The search runs at every keystroke, so it cannot afford a pass over the text for each shape. It
makes one for each of a few *anchors*: characters that are rare in prose, of which every prefix
holds one. A pattern that starts with a literal character skips to it at once, and only there does
it look around for a whole prefix. A shape's own pattern runs where its prefix stands.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from ctxls.core.secret_shapes import SHAPES, URL_PASSWORD, Shape
from ctxls.core.spans import Edit, Span, apply_edits

REDACTED = "[REDACTED]"

_ANCHORS = "JAG:_-."
_INSIDE_A_WORD = re.compile(r"(?<=[A-Za-z0-9])(?<!\\[nrt])(?<!%[0-9A-F]{2})\w")
_STAND_IN_PASSWORD = re.compile(
    r"(?:my|your|the|db)?[_-]?(?:pass|passwd|password|pwd|secret|token|changeme|example)"
    r"|\$\w+|\$\(.*|%\w+%?|%\(\w+\)s|x-oauth-basic|[x*.…]+",
    re.IGNORECASE,
)
_FEWEST_DISTINCT_CHARACTERS = 6
_SHOWN_CHARACTERS = 4


class Secret(NamedTuple):
    kind: str
    span: Span
    masked: str
    """What may be shown in its place: at most the start of its issuer's prefix."""


def find_secrets(text: str) -> tuple[Secret, ...]:
    """In the order of the text. No two overlap."""
    anchors = [
        (found.start(), prefixes[found.lastindex - 1])
        for anchor, search, prefixes in _searches()
        if anchor in text
        for found in search.finditer(text)
        if found.lastindex
    ]
    if not anchors:
        return ()
    starts = sorted((at - _anchor_index(prefix), prefix) for at, prefix in anchors)
    secrets: list[Secret] = []
    for secret in sorted(_matches(text, starts), key=lambda each: each.span.start):
        if secrets and secret.span.start < secrets[-1].span.end:
            span = Span(secrets[-1].span.start, max(secret.span.end, secrets[-1].span.end))
            secrets[-1] = secrets[-1]._replace(span=span)
        else:
            secrets.append(secret)
    return tuple(secrets)


def mask_secrets(text: str) -> str:
    if not (secrets := find_secrets(text)):
        return text
    return apply_edits(text, (Edit(*secret.span, secret.masked) for secret in secrets))


def _matches(text: str, starts: list[tuple[int, str]]) -> Iterator[Secret]:
    matched_to: dict[str, int] = {}
    for start, prefix in starts:
        if start < matched_to.get(prefix, 0) or _INSIDE_A_WORD.match(text, start):
            continue
        for shape, pattern in _patterns(prefix):
            if found := pattern.match(text, start):
                matched_to[prefix] = found.end()
                group = found.lastindex or 0
                if not _is_placeholder(shape, found, found[group]):
                    shown = "" if group else found[0][:_SHOWN_CHARACTERS]
                    yield Secret(shape.kind, Span(*found.span(group)), shown + "…")
                break


def _is_placeholder(shape: Shape, found: re.Match[str], secret: str) -> bool:
    if shape is URL_PASSWORD:
        repeats_user = found[0].startswith(f"://{secret}:")
        return repeats_user or bool(_STAND_IN_PASSWORD.fullmatch(secret))
    varying_half = secret[len(secret) // 2 :]
    is_example = secret.endswith(("EXAMPLE", "EXAMPLEKEY"))
    return is_example or len(set(varying_half)) < _FEWEST_DISTINCT_CHARACTERS


@cache
def _patterns(prefix: str) -> list[tuple[Shape, re.Pattern[str]]]:
    """The shapes that a text with this prefix may have."""
    return [
        (shape, re.compile(f"{re.escape(own)}(?:{shape.rest})", re.ASCII))
        for shape in SHAPES
        for own in shape.prefixes
        if own.startswith(prefix) or prefix.startswith(own)
    ]


@cache
def _anchor_index(prefix: str) -> int:
    anchor = next(each for each in _ANCHORS if each in prefix)
    return prefix.rindex(anchor)


@cache
def _searches() -> list[tuple[str, re.Pattern[str], list[str]]]:
    """For each anchor, a pattern whose nth group matches where the nth prefix stands."""
    by_anchor: dict[str, list[str]] = {}
    for prefix in dict.fromkeys(prefix for shape in SHAPES for prefix in shape.prefixes):
        by_anchor.setdefault(prefix[_anchor_index(prefix)], []).append(prefix)
    return [(anchor, _search(anchor, prefixes), prefixes) for anchor, prefixes in by_anchor.items()]


def _search(anchor: str, prefixes: list[str]) -> re.Pattern[str]:
    halves = [
        (each[: _anchor_index(each) + 1], each[_anchor_index(each) + 1 :]) for each in prefixes
    ]
    exact = "|".join(f"(?<={re.escape(head)}){re.escape(tail)}()" for head, tail in halves)
    # One look at the two characters before the anchor rules out most places at once.
    is_possible = ""
    if all(len(head) > 2 for head, _ in halves):
        first, second = (re.escape("".join(head[at] for head, _ in halves)) for at in (-3, -2))
        endings = "|".join(sorted({re.escape(head[-3:]) for head, _ in halves}))
        is_possible = f"(?<=[{first}][{second}].)(?<={endings})"
    return re.compile(f"{re.escape(anchor)}{is_possible}(?:{exact})")
