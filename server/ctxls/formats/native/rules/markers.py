"""Rules about lines that nearly are markers, or whose backslash came or went."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches

from ctxls.core.findings import Finding, Fix, Rule, Severity
from ctxls.core.inert import excerpt
from ctxls.core.spans import Edit, Span
from ctxls.formats.native import syntax
from ctxls.formats.native.document import NativeDocument, NativeTurn
from ctxls.formats.native.review import Review
from ctxls.formats.text.rules import escapes

MALFORMED_MARKER = Rule(
    "malformed-marker",
    Severity.ERROR,
    "A line begins like the marker of a call, a result, a part or a text, but has lost a bracket "
    "or a word, or is in lower case. Sent as text, it would silently undo what it marked.",
    example="[[CTX_CALL toolu_01]]",
    remedy="Repair the marker, or escape the line.",
)
DETACHED_MARKER = Rule(
    "detached-marker",
    Severity.WARNING,
    "A marker that was live is now indented, or shares its line, so it is read as text.",
    example="Done. [[CTX_CALL toolu_01 bash]]",
    remedy="Put it on its own line (safe).",
)
RULES = (MALFORMED_MARKER, DETACHED_MARKER)


def marker_findings(document: NativeDocument, review: Review) -> Iterator[Finding]:
    indexes = [index for index in review.changed if document.blocks[index].marker_like_lines]
    if not indexes:
        return
    before = _lines(turn for change in review.changes for turn in review.old_turns(change))
    now = _lines(document.blocks[index] for index in indexes)
    lost, gained = before - now, now - before
    missing = [line for line in lost if syntax.MARKER.fullmatch(line)]
    for index in indexes:
        turn = document.blocks[index]
        for span in turn.marker_like_lines:
            line, place = turn.source(span).rstrip(), span.shifted(document.starts[index])
            if line not in gained:
                continue
            if syntax.MARKER.fullmatch(line):
                if f"\\{line}" in lost:
                    yield escapes.lost_escape(place)
            elif line.startswith("\\") and line[1:] in missing:
                yield escapes.stray_escape(place)
            elif (found := syntax.MARKER.search(line)) and found[0] in missing:
                yield _detached(document, place, line, Span(*found.span()))
            elif syntax.NEAR_MARKER.match(line):
                yield _malformed(place, line, missing)


def _lines(turns: Iterable[NativeTurn]) -> Counter[str]:
    return Counter(turn.source(span).rstrip() for turn in turns for span in turn.marker_like_lines)


def _detached(document: NativeDocument, place: Span, line: str, marker: Span) -> Finding:
    before, after = line[: marker.start].rstrip(), line[marker.end :].strip()
    lines = (syntax.escape(before), line[marker.start : marker.end], syntax.escape(after))
    edit = Edit(*place, document.line_end.join(filter(None, lines)))
    return DETACHED_MARKER.at(
        marker.shifted(place.start),
        "A marker counts only as a whole line, so the model would read this one as text. Put it "
        "on its own line, from the first column.",
        lambda: [Fix("Put the marker on its own line", (edit,), safe=True)],
    )


def _malformed(place: Span, line: str, missing: Sequence[str]) -> Finding:
    def fixes() -> Iterator[Fix]:
        by_case = {each.lower(): each for each in missing}
        for close in get_close_matches(line[:400].lower(), by_case, 1):
            marker = by_case[close]
            yield Fix(f"Restore {excerpt(marker)}", (Edit(*place, marker),), safe=True)
        if syntax.escape(line) != line:
            yield escapes.escape_fix(place.start, safe=False)
        else:
            yield Fix("Indent the line, to keep it as text", (Edit(place.start, place.start, " "),))

    return MALFORMED_MARKER.at(
        place,
        "This marker is broken. Write [[CTX_CALL <id> <tool>]], [[CTX_RESULT <id>]], "
        "[[CTX_PART <id> <kind>]] or [[CTX_TEXT]], or escape the line with \\.",
        fixes,
    )
