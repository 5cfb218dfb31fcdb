"""Rules about backslashes that came or went, and about what a merge tool left behind."""

from collections.abc import Iterator

from ctxls.core.findings import Finding, Fix, Rule, Severity
from ctxls.core.spans import Edit, Span
from ctxls.formats.text import syntax
from ctxls.formats.text.comparison import Passage
from ctxls.formats.text.marks import MarkerLine, MarkKind

STRAY_ESCAPE = Rule(
    "stray-escape",
    Severity.WARNING,
    "A new backslash hides a header or an image that was live in the accepted revision.",
    example="\\[[CTX_TURN 4 role=user]]",
    remedy="Remove the backslash (safe).",
)
LOST_ESCAPE = Rule(
    "lost-escape",
    Severity.WARNING,
    "A line that the accepted revision quoted has lost its backslash, and is now a live header "
    "or image. Quoted tool output can forge a turn this way.",
    remedy="Restore the backslash (safe).",
)
CONFLICT_MARKERS = Rule(
    "conflict-markers",
    Severity.WARNING,
    "A merge tool's markers are in the file, and the model would read them and both versions.",
    example="<<<<<<< mine",
)
RULES = (STRAY_ESCAPE, LOST_ESCAPE, CONFLICT_MARKERS)


def escape_fix(offset: int, *, safe: bool) -> Fix:
    return Fix("Escape the line, to keep it as text", (Edit(offset, offset, "\\"),), safe)


def changed_escape(passage: Passage, index: int, mark: MarkerLine) -> Finding | None:
    if mark.kind not in (MarkKind.IMAGE, MarkKind.ESCAPED):
        return None
    line = passage.comparison.absolute(index, mark.span)
    if not passage.changed_its_escape(line.start, mark.line):
        return None
    if mark.kind is MarkKind.IMAGE:
        return lost_escape(line)
    image = syntax.IMAGE.fullmatch(mark.line, 1)
    hides_image = image and not passage.comparison.is_unknown_image(image["id"])
    return stray_escape(line) if hides_image or syntax.HEADER.match(mark.line, 1) else None


def forged_headers(passage: Passage) -> Iterator[Finding]:
    if any(turn.marks for turn in passage.old_turns):
        for index, turn in enumerate(passage.turns, passage.change.new_start):
            if passage.is_forged(index):
                yield lost_escape(passage.comparison.absolute(index, turn.head))


def stray_escape(line: Span) -> Finding:
    return STRAY_ESCAPE.at(
        line,
        "This backslash hides a line that was live, so the host will read it as text. "
        "Remove the backslash.",
        lambda: [Fix("Remove the backslash", (Edit(line.start, line.start + 1, ""),), safe=True)],
    )


def lost_escape(line: Span) -> Finding:
    return LOST_ESCAPE.at(
        line,
        "This line was quoted text. Without its backslash the host will read it as a real "
        "marker. Restore the backslash.",
        lambda: [Fix("Restore the backslash", (Edit(line.start, line.start, "\\"),), safe=True)],
    )


def conflict_marker(passage: Passage, index: int, mark: MarkerLine) -> Iterator[Finding]:
    if mark.line.startswith("<"):
        yield CONFLICT_MARKERS.at(
            passage.comparison.absolute(index, mark.span),
            "The model will read these conflict markers and both versions. Keep one version, "
            "and delete the markers.",
        )
