"""Rules about backslashes that came or went, and about what a merge tool left behind."""

from collections.abc import Iterator

from ctxls.core.findings import Finding, Fix, Rule, Severity
from ctxls.core.spans import Edit, Span
from ctxls.formats.text.comparison import Passage
from ctxls.formats.text.marks import Mark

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


def stray_escape(passage: Passage, index: int, mark: Mark) -> Iterator[Finding]:
    if not mark.line.startswith("\\\\") and passage.lost(mark.line[1:]):
        line = passage.comparison.absolute(index, mark.span)
        yield STRAY_ESCAPE.at(
            line,
            "This backslash hides a line that was live, so the host will read it as text. "
            "Remove the backslash.",
            lambda: [Fix("Remove the backslash", (Edit(line.start, line.start + 1, ""),), True)],
        )


def lost_escape(passage: Passage, line: Span, text: str) -> Finding | None:
    if not (passage.lost("\\" + text) and passage.gained(text)):
        return None
    return LOST_ESCAPE.at(
        line,
        "This line was quoted text. Without its backslash the host will read it as a real "
        "marker. Restore the backslash.",
        lambda: [Fix("Restore the backslash", (Edit(line.start, line.start, "\\"),), safe=True)],
    )


def conflict_marker(passage: Passage, index: int, mark: Mark) -> Iterator[Finding]:
    if mark.line.startswith("<"):
        yield CONFLICT_MARKERS.at(
            passage.comparison.absolute(index, mark.span),
            "The model will read these conflict markers and both versions. Keep one version, "
            "and delete the markers.",
        )
