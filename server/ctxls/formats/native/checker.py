"""Runs the text format's rules that hold here too, and then those about parts and providers."""

from collections.abc import Iterator

from ctxls.core.facts import Facts
from ctxls.core.findings import Finding, Report, Verdict
from ctxls.formats.native.document import NativeDocument
from ctxls.formats.native.review import Review, review_of
from ctxls.formats.native.rules import consequences, markers, pieces
from ctxls.formats.native.rules.provider import provider_findings
from ctxls.formats.native.rules.undo_fixes import with_undoing
from ctxls.formats.native.rules.unplaced import unplaced_findings
from ctxls.formats.shared_rules import EMPTY_CONTEXT, INVALID_ENCODING, SECRET, UNPLACED_EDIT
from ctxls.formats.text import checker as text_checker
from ctxls.formats.text.rules.conversation import ORPHAN_TOOL_RESULT
from ctxls.formats.text.rules.images import ASSISTANT_IMAGE

RULES = (*markers.RULES, *pieces.RULES, *consequences.RULES, UNPLACED_EDIT)
# These judge by roles alone. Here the parts themselves tell.
_REPLACED_TEXT_RULES = (ORPHAN_TOOL_RESULT.name, ASSISTANT_IMAGE.name, EMPTY_CONTEXT.name)


def check(document: NativeDocument, facts: Facts) -> Report:
    as_text, review = text_checker.check(document, facts), review_of(document, facts)
    if review is None or any(each.rule == INVALID_ENCODING.name for each in as_text.findings):
        return as_text
    findings = [each for each in as_text.findings if each.rule not in _REPLACED_TEXT_RULES]
    findings += _findings(document, review, facts)
    findings.sort(key=lambda finding: finding.span.start)
    if not review.is_unchanged:
        findings = list(with_undoing(document, review, findings))
    report = Report(Verdict.ACCEPTED, tuple(findings), skipped=as_text.skipped)
    if report.errors:
        return Report(Verdict.REJECTED, report.findings, skipped=report.skipped)
    verdict = Verdict.UNCHANGED if review.is_unchanged else Verdict.ACCEPTED
    return Report(verdict, report.findings, skipped=report.skipped)


def _findings(document: NativeDocument, review: Review, facts: Facts) -> Iterator[Finding]:
    if not review.is_unchanged:
        if not any(item.role != "system" and item.size for item in review.view):
            message = "No message is left, so the request would be refused. Add at least a note."
            yield EMPTY_CONTEXT.at(document.line_span(0), message)
        yield from markers.marker_findings(document, review)
        yield from pieces.piece_findings(document, review)
        yield from consequences.consequence_findings(document, review, facts)
    yield from unplaced_findings(document, review)
    yield from provider_findings(document, review, facts)
    for secret in review.state.fixed_secrets:
        yield SECRET.at(
            document.line_span(0),
            f"The agent's instructions or tools, which the file does not show, hold {secret}. "
            "Redact it with `ctxls redact --secrets`, and revoke it.",
        )
