"""The strings among a call's arguments, which a person can edit as plain text."""

from collections.abc import Iterator
from typing import NamedTuple

from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.core.errors import CtxlsError
from ctxls.core.outline import Part, PartEditing, PartKind
from ctxls.core.spans import Span, apply_edits
from ctxls.formats.json_text.decoder import decode_rest, skip_gap, value_at
from ctxls.formats.json_text.source import Path, Source, rewrite_string


class StringArgument(NamedTuple):
    path: Path
    """The keys and indexes that lead to it. Empty if the arguments are free text."""
    span: Span
    """From its key to its end, within the arguments."""
    length: int

    @property
    def name(self) -> str:
        return name_of(self.path)


def name_of(path: Path) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return "".join(steps).removeprefix(".") or "input"


def editable_calls(snapshot: DocumentSnapshot, index: int) -> list[Part]:
    calls = (part for part in snapshot.parts_at(index) if part.kind is PartKind.ARGUMENTS)
    return [part for part in calls if part.editing is not PartEditing.READ_ONLY]


def arguments_at(snapshot: DocumentSnapshot, offset: int) -> list[tuple[int, StringArgument]]:
    """The one at this offset, or else all of its turn, longest first, with their calls' numbers."""
    document = snapshot.document
    index = document.index_at(offset)
    entry, found = document.blocks[index].entry, []
    for number, part in enumerate(editable_calls(snapshot, index) if entry and entry.calls else ()):
        inside = offset - document.starts[index] - part.span.start
        for argument in string_arguments(snapshot.format.read_part(document, index, part)):
            if argument.span.touches(Span(inside, inside)):
                return [(number, argument)]
            found.append((number, argument))
    return sorted(found, key=lambda each: -each[1].length)


def string_arguments(arguments: str) -> list[StringArgument]:
    """There are none in arguments that start like JSON, but are broken."""
    decoded = decode_rest(arguments, 0)
    if decoded and isinstance(decoded.value, dict):
        return list(_strings(Source(arguments, skip_gap(arguments, 0)), (), decoded.value))
    whole = StringArgument((), Span(0, len(arguments)), len(arguments))
    return [] if arguments.lstrip().startswith("{") else [whole]


def _strings(source: Source, path: Path, value: object) -> Iterator[StringArgument]:
    if isinstance(value, str):
        child = source.child(path)
        yield StringArgument(path, Span(child.key.start, child.value.end), len(value))
    elif isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _strings(source, (*path, key), member)


def read_argument(arguments: str, path: Path) -> str:
    return value_at(arguments, _start(arguments, path))[0] if path else arguments


def with_argument(arguments: str, path: Path, text: str) -> str:
    """All else keeps its bytes."""
    if not path:
        return text
    return apply_edits(arguments, rewrite_string(arguments, _start(arguments, path), text))


def _start(arguments: str, path: Path) -> int:
    if all(each.path != path for each in string_arguments(arguments)):
        raise CtxlsError("That argument is no longer there.")
    return Source(arguments, skip_gap(arguments, 0)).span(path).start
