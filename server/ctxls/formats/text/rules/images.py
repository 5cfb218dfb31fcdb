"""Rules about image references."""

import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher

from ctxls.core.alignment import common_prefix
from ctxls.core.findings import Finding, Fix, Rule, Severity
from ctxls.core.outline import ImageReference
from ctxls.core.spans import Edit, Span
from ctxls.formats.text import syntax
from ctxls.formats.text.comparison import Comparison, Passage
from ctxls.formats.text.marks import NEAR_IMAGE, MarkerLine, as_text
from ctxls.formats.text.rules.escapes import escape_fix
from ctxls.formats.text.turn_edits import without_line

UNKNOWN_IMAGE = Rule(
    "unknown-image",
    Severity.ERROR,
    "An image line names an ID that this session does not have. IDs cannot be invented or "
    "copied from another session, and the host refuses the whole file.",
    example=syntax.image_line("0123456789abcdef" * 4),
    remedy="Use the nearest real ID, escape the line, or remove it.",
)
MALFORMED_IMAGE = Rule(
    "malformed-image",
    Severity.ERROR,
    "A line is nothing but a broken image reference: the wrong length, upper case, not "
    "hexadecimal, or a lost bracket.",
    example="[[CTX_IMAGE 3F9A]]",
    remedy="Repair the reference, or escape the line.",
)
UNVERIFIED_IMAGE = Rule(
    "unverified-image",
    Severity.INFORMATION,
    "The session's images cannot be established, so this ID was not checked.",
)
DETACHED_IMAGE = Rule(
    "detached-image",
    Severity.WARNING,
    "A real image's reference is indented or shares its line. The host reads it as text, so "
    "the model loses the image.",
    example="See [[CTX_IMAGE <a real ID>]]",
    remedy="Put it on its own line.",
)
ASSISTANT_IMAGE = Rule(
    "assistant-image",
    Severity.WARNING,
    "An image stands in an assistant turn. Providers take images only from the user and "
    "from tools, so the model will not see it.",
    remedy="Move it to a user turn, or remove it.",
)
RULES = (UNKNOWN_IMAGE, MALFORMED_IMAGE, UNVERIFIED_IMAGE, DETACHED_IMAGE, ASSISTANT_IMAGE)

_CLEAR_LIKENESS = 0.7
_TELLING_PREFIX = 8
_SHOWN_DIGITS = 12


def unknown_images(comparison: Comparison) -> Iterator[Finding]:
    if not comparison.facts.images_are_complete:
        return
    for index in comparison.document.columns.where("images"):
        for image in comparison.document.blocks[index].images:
            if comparison.is_unknown_image(image.id):
                yield _unknown_image(comparison, index, image)


def _unknown_image(comparison: Comparison, index: int, image: ImageReference) -> Finding:
    line = comparison.absolute(index, image.span)
    id_start = line.start + len("[[CTX_IMAGE ")

    def fixes() -> Iterator[Fix]:
        yield from _nearest_image_fix(comparison, image.id, line)
        turn = comparison.document.blocks[index]
        yield escape_fix(line.start, safe=False)
        if comparison.document.size > turn.size or len(turn.pieces()) > 1:
            removal = without_line(turn.text, image.span)
            yield Fix("Remove the image", (removal.shifted(comparison.document.starts[index]),))

    return UNKNOWN_IMAGE.at(
        Span(id_start, id_start + len(image.id)),
        f"This session has no image {_abbreviated(image.id, comparison.facts.images)}, so the "
        "host will refuse the file. "
        "Use one of the session's image IDs, or remove the line.",
        fixes,
    )


def _abbreviated(image_id: str, others: Iterable[str]) -> str:
    """The start of an ID, and the digits at which it parts from the most similar of the others."""
    shared = max((common_prefix(image_id, other) for other in others), default=0)
    if shared < _SHOWN_DIGITS or shared >= len(image_id):
        return f"{image_id[:_SHOWN_DIGITS]}…"
    rest = "…" if shared + 6 < len(image_id) else ""
    return f"{image_id[:6]}…{image_id[shared - 2 : shared + 6]}{rest}"


def assistant_images(passage: Passage) -> Iterator[Finding]:
    comparison = passage.comparison
    old_turns = (turn for turn in passage.old_turns if turn.role == "assistant")
    inherited = {image.id for turn in old_turns for image in turn.images}
    for index, turn in passage.notable_turns():
        if turn.role != "assistant" or passage.is_quoted(index):
            continue
        for image in turn.images:
            if image.id not in inherited and not comparison.is_unknown_image(image.id):
                yield ASSISTANT_IMAGE.at(
                    comparison.absolute(index, image.span),
                    "Providers drop an image in an assistant turn, so the model will not see "
                    "this one. Move it to a user turn.",
                )


