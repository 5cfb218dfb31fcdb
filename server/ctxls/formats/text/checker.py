"""Runs the rules. Most look only at the passages that differ from the accepted revision."""

from collections.abc import Callable, Iterator

from ctxls.core.facts import Facts
from ctxls.core.findings import Finding, Fix, Report, Rule, Severity, Verdict
from ctxls.core.lines import BOM
from ctxls.core.spans import Edit, Span
from ctxls.formats.shared_rules import invalid_encoding
from ctxls.formats.text import syntax
from ctxls.formats.text.comparison import Comparison, Passage
from ctxls.formats.text.document import TextDocument
from ctxls.formats.text.marks import MarkerLine, MarkKind
from ctxls.formats.text.rules import conversation, escapes, headers, images
from ctxls.formats.text.turn import Turn

BYTE_ORDER_MARK = Rule(
    "byte-order-mark",
    Severity.WARNING,
    "The file starts with a byte order mark, and a host may then read the first header as "
    "text. The guarded save never adds one.",
    remedy="Remove it (safe).",
)
UNSUPPORTED_FORMAT = Rule(
    "unsupported-format",
    Severity.INFORMATION,
    "The file begins like another format that also uses `[[CTX_TURN`: that of pi-clm and "
    "opencode-clm, or that of a Prime Agent fork. It is not checked, and never rewritten.",
    example="[[LIVE_CONTEXT version=1]]",
)
RULES = (
    *images.RULES,
    *headers.RULES,
    *escapes.RULES,
    *conversation.RULES,
    BYTE_ORDER_MARK,
    UNSUPPORTED_FORMAT,
)

_MARK_RULES: dict[MarkKind, list[Callable[[Passage, int, MarkerLine], Iterator[Finding]]]] = {
    MarkKind.IMAGE: [images.unverified_image],
    MarkKind.ESCAPED: [],
    MarkKind.BROKEN_IMAGE: [images.malformed_image],
    MarkKind.BROKEN_HEADER: [headers.malformed_header],
    MarkKind.CONFLICT: [escapes.conflict_marker],
    MarkKind.MENTION: [images.detached_images, headers.joined_header],
}


def check(document: TextDocument, facts: Facts) -> Report:
    # Once a host of ours has accepted the file, such a first line is only somebody's text.
    if document.is_foreign and facts.accepted is None:
        message = "This is another tool's format, so ctxls neither checks nor rewrites it."
        finding = UNSUPPORTED_FORMAT.at(document.line_span(0), message)
        return Report(Verdict.UNVERIFIED, (finding,), skipped=(message,), read_only=True)
    comparison = Comparison(document, facts)
    findings = list(_undecodable(comparison)) or list(_findings(comparison))
    findings.sort(key=lambda finding: finding.span.start)
    skipped = facts.gaps
    if any(finding.rule == images.UNVERIFIED_IMAGE.name for finding in findings):
        skipped += ("Image IDs were not checked: the session's images cannot be established.",)
    if any(finding.severity is Severity.ERROR for finding in findings):
        verdict = Verdict.REJECTED
    elif comparison.is_unchanged:
        verdict = Verdict.UNCHANGED
    else:
        verdict = Verdict.UNVERIFIED if skipped else Verdict.ACCEPTED
    return Report(verdict, tuple(findings), skipped=skipped)


def _undecodable(comparison: Comparison) -> Iterator[Finding]:
    document = comparison.document
    for passage in comparison.passages:
        for index, turn in enumerate(passage.turns, passage.change.new_start):
            if turn.undecodable is not None:
                offset = document.starts[index] + turn.undecodable
                yield invalid_encoding(offset, document.blocks[0].text)
                return


def _findings(comparison: Comparison) -> Iterator[Finding]:
    document, accepted = comparison.document, comparison.accepted
    if document.has_bom and not (accepted and accepted.has_bom):
        # A second mark is text, and would stop being so.
        safe = document.slice(1, 2) != BOM
        yield BYTE_ORDER_MARK.at(
            Span(0, 1),
            "A host may read the first header as text after this byte order mark. Save the file "
            "as UTF-8 without one.",
            lambda: [Fix("Remove the byte order mark", (Edit(0, 1, ""),), safe)],
        )
    if not comparison.is_unchanged:
        yield from conversation.empty_context(document)
        for passage in comparison.passages:
            yield from _passage_findings(passage)
        yield from headers.duplicate_numbers(comparison)
        yield from conversation.orphan_tool_results(comparison)
        yield from conversation.lost_instruction(comparison)
        yield from conversation.lost_tool_calls(comparison)
    yield from images.unknown_images(comparison)


def _passage_findings(passage: Passage) -> Iterator[Finding]:
    yield from escapes.forged_headers(passage)
    yield from images.assistant_images(passage)
    for index, turn in passage.notable_turns():
        yield from _header_findings(passage, index, turn)
        for mark in turn.marks:
            yield from _mark_findings(passage, index, mark)


def _header_findings(passage: Passage, index: int, turn: Turn) -> Iterator[Finding]:
    comparison = passage.comparison
    if not turn.header or passage.is_quoted(index):
        return
    if turn.role not in syntax.KNOWN_ROLES and not passage.inherits(("role", turn.role)):
        yield headers.odd_role(passage, index, turn.header)
    if turn.size or passage.is_quoted(index + 1):
        return
    if not passage.inherits("empty") and not comparison.is_logged(""):
        yield conversation.empty_turn(comparison, index)


def _mark_findings(passage: Passage, index: int, mark: MarkerLine) -> Iterator[Finding]:
    if finding := escapes.changed_escape(passage, index, mark):
        yield finding
    elif not passage.inherits(mark.line.rstrip()) and not passage.comparison.is_logged(mark.line):
        for rule in _MARK_RULES[mark.kind]:
            yield from rule(passage, index, mark)
