"""The words that stand in for what was moved to a file: writing, following and undoing them."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.core.inert import counted, excerpt
from ctxls.core.lines import count_line_ends
from ctxls.core.moved_files import INTRODUCTION_END, MovedFile, Pointer, find_pointers
from ctxls.core.outline import Part, PartEditing
from ctxls.core.spans import Edit, Span
from ctxls.formats.text import syntax

LEAST_SAVING = 40
"""Something that is hardly longer than its pointer is of more use in place."""
_LONG_TEXT = 2000
_LONGEST_POINTER = 1000
_BRIEF_EXCERPT = 32
_OPENING = "[This "
_INTRODUCTION = (
    r"\[This (?:output|text|image)(?:(?!\[This )[^\r\n]){0,400}?"
    rf"{re.escape(INTRODUCTION_END)}\r?\n"
)


class PointerLink(NamedTuple):
    block: int
    span: Span
    """The path, in the document."""
    file: MovedFile


def text_pointer(noun: str, text: str, path: str, call: str | None = None) -> str:
    """Says enough for a model to tell whether it needs the text again. `call` must be inert."""
    return f"{_introduction(noun, call, _description(text))}\n{path}"


def image_pointer(path: str, line_end: str, call: str | None, byte_count: int) -> str:
    return f"{_introduction('image', call, counted(byte_count, 'byte'))}{line_end}{path}"


def argument_pointer(text: str, path: str) -> str:
    """Its own call shows the tool and the file, and may have many values of middling length."""
    description = f" ({_description(text)})" if len(text) >= _LONG_TEXT else ""
    return f"[Moved to {path}{description}]"


def is_pointer(text: str) -> bool:
    """A history that was written back holds them, and a pointer to a pointer helps nobody."""
    is_short = len(text) <= _LONGEST_POINTER
    return is_short and text.startswith((_OPENING, "[Moved to ")) and bool(find_pointers(text))


def _introduction(noun: str, call: str | None, description: str) -> str:
    subject = f"{noun} of {call} ({description})" if call else f"{noun} ({description})"
    return f"{_OPENING}{subject.replace(_OPENING, '(This ')}{INTRODUCTION_END}"


def _description(text: str) -> str:
    """Briefer for a short text, of which a long pointer would take back too much."""
    lines = counted(count_line_ends(text.strip()) + 1, "line")
    first_line = text.lstrip().partition("\n")[0]
    if len(text) < _LONG_TEXT:
        return f'{lines}: "{excerpt(first_line, _BRIEF_EXCERPT)}"'
    return f'{lines}, {round(len(text) / 1000):,} kB: "{excerpt(first_line)}"'


def links_in(
    snapshot: DocumentSnapshot, index: int, pointers: Iterable[Pointer]
) -> Iterator[PointerLink]:
    """Those of a block's pointers whose files exist."""
    text = snapshot.document.blocks[index].text
    for name, (start, end) in pointers:
        if file := snapshot.facts.moved_file(name):
            spellings = (file.path, _escaped(file.path))
            whole = (end - len(path) for path in spellings if text.endswith(path, 0, end))
            span = Span(next(whole, start), end)
            yield PointerLink(index, span.shifted(snapshot.document.starts[index]), file)


def links(
    snapshot: DocumentSnapshot, indexes: Iterable[int] | None = None
) -> Iterator[PointerLink]:
    document = snapshot.document
    for index in document.columns.where("pointers") if indexes is None else indexes:
        yield from links_in(snapshot, index, document.blocks[index].pointers)


def link_at(snapshot: DocumentSnapshot, offset: int) -> PointerLink | None:
    nearby = links(snapshot, [snapshot.document.index_at(offset)])
    return next((link for link in nearby if link.span.touches(Span(offset, offset))), None)


def returnable(
    snapshot: DocumentSnapshot, indexes: Iterable[int]
) -> Iterator[tuple[PointerLink, Part]]:
    """The links that stand in for their files. A path that is merely mentioned is not one."""
    document = snapshot.document
    for link in links(snapshot, indexes):
        here = link.span.shifted(-document.starts[link.block])
        for part in snapshot.parts_at(link.block):
            if part.span.touches(here) and part.editing in (
                PartEditing.ANY_TEXT,
                PartEditing.JSON_OBJECT,
            ):
                text = snapshot.format.read_part(document, link.block, part)
                if _pattern(link.file, part).search(text):
                    yield link, part


def put_back(
    snapshot: DocumentSnapshot,
    chosen: Iterable[tuple[PointerLink, Part]],
    read: Callable[[str], str],
) -> list[Edit]:
    """Takes what `returnable` gave, and a way to read a file's text."""
    format, document = snapshot.format, snapshot.document
    edits: list[Edit] = []
    files: dict[tuple[int, Part], list[MovedFile]] = {}
    for link, part in chosen:
        files.setdefault((link.block, part), []).append(link.file)
    for (index, part), of_part in files.items():
        text = format.read_part(document, index, part)
        image_lines = {}
        for file in dict.fromkeys(of_part):
            if file.path.endswith((".txt", ".json")):
                content = read(file.path)
                if part.editing is PartEditing.JSON_OBJECT and file.path.endswith(".txt"):
                    content = f'"{_escaped(content)}"'
                text = content.join(_pattern(file, part).split(text))
            elif image_id := _image_id(snapshot, file):
                image_lines[_pattern(file, part)] = syntax.image_line(image_id)
        for edit in format.replace_part(document, index, part, text):
            # `replace_part` would escape an image's line, so that goes into the finished source.
            for pattern, line in image_lines.items():
                edit = edit._replace(text=pattern.sub(line, edit.text))
            edits.append(edit)
    return edits


def _pattern(file: MovedFile, part: Part) -> re.Pattern[str]:
    """A pointer of release 0.2 has no description."""
    if part.editing is PartEditing.JSON_OBJECT:
        path = re.escape(_escaped(file.path))
        return re.compile(rf'"\[Moved to {path}(?: \((?:[^"\\]|\\.){{0,400}}\))?\]"')
    path = re.escape(file.path)
    return re.compile(rf'{_INTRODUCTION}{path}|\[Moved to {path}(?: \([^\r\n]{{0,200}}"\))?\]')


def _image_id(snapshot: DocumentSnapshot, file: MovedFile) -> str | None:
    """A moved image is named after the start of its ID."""
    start = file.path.rpartition(".")[0][-16:]
    return next((each for each in snapshot.facts.images if each.startswith(start)), None)


def _escaped(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]
