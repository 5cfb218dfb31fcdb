"""Finds and edits the values in a valid JSON text. Only the containers on a path are scanned."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

from ctxls.core.alignment import differing_middle
from ctxls.core.spans import Edit, Span
from ctxls.formats.json_text.decoder import skip_gap, value_at
from ctxls.formats.json_text.writer import Layout, margin_at, quote

Path = tuple[str | int, ...]

_ESCAPE = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.")


class Child(NamedTuple):
    """A member of an object, or an element of an array, whose `key` is then its value."""

    name: str | int
    key: Span
    value: Span


class Source:
    """The value that starts at `start`. A path that is given must exist in it."""

    def __init__(self, text: str, start: int) -> None:
        self.text = text
        self.start = start
        self._children: dict[Path, dict[str | int, Child]] = {}

    @cached_property
    def layout(self) -> Layout:
        return Layout.of(self.text, self.start)

    def children(self, path: Path) -> dict[str | int, Child]:
        """Of a repeated key, the last occurrence counts, as it does in the decoded value."""
        if path not in self._children:
            found = _scan_children(self.text, self.span(path).start if path else self.start)
            self._children[path] = {child.name: child for child in found}
        return self._children[path]

    def child(self, path: Path) -> Child:
        return self.children(path[:-1])[path[-1]]

    def span(self, path: Path) -> Span:
        if path:
            return self.child(path).value
        return Span(self.start, value_at(self.text, self.start)[1])

    def mark(self, path: Path) -> Span:
        """What to underline for a value: a container is too large, so its key or its bracket."""
        start = self.span(path).start if path else self.start
        if self.text[start] not in "[{":
            return self.span(path)
        return (
            self.child(path).key if path and isinstance(path[-1], str) else Span(start, start + 1)
        )

    def replace(self, path: Path, value: Any) -> Edit:
        span = self.span(path)
        return Edit(*span, self.layout.write(value, margin_at(self.text, span.start)))

    def remove(self, path: Path) -> Edit:
        child = self.child(path)
        return removal(self.text, Span(child.key.start, child.value.end))

    def add(self, path: Path, key: str, model: dict[str, Any]) -> Edit:
        """Gives the object at `path` the member `key` of `model`, in its place there."""
        children = self.children(path)
        if not children:
            return self.replace(path, model)
        keys = list(model)
        earlier = [children[name] for name in keys[: keys.index(key)] if name in children]
        first = min(child.key.start for child in children.values())
        margin = margin_at(self.text, first)
        member = self.layout.member(key, model[key], margin)
        if earlier:
            end = earlier[-1].value.end
            return Edit(end, end, self.layout.separator(margin) + member)
        return Edit(first, first, member + self.layout.separator(margin))

    def rebuild(self, path: Path, elements: Sequence[Span | dict[str, Any]]) -> Edit:
        """Makes an array of stretches of this text, which keep their bytes, and new objects."""
        span = self.span(path)
        margin = margin_at(self.text, span.start)
        items = [
            self.text[slice(*element)]
            if isinstance(element, Span)
            else self.layout.write(element, margin + self.layout.indent)
            for element in elements
        ]
        return Edit(*span, self.layout.enclose("[]", items, margin))


def removal(text: str, item: Span) -> Edit:
    """Takes a member or an element away, with one of the commas beside it."""
    before = text[: item.start].rstrip()
    if before.endswith(","):
        return Edit(len(before) - 1, item.end, "")
    after = skip_gap(text, item.end)
    return Edit(
        item.start, skip_gap(text, after + 1) if text[after : after + 1] == "," else after, ""
    )


def rewrite_string(text: str, start: int, new: str) -> list[Edit]:
    """Sets the string that opens at `start`. What stays at its two ends keeps its spelling."""
    old, _ = value_at(text, start)
    if old == new:
        return []
    change = differing_middle(old, new)
    first = _advance(text, start + 1, change.old_start)
    last = _advance(text, first, change.old_end - change.old_start)
    return [Edit(first, last, quote(new[change.new_start : change.new_end])[1:-1])]


def _advance(text: str, position: int, characters: int) -> int:
    """The offset in a string's source that lies so many decoded characters further on."""
    end = position + characters
    for escape in _ESCAPE.finditer(text, position):
        if escape.start() >= end:
            break
        end += len(escape[0]) - 1
    return end


def _scan_children(text: str, start: int) -> list[Child]:
    children: list[Child] = []
    position = skip_gap(text, start + 1)
    while text[position] not in "]}":
        name, end = value_at(text, position)
        key = value = Span(position, end)
        if text[start] == "{":
            position = skip_gap(text, skip_gap(text, end) + 1)
            value = Span(position, value_at(text, position)[1])
        children.append(Child(name if text[start] == "{" else len(children), key, value))
        position = skip_gap(text, value.end)
        if text[position] == ",":
            position = skip_gap(text, position + 1)
    return children
