"""Applies redactions to JSON: to its strings, keys and numbers, and across adjacent text blocks."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, count, groupby, pairwise
from typing import TYPE_CHECKING, Any

from ctxls.core.secrets import REDACTED
from ctxls.core.spans import Edit, apply_edits
from ctxls.core.wire_shape import NO_SHAPE, WireShape

if TYPE_CHECKING:
    from ctxls.core.redaction import Redactions

# Any short string occurs by chance in an image's base64 or in a signature, and must stay there.
_SHORTEST_MATCH_IN_ENCODED_DATA = 16
_ENCODED_DATA = re.compile(r"(?:data:[\w/+.-]+;base64,)?[A-Za-z0-9+/_-]{200,}+={0,2}")
_STRING = r'"(?:[^"\\]++|\\.)*+"'
_SCALAR = re.compile(rf"(?P<scalar>{_STRING}|-?\d[\d.eE+-]*+)(?P<colon>\s*+:)?")


class _Number(str):
    """A number as its source spells it."""


@dataclass(frozen=True)
class JsonRedactor:
    rules: "Redactions"
    shape: WireShape

    def value(self, value: Any, field: str = "") -> Any:
        """`value` itself if nothing in it changes. `field` is the name that it stands under."""
        if isinstance(value, str) and not isinstance(value, _Number):
            return self._string(value, field)
        if isinstance(value, dict):
            return self._object(value, field)
        if isinstance(value, list):
            items = [self.value(item, field) for item in self._across_blocks(value, field)]
            return value if items == value else items
        if value is None or isinstance(value, bool):
            return value
        is_covered = self.rules.covers_number(number := str(value))
        return REDACTED if is_covered and not self.shape.owns(field, number) else value

    def source(self, source: str) -> str:
        """For JSON text or a piece of it. Only the scalars that change are written again."""
        try:
            old = _DECODER.decode(source.strip().strip(","))
            if (new := self.value(old)) is old:
                return source
            changes = zip(_SCALAR.finditer(source), _scalars(old), _scalars(new), strict=True)
            return apply_edits(
                source,
                [Edit(*at.span("scalar"), _as_json(b)) for at, a, b in changes if a != b],
            )
        except (ValueError, RecursionError):
            return self._scalar_by_scalar(source)

    def _scalar_by_scalar(self, source: str) -> str:
        """Needs no structure, so it also serves a fragment, and a key that is given twice."""
        field = ""

        def redacted(found: re.Match[str]) -> str:
            nonlocal field
            try:
                old = _DECODER.decode(found["scalar"])
            except ValueError:
                return self.rules.text(found[0])
            if found["colon"]:
                field, new = old, self._key(old)
            else:
                field, new = "", self.value(old, field)
            return found[0] if new == old else _as_json(new) + (found["colon"] or "")

        return _SCALAR.sub(redacted, source)

    def _object(self, members: dict[str, Any], field: str) -> dict[str, Any]:
        if self.shape.is_data(field, members):
            return JsonRedactor(self.rules, NO_SHAPE)._object(members, "")
        redacted: dict[str, Any] = {}
        numbers = count(2)
        for name, member in members.items():
            # The keys under `properties` are the names of a tool's arguments.
            key = stem = self.rules.text(name) if field == "properties" else self._key(name)
            while key != name and (key in redacted or key in members):
                key = f"{stem} {next(numbers)}"
            redacted[key] = self.value(member, field if self.shape.is_measure(field) else name)
        return members if redacted == members else redacted

    def _key(self, name: str) -> str:
        redacted = self.rules.text(name)
        return name if redacted is name or self.shape.is_name(name) else redacted

    def _string(self, text: str, field: str) -> str:
        redacted = self.rules.text(text)
        if redacted is text or self.shape.owns(field, text) or self._is_chance(text, field):
            return text
        if not _is_json(text) or _is_json(redacted):
            return redacted
        # Arguments must stay valid, though the match is a number or begins inside an escape.
        return self.rules.text(JsonRedactor(self.rules, NO_SHAPE).source(text))

    def _is_chance(self, text: str, field: str) -> bool:
        if self.shape is NO_SHAPE or field in self.shape.text_fields:
            return False
        longest = max(end - start for start, end in self.rules.spans(text))
        return longest < _SHORTEST_MATCH_IN_ENCODED_DATA and bool(_ENCODED_DATA.fullmatch(text))

    def _across_blocks(self, items: list[Any], field: str) -> list[Any]:
        """Redacts what only the join of adjacent text blocks holds."""
        if len(items) < 2:
            return items
        takes_strings = field in self.shape.text_fields
        texts = [_text_of(item, takes_strings) for item in items]
        redacted: list[Any] = []
        for is_text, run in groupby(texts, lambda text: text is not None):
            old = [text or "" for text in run]
            new = across_pieces(self.rules, old) if is_text else old
            blocks = items[len(redacted) : len(redacted) + len(old)]
            redacted += (
                block if after is before else _with_text(block, after)
                for block, before, after in zip(blocks, old, new, strict=True)
            )
        return redacted


def across_pieces(rules: "Redactions", pieces: list[str]) -> list[str]:
    """Each piece gets a marker for its share of a match, since providers refuse an empty block."""
    spans = rules.spans("".join(pieces)) if len(pieces) > 1 else []
    edits: list[list[Edit]] = [[] for _ in pieces]
    bounds, first = list(pairwise(accumulate(map(len, pieces), initial=0))), 0
    for span in spans:
        while bounds[first][1] <= span.start:
            first += 1
        if span.end <= bounds[first][1]:
            continue
        for index in range(first, len(bounds)):
            start, end = bounds[index]
            if start >= span.end:
                break
            if start < end:
                share = max(span.start, start) - start, min(span.end, end) - start
                edits[index].append(Edit(*share, REDACTED))
    return [apply_edits(p, own) if own else p for p, own in zip(pieces, edits, strict=True)]


def _text_field(block: dict[str, Any]) -> str:
    """A message's own `content` is no block's text, but that of a part of pydantic-ai is."""
    return "text" if "text" in block or "role" in block else "content"


def _text_of(item: Any, takes_strings: bool) -> str | None:
    text = item.get(_text_field(item)) if isinstance(item, dict) else takes_strings and item
    return text if type(text) is str else None


def _with_text(item: Any, text: str) -> Any:
    return item | {_text_field(item): text} if isinstance(item, dict) else text


def _scalars(value: Any) -> Iterator[str]:
    """Its keys, strings and numbers, in the order of its source."""
    if isinstance(value, dict):
        value = [each for member in value.items() for each in member]
    if isinstance(value, list):
        for item in value:
            yield from _scalars(item)
    elif isinstance(value, str):
        yield value


class _RepeatedKeyError(ValueError):
    pass


def _unique(members: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(unique := dict(members)) < len(members):
        raise _RepeatedKeyError
    return unique


_DECODER = json.JSONDecoder(
    strict=False, parse_int=_Number, parse_float=_Number, object_pairs_hook=_unique
)


def repeats_a_key(source: bytes) -> bool:
    """If so, decoding hides a value from the redactions."""
    try:
        json.loads(source, object_pairs_hook=_unique)
    except (ValueError, RecursionError) as error:
        return isinstance(error, _RepeatedKeyError)
    return False


def _is_json(text: str) -> bool:
    if not text.lstrip().startswith(("{", "[")):
        return False
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _as_json(text: str) -> str:
    """Half a surrogate pair stays an escape, since UTF-8 cannot hold it."""
    return json.dumps(text, ensure_ascii=False).encode("utf-8", "backslashreplace").decode()
