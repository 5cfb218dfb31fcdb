"""Rules about turn headers."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from ctxls.core.findings import Finding, Fix, Rule, Severity
from ctxls.core.inert import excerpt
from ctxls.core.spans import Edit, Span
from ctxls.formats.text import syntax
from ctxls.formats.text.comparison import Comparison, Passage
from ctxls.formats.text.marks import NEAR_HEADER, MarkerLine, as_text
from ctxls.formats.text.rules.escapes import escape_fix

MALFORMED_HEADER = Rule(
    "malformed-header",
    Severity.WARNING,
    "A line nearly is a header: it lost a bracket or its number, is indented or in lower case, "
    "or quotes its role. The host reads it as text, so its turn silently joins the one before.",
    example="[[CTX_TURN 4 role=user]",
    remedy="Repair the header, or escape the line.",
)
UNKNOWN_ROLE = Rule(
    "unknown-role",
    Severity.WARNING,
    "No known host writes this role. Every role but `assistant` reaches the model as user.",
    example="[[CTX_TURN 3 role=asistant]]",
    remedy="Use the nearest role.",
)
SYSTEM_ROLE = Rule(
    "system-role",
    Severity.WARNING,
    "A header cannot make a system instruction: `system` and `developer` turns reach the model "
    "as user text.",
    example="[[CTX_TURN 5 role=system]]",
    remedy="Make it `user` (safe).",
)
DUPLICATE_TURN_NUMBER = Rule(
    "duplicate-turn-number",
    Severity.WARNING,
    "Two turns share a number. Numbers are only labels and the host keeps both turns, but this "
    "often means that a turn was pasted twice.",
    remedy="Use the next free number (safe).",
)
RULES = (MALFORMED_HEADER, UNKNOWN_ROLE, SYSTEM_ROLE, DUPLICATE_TURN_NUMBER)


def malformed_header(passage: Passage, index: int, mark: MarkerLine) -> Iterator[Finding]:
    line = passage.comparison.absolute(index, mark.span)

    def fixes() -> Iterator[Fix]:
        if found := NEAR_HEADER.match(mark.line):
            yield _header_repair(passage, line, found)
        bracket = max(mark.line.find("["), 0)
        yield escape_fix(line.start + bracket, safe=bool(syntax.ESCAPABLE.match(mark.line)))

    yield MALFORMED_HEADER.at(
        line,
        "This is not quite a header, so the host will read it as text and join its turn to the "
        "one before. Write [[CTX_TURN <number> role=<role>]] on a line of its own.",
        fixes,
    )


def _header_repair(passage: Passage, line: Span, found: re.Match[str]) -> Fix:
    document = passage.comparison.document
    names_a_role = found["role"] and (found["key"] or found["role"].lower() in syntax.KNOWN_ROLES)
    role = found["role"] if names_a_role else "user"
    header = syntax.header_line(found["number"] or document.next_number, role)
    rest = found["rest"] if names_a_role or found["close"] else found.string[found.end("open") :]
    repaired = document.line_end.join(filter(None, [header, as_text(rest)]))
    return Fix(
        f"Repair the header: {excerpt(header)}",
        (Edit(*line, repaired),),
        safe=passage.lost(header),
        automatic=bool(names_a_role),
    )


def joined_header(passage: Passage, index: int, mark: MarkerLine) -> Iterator[Finding]:
    """A header that hangs at the end of a line, as when turns are pasted there."""
    found = syntax.HEADER.search(mark.line)
    if found and found.start() and not passage.mentioned(found[0]):
        was_live = found[0].rstrip() in passage.comparison.lost_headers
        header = Span(*found.span()).shifted(passage.comparison.absolute(index, mark.span).start)
        before = as_text(mark.line[: found.start()]) + passage.comparison.document.line_end
        line_break = Edit(header.start - found.start(), header.start, before)
        yield MALFORMED_HEADER.at(
            header,
            "This header shares its line, so the host will read it as text and join its turn to "
            "the one before. Put it on a line of its own.",
            lambda: [Fix("Put the header on its own line", (line_break,), safe=was_live)],
        )


def odd_role(passage: Passage, index: int, header: re.Match[str]) -> Finding:
    written = header["role"]
    span = passage.comparison.absolute(index, Span(*header.span("role")))

    def change_to(guess: str) -> list[Fix]:
        lost = passage.comparison.lost_headers
        former = (
            r for r in syntax.WRITTEN_ROLES if syntax.header_line(header["number"], r) in lost
        )
        implied = passage.comparison.document.blocks[index].implied_role
        # `system` is no typing slip, so the turn's former role is not what was meant.
        role = implied or (guess if written.lower() in syntax.SYSTEM_ROLES else next(former, guess))
        restores = syntax.header_line(header["number"], role) in lost
        safe = role != "assistant" or restores
        return [Fix(f"Change the role to {role}", (Edit(*span, role),), safe)]

    if written.lower() in syntax.SYSTEM_ROLES:
        return SYSTEM_ROLE.at(
            span,
            f"A {written} turn has no authority: the host will send it as user text. Make it "
            "role=user, so that the file says what the model gets.",
            lambda: change_to("user"),
        )
    return UNKNOWN_ROLE.at(
        span,
        f"No known host writes the role “{excerpt(written, 24)}”, and this turn will reach the "
        "model as user text. Use user, assistant or tool.",
        lambda: change_to(_nearest_role(written)),
    )


def _nearest_role(written: str) -> str:
    return next(iter(get_close_matches(written[:24].lower(), syntax.WRITTEN_ROLES, 1)), "user")


def duplicate_numbers(comparison: Comparison) -> Iterator[Finding]:
    """Of the turns that share a number, blames those that the edit brought."""
    document, accepted = comparison.document, comparison.accepted
    if len(document.number_counts) == len(document.blocks):
        return
    excess = {
        number: uses - max(accepted.number_counts[number] if accepted else 0, 1)
        for number, uses in document.number_counts.items()
        if uses > 1
    }
    suspects = [
        (passage.is_quoted(index), index, turn, turn.header)
        for passage in comparison.passages
        for index, turn in enumerate(passage.turns, passage.change.new_start)
        if turn.header and turn.number in excess
    ]
    blamed = []
    # A quoted header is never blamed, and accounts for a repeat before any real one does.
    for is_quoted, index, turn, header in sorted(suspects, reverse=True):
        excess[turn.number] -= 1
        if excess[turn.number] >= 0 and not is_quoted:
            blamed.append(comparison.absolute(index, Span(*header.span("number"))))
    for skip, span in enumerate(reversed(blamed)):
        yield _duplicate_number(comparison, span, skip)


def _duplicate_number(comparison: Comparison, span: Span, skip: int) -> Finding:
    def fixes() -> list[Fix]:
        number = str(comparison.document.next_number + skip)
        return [Fix(f"Renumber it {number}", (Edit(*span, number),), safe=True)]

    return DUPLICATE_TURN_NUMBER.at(
        span,
        "Another turn has this number. The host will keep both, so delete this one if it was "
        "pasted twice, or give it a free number.",
        fixes,
    )
