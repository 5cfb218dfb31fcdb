"""What a deep trim takes besides tool outputs: thinking, arguments, images and pasted blocks."""

import json
import re
from collections.abc import Iterator

from ctxls.analysis.outputs import PartMove, call_behind, file_for
from ctxls.analysis.pointers import argument_pointer, image_pointer, is_pointer, text_pointer
from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.core.errors import CtxlsError
from ctxls.core.outline import Part, PartEditing
from ctxls.core.spans import Edit, Span, apply_edits
from ctxls.formats.json_text.decoder import decode_rest, skip_gap
from ctxls.formats.json_text.source import Path, Source

SMALLEST_PASTED_BLOCK = 4000
_KEPT_AROUND_A_BLOCK = 400
_LARGEST_KEPT_COLLECTION = 1000
_DEEPEST_SEARCHED_VALUE = 6
_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_FENCE = re.compile(r"^ {0,3}(`{3,}|~{3,})[^\r\n]*(?:\r?\n|\Z)", re.MULTILINE)
_PARAGRAPH = re.compile(r"^(?:[^\S\n]*+\S[^\n]*+(?:\n|\Z))++", re.MULTILINE)


def drop_thinking(
    snapshot: DocumentSnapshot, index: int, part: Part, folder: str
) -> PartMove | None:
    """No pointer is left, since a model does not go back to read its own thinking."""
    text = snapshot.format.read_part(snapshot.document, index, part)
    source = snapshot.document.blocks[index].text[part.span.start : part.span.end]
    text = snapshot.facts.hidden_text.texts.get(source, text)
    return PartMove(index, part, text, {}, snapshot.removal(index, [part]), part.size)


def move_image(snapshot: DocumentSnapshot, index: int, part: Part, folder: str) -> PartMove | None:
    entry = snapshot.document.blocks[index].entry
    references = (each for each in entry.images if each.span.touches(part.span)) if entry else ()
    image_id = next((each.id for each in references), "")
    image = snapshot.facts.images.get(image_id)
    if image is None or not (path := image_file(image_id, image.media_type, folder)):
        return None
    try:
        data = image.load()
    except (CtxlsError, OSError):
        return None
    line_end = "\r\n" if snapshot.document.has_carriage_return else "\n"
    pointer = image_pointer(path, line_end, call_behind(snapshot, index, part), len(data))
    edit = Edit(*part.span.shifted(snapshot.document.starts[index]), pointer)
    return PartMove(index, part, image.origin, {path: data}, [edit], part.size - len(pointer))


def image_file(image_id: str, media_type: str, folder: str) -> str | None:
    """None for a type that agents do not read."""
    is_readable = media_type in _IMAGE_TYPES
    return f"{folder}{image_id[:16]}.{media_type.removeprefix('image/')}" if is_readable else None


def move_arguments(
    snapshot: DocumentSnapshot, index: int, part: Part, folder: str
) -> PartMove | None:
    text = snapshot.format.read_part(snapshot.document, index, part)
    is_json = part.editing is not PartEditing.ANY_TEXT
    shortened, files = shortened_arguments(text, folder, is_json=is_json)
    if not files:
        return None
    edits = snapshot.format.replace_part(snapshot.document, index, part, shortened)
    return PartMove(index, part, text, files, edits, len(text) - len(shortened))


def shortened_arguments(text: str, folder: str, *, is_json: bool) -> tuple[str, dict[str, bytes]]:
    """Only long values move. The keys and the short values stay, so the call is still valid."""
    if not is_json and not is_pointer(text):
        path, data = file_for(text, folder)
        return argument_pointer(text, path), {path: data}
    if not is_json or not (decoded := decode_rest(text, 0)):
        return text, {}
    moved = list(_moved_values(Source(text, skip_gap(text, 0)), (), decoded.value, folder))
    files = {path: data for _, path, data in moved}
    return apply_edits(text, (edit for edit, _, _ in moved)), files


def _moved_values(
    source: Source, path: Path, value: object, folder: str
) -> Iterator[tuple[Edit, str, bytes]]:
    """A list or an object that stays long after its strings have moved goes whole, as JSON."""
    span = source.span(path)
    length = span.end - span.start
    if length <= len(folder) or not isinstance(value, str | dict | list):
        return
    if isinstance(value, str):
        text, suffix = value, ".txt"
    else:
        members = value.items() if isinstance(value, dict) else enumerate(value)
        inner = [
            moved
            for key, member in (members if len(path) < _DEEPEST_SEARCHED_VALUE else ())
            for moved in _moved_values(source, (*path, key), member, folder)
        ]
        saved = sum(edit.end - edit.start - len(edit.text) for edit, _, _ in inner)
        if not path or length - saved <= _LARGEST_KEPT_COLLECTION:
            yield from inner
            return
        text, suffix = source.text[span.start : span.end], ".json"
    file, data = file_for(text, folder, suffix)
    pointer = json.dumps(argument_pointer(text, file), ensure_ascii=False)
    if path and length > 1.25 * len(pointer) and not is_pointer(text):
        yield Edit(*span, pointer), file, data


def move_pasted_blocks(
    snapshot: DocumentSnapshot, index: int, part: Part, folder: str
) -> PartMove | None:
    """What the user wrote around the blocks stays."""
    text = snapshot.format.read_part(snapshot.document, index, part)
    files, pointers = {}, []
    for start, end in _pasted_blocks(text):
        path, files[path] = file_for(text[start:end], folder)
        pointer = text_pointer("text", text[start:end], path)
        is_mid_line = text[end : end + 1] not in ("", "\r", "\n")
        pointers.append(Edit(start, end, pointer + "\n" * is_mid_line))
    if not pointers:
        return None
    shortened = apply_edits(text, pointers)
    edits = snapshot.format.replace_part(snapshot.document, index, part, shortened)
    first = text[pointers[0].start : pointers[0].end]
    return PartMove(index, part, first, files, edits, len(text) - len(shortened))


def _pasted_blocks(text: str) -> list[Span]:
    """Fenced blocks if there are any, or else long runs of lines, or else the message's middle."""
    paragraphs = (_middle(text, Span(*found.span())) for found in _PARAGRAPH.finditer(text))
    for spans in (_fenced(text), paragraphs, [_middle(text, Span(0, len(text)))]):
        if large := [span for span in spans if span.end - span.start >= SMALLEST_PASTED_BLOCK]:
            return [Span(start, start + len(text[start:end].rstrip())) for start, end in large]
    return []


def _fenced(text: str) -> Iterator[Span]:
    opening = None
    for fence in _FENCE.finditer(text):
        if opening is None:
            opening = fence
        elif fence[0].strip() == fence[1] and fence[1].startswith(opening[1]):
            yield Span(opening.end(), fence.start())
            opening = None


def _middle(text: str, span: Span) -> Span:
    """Without both ends, where a person says what the block is and what to do with it."""
    start, end = span.start + _KEPT_AROUND_A_BLOCK, span.end - _KEPT_AROUND_A_BLOCK
    line_start = text.find("\n", start, start + SMALLEST_PASTED_BLOCK) + 1
    line_end = text.rfind("\n", max(end - SMALLEST_PASTED_BLOCK, 0), max(end, 0))
    return Span(line_start or start, line_end if line_end > 0 else end)
