"""What to say about the place under the pointer. Every line is plain text."""

from typing import NamedTuple

from ctxls.analysis.sizes import Row, about, row_at
from ctxls.analysis.snapshot import Snapshot
from ctxls.core.facts import Image
from ctxls.core.inert import counted, excerpt
from ctxls.core.outline import ImageReference
from ctxls.core.spans import Span
from ctxls.core.tokens import size_of


class Hover(NamedTuple):
    span: Span
    title: str
    lines: list[str]
    image: Image | None = None


def hover(snapshot: Snapshot, offset: int) -> Hover | None:
    row = row_at(snapshot, snapshot.document.index_at(offset))
    if row is None:
        return None
    here = Span(offset, offset).shifted(-row.start)
    for reference in row.entry.images:
        if reference.span.touches(here):
            return _image_hover(snapshot, reference, row.start)
    in_text = any(part.span.touches(here) for part in row.entry.parts)
    if row.entry.head.touches(here) or (not in_text and row.span.touches(Span(offset, offset))):
        line = snapshot.document.line_span(snapshot.document.line_at(offset))
        return Hover(
            row.head if row.entry.head.touches(here) else line, row.title, _lines(snapshot, row)
        )
    return None


def _lines(snapshot: Snapshot, row: Row) -> list[str]:
    share = row.tokens / max(snapshot.tokens, 1)
    lines = [f"{about(row.tokens)} (an estimate), {share:.0%} of the request."]
    if snapshot.format.name == "text":
        role = "assistant" if row.role.lower() == "assistant" else "user"
        images = f" with {counted(len(row.entry.images), 'image')}" if row.entry.images else ""
        return [*lines, f"After an edit, the model reads it as {role} text{images}."]
    for part in row.entry.parts:
        source = excerpt(f"{part.role} {part.tool or ''}")
        lines.append(
            f"{excerpt(part.name)}: {source}, {about(snapshot.facts.budget.tokens_of(part.size))}"
        )
    return lines


def describe_image(image: Image) -> str:
    size = f"{image.byte_count / 1000:,.1f} kB"
    return f"{excerpt(image.media_type)}, {size}, from {image.origin}"


def _image_hover(snapshot: Snapshot, reference: ImageReference, start: int) -> Hover:
    span, title = reference.span.shifted(start), f"Image {reference.id[:12]}…"
    if image := snapshot.facts.images.get(reference.id):
        tokens = snapshot.facts.budget.tokens_of(size_of(0, images=1))
        return Hover(span, title, [describe_image(image), f"{about(tokens)} (an estimate)."], image)
    if snapshot.facts.images_are_complete:
        return Hover(span, title, ["This session has no such image."])
    return Hover(span, title, ["The session's images cannot be established."])