def unverified_image(passage: Passage, index: int, mark: MarkerLine) -> Iterator[Finding]:
    facts = passage.comparison.facts
    found = syntax.IMAGE.fullmatch(mark.line)
    if found and not facts.images_are_complete and found["id"] not in facts.images:
        yield UNVERIFIED_IMAGE.at(
            passage.comparison.absolute(index, mark.span),
            "The session's images cannot be established, so this ID was not checked. The host "
            "will refuse the file unless it wrote this ID itself.",
        )


def malformed_image(passage: Passage, index: int, mark: MarkerLine) -> Iterator[Finding]:
    comparison = passage.comparison
    line = comparison.absolute(index, mark.span)
    found = NEAR_IMAGE.fullmatch(mark.line)
    written = found["id"].strip() if found else ""

    def fixes() -> Iterator[Fix]:
        repaired = syntax.image_line(written.lower())
        if syntax.IMAGE.fullmatch(repaired) and not comparison.facts.images_are_complete:
            yield Fix("Repair the reference", (Edit(*line, repaired),), passage.lost(repaired))
        else:
            yield from _nearest_image_fix(comparison, written.lower(), line)
        yield escape_fix(line.start, safe=bool(syntax.ESCAPABLE.match(mark.line)))

    yield MALFORMED_IMAGE.at(
        line,
        f"This image reference is broken ({_image_fault(written)}), so the host will refuse the "
        "file. Write [[CTX_IMAGE <64 lower-case hex digits>]], or escape the line with \\.",
        fixes,
    )


def _image_fault(written: str) -> str:
    if set(written.lower()) - set("0123456789abcdef"):
        return "the ID is not hexadecimal"
    if len(written) != 64:
        return f"the ID has {len(written)} digits"
    return "the ID has capitals" if written != written.lower() else "check brackets and spelling"


def _nearest_image_fix(comparison: Comparison, written: str, line: Span) -> Iterator[Fix]:
    images = comparison.facts.images
    lost = (each for each in comparison.lost_images if not comparison.is_unknown_image(each))
    if candidates := list(dict.fromkeys([*images, *sorted(lost)])):
        nearest, is_clear = _nearest(written, candidates)
        origin = images[nearest].origin if nearest in images else "the accepted revision"
        yield Fix(
            f"Use image {_abbreviated(nearest, [written])} from {origin}",
            (Edit(*line, syntax.image_line(nearest)),),
            safe=is_clear and nearest in comparison.lost_images,
            automatic=is_clear,
        )


def _nearest(written: str, candidates: list[str]) -> tuple[str, bool]:
    """The likeliest ID, and whether it is clearly the one that was meant."""
    begun = [each for each in candidates if each.startswith(written)]
    if begun and len(written) >= _TELLING_PREFIX:
        return begun[0], len(begun) == 1
    likeness, nearest = max(
        (SequenceMatcher(None, each, written[:128], autojunk=False).ratio(), each)
        for each in candidates
    )
    return nearest, likeness >= _CLEAR_LIKENESS


def detached_images(passage: Passage, index: int, mark: MarkerLine) -> Iterator[Finding]:
    """One finding for the line, however many images it holds."""
    comparison = passage.comparison
    line = comparison.absolute(index, mark.span)
    references = [
        found
        for found in syntax.IMAGE_REFERENCE.finditer(mark.line)
        if found["id"] in comparison.facts.images
        or (passage.lost(found[0]) and not comparison.is_unknown_image(found["id"]))
    ]

    def fixes() -> Iterator[Fix]:
        edit = Edit(*line, comparison.document.line_end.join(_parted(mark.line, references)))
        safe = all(passage.lost(found[0]) for found in references)
        yield Fix("Put the image on its own line", (edit,), safe)

    if references:
        yield DETACHED_IMAGE.at(
            Span(references[0].start(), references[-1].end()).shifted(line.start),
            "An image reference counts only as a whole line. The host will read this one as text "
            "and drop the image. Put it on its own line, from the first column.",
            fixes,
        )


def _parted(line: str, references: list[re.Match[str]]) -> list[str]:
    lines = [as_text(line[: references[0].start()].rstrip())]
    ends = [*(found.start() for found in references[1:]), len(line)]
    for found, end in zip(references, ends, strict=True):
        lines += (found[0], as_text(line[found.end() : end].strip()))
    return [line for line in lines if line]
