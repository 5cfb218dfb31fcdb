"""What to say about the place under the pointer. Every line is plain text."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ctxls.analysis.call_text import CHANGE_CONTEXT, ArgumentListing, listings
from ctxls.analysis.pointers import PointerLink, link_at
from ctxls.analysis.sizes import SizeRow, about, describe_cost, row_at
from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.core.calls import CallReading, read_call
from ctxls.core.facts import StoredImage
from ctxls.core.format import Explanation
from ctxls.core.inert import counted, excerpt, visible
from ctxls.core.outline import ImageReference, PartKind
from ctxls.core.secrets import mask_secrets
from ctxls.core.spans import Span

_MOST_QUOTED_LINES = 10
_MOST_LISTED_LINES = 80
_LONGEST_LINE = 400


class Hover(NamedTuple):
    span: Span
    title: str
    lines: list[str]
    image: StoredImage | None = None
    listings: Sequence[ArgumentListing] = ()


def hover(snapshot: DocumentSnapshot, offset: int) -> Hover | None:
    row = row_at(snapshot, snapshot.document.index_at(offset))
    if row is None:
        return None
    here = Span(offset, offset).shifted(-row.start)
    for reference in row.entry.images:
        if reference.span.touches(here):
            return _image_hover(snapshot, reference, row.start)
    if link := link_at(snapshot, offset):
        return _moved_file_hover(link)
    explained = snapshot.format.explain(snapshot.document, offset, snapshot.facts)
    if call := _call_hover(snapshot, row, offset, explained):
        return call
    if explained:
        return Hover(explained.span, explained.title, list(explained.lines))
    in_text = any(part.span.touches(here) for part in row.entry.parts)
    if row.entry.head.touches(here) or (not in_text and row.span.touches(Span(offset, offset))):
        line = snapshot.document.line_span(snapshot.document.line_at(offset))
        return Hover(
            row.head if row.entry.head.touches(here) else line, row.title, _lines(snapshot, row)
        )
    return None


def _call_hover(
    snapshot: DocumentSnapshot, row: SizeRow, offset: int, marker: Explanation | None
) -> Hover | None:
    """Over a call's arguments, or over the marker above them."""
    document = snapshot.document
    index = document.index_at(offset)
    for part in snapshot.parts_at(index) if row.entry.calls else ():
        span = part.span.shifted(row.start)
        is_below = marker is not None and marker.span.end <= span.start
        is_marked = marker and is_below and not document.slice(marker.span.end, span.start).strip()
        if part.kind is PartKind.ARGUMENTS and (is_marked or span.touches(Span(offset, offset))):
            call = read_call(part.tool or "", snapshot.format.read_part(document, index, part))
            title, shown = f"{row.label} · {call.outline().name}", list(_shortened(call))
            is_path_cut = call.path and not title.endswith(call.path)
            lines = [excerpt(call.path, _LONGEST_LINE)] if is_path_cut else []
            if marker:
                return Hover(marker.span, title, [*lines, *marker.lines], listings=shown)
            return Hover(span, title, lines, listings=shown)
    return None


def _shortened(call: CallReading) -> Iterator[ArgumentListing]:
    room, left_out = _MOST_LISTED_LINES, 0
    for language, caption, lines in listings(call, context=CHANGE_CONTEXT):
        # Masked before it is cut, since half a secret would not be recognised.
        shown = (
            mask_secrets("\n".join(lines)).replace("\t", "  ").split("\n")[:room]
            if lines and room
            else []
        )
        if room:
            cut = [line[:_LONGEST_LINE] + "…" * (len(line) > _LONGEST_LINE) for line in shown]
            yield ArgumentListing(
                language, excerpt(caption, _LONGEST_LINE), list(map(visible, cut))
            )
        left_out += max(len(lines) - room, 0) + bool(caption and not room)
        room = max(room - len(lines) - bool(caption), 0)
    if left_out:
        yield ArgumentListing("text", f"… and {counted(left_out, 'more line')}", [])


def _lines(snapshot: DocumentSnapshot, row: SizeRow) -> list[str]:
    share = row.tokens / max(snapshot.tokens, 1)
    lines = [f"{about(row.tokens)} (an estimate), {share:.0%} of the request."]
    index = snapshot.document.index_at(row.head.start)
    cost = snapshot.format.cost(snapshot.document, snapshot.facts)
    if cost and cost.first_block == index:
        lines.append(f"This is the first change: {describe_cost(snapshot, cost)}.")
    if snapshot.format.name == "text" and not snapshot.format.keeps_parts:
        role = "assistant" if row.role.lower() == "assistant" else "user"
        images = f" with {counted(len(row.entry.images), 'image')}" if row.entry.images else ""
        return [*lines, f"After an edit, the model reads it as {role} text{images}."]
    if snapshot.is_read_only(index):
        return [*lines, "It is read-only: the agent's own instructions are always sent."]
    for part in snapshot.parts_at(index):
        source = excerpt(f"{part.role} {part.tool or ''}")
        lines.append(
            f"{excerpt(part.name)}: {source}, {about(snapshot.facts.budget.tokens_of(part.size))}"
        )
    return lines


def _moved_file_hover(link: PointerLink) -> Hover:
    head = link.file.head.splitlines()
    more = ["…"] if len(head) > _MOST_QUOTED_LINES else []
    advice = "Go to Definition opens it, and a code action puts it back."
    lines = [f"{_bytes(link.file.size)}. {advice}", *head[:_MOST_QUOTED_LINES], *more]
    return Hover(link.span, "Moved to a file", list(filter(None, map(str.strip, lines))))


def _bytes(count: int) -> str:
    return f"{count / 1000:,.1f} kB" if count < 1_000_000 else f"{count / 1e6:,.1f} MB"


def describe_image(image: StoredImage) -> str:
    picture = image.picture
    sides = f"{picture.width} \N{MULTIPLICATION SIGN} {picture.height} pixels, " if picture else ""
    return f"{excerpt(image.media_type)}, {sides}{_bytes(image.byte_count)}, from {image.origin}"


def _image_hover(snapshot: DocumentSnapshot, reference: ImageReference, start: int) -> Hover:
    span, title = reference.span.shifted(start), f"Image {reference.id[:12]}…"
    if image := snapshot.facts.images.get(reference.id):
        tokens = snapshot.facts.budget.tokens_of(image.size)
        return Hover(span, title, [describe_image(image), f"{about(tokens)} (an estimate)."], image)
    if snapshot.facts.images_are_complete:
        return Hover(span, title, ["This session has no such image."])
    return Hover(span, title, ["The session's images cannot be established."])
