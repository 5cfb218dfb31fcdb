"""Says what the host would make of a document: its verdict, its first reason, and every fault."""

from collections.abc import Iterator
from itertools import chain, islice

from ctxls.core.facts import Facts
from ctxls.core.findings import Finding, Fix, Report, Verdict
from ctxls.core.format import PlainMessage
from ctxls.core.limits import MAX_SHOWN_FINDINGS
from ctxls.formats.shared_rules import NOTE_PLACEHOLDER
from ctxls.formats.structured import edits
from ctxls.formats.structured.baseline import of_generation, omitted, readable, seen_by
from ctxls.formats.structured.checks.header import check_header
from ctxls.formats.structured.checks.losses import check_losses
from ctxls.formats.structured.checks.syntax import (
    as_the_host_reads_it,
    check_encoding,
    check_syntax,
    units_length,
)
from ctxls.formats.structured.checks.units import UnitChecker
from ctxls.formats.structured.document import StructuredDocument
from ctxls.formats.structured.faults import JsonFault
from ctxls.formats.structured.rules import Reason

_WHOLE_FILE_REASONS = (Reason.MALFORMED_JSON, Reason.UNSUPPORTED_INPUT, Reason.DUPLICATE_KEYS)
# Finding a fault's range takes a scan in Python, so a ruined file is not searched to its end.
_MOST_FAULTS = 2 * MAX_SHOWN_FINDINGS


def check(document: StructuredDocument, facts: Facts) -> Report:
    document = as_the_host_reads_it(document)
    encoding = check_encoding(document)
    if encoding and encoding.span.start == 0:
        return Report(Verdict.REJECTED, (encoding,), Reason.UNSUPPORTED_INPUT.value)

    published = of_generation(facts.accepted, document)
    faults = list(islice(_faults(document, published, facts), _MOST_FAULTS))
    findings = [fault.finding() for fault in faults] + ([encoding] if encoding else [])
    reason = Reason.UNSUPPORTED_INPUT if encoding else _first_reason(faults)
    skipped = list(_skipped(document, published, facts))
    if len(faults) == _MOST_FAULTS:
        skipped.append(f"The search for faults stopped after the first {_MOST_FAULTS:,}.")
    if published and _ids_are_reliable(document, faults):
        findings += check_losses(document, published, facts)

    if reason:
        verdict = Verdict.REJECTED
    elif skipped or not published:
        verdict = Verdict.UNVERIFIED
    else:
        verdict = (
            Verdict.UNCHANGED if _is_unchanged(document, published, facts) else Verdict.ACCEPTED
        )
    findings.sort(key=_start)
    return Report(verdict, tuple(findings), reason.value if reason else None, tuple(skipped))


def _faults(
    document: StructuredDocument, published: StructuredDocument | None, facts: Facts
) -> Iterator[JsonFault]:
    frame, gap = document.frame, units_length(document)
    return chain(
        check_syntax(document, published),
        (frame.placed(fault, gap) for fault in check_header(document, facts)),
        UnitChecker(document, published, facts.trusted).faults(),
        _check_not_empty(document, published if facts.trusted else None),
    )


def _check_not_empty(
    document: StructuredDocument, published: StructuredDocument | None
) -> Iterator[JsonFault]:
    if document.units or document.frame.fields.get("units") != []:
        return
    if published and not published.units:
        return  # The engine publishes this before the first message.
    note = PlainMessage("note", (NOTE_PLACEHOLDER,))
    yield JsonFault(
        Reason.EMPTY_CONTEXT,
        document.frame.source.span(("units",)),
        "No unit is left. Keep one, or add a note that says where the work stands.",
        lambda: [Fix("Add a note", tuple(edits.insert(document, None, note)), automatic=False)],
    )


def _first_reason(faults: list[JsonFault]) -> Reason | None:
    reasons = [fault.reason for fault in faults if fault.is_certain]
    return next(chain((each for each in _WHOLE_FILE_REASONS if each in reasons), reasons), None)


def _ids_are_reliable(document: StructuredDocument, faults: list[JsonFault]) -> bool:
    """Whether a unit that seems to be gone really is, and is not just hidden by another fault."""
    in_doubt = (Reason.INVALID_UNIT_ID, Reason.UNKNOWN_SOURCE, Reason.UNKNOWN_REVISION)
    return (
        bool(document.units)
        and document.is_readable
        and not any(fault.reason in in_doubt or fault.rule for fault in faults)
    )


def _skipped(
    document: StructuredDocument, published: StructuredDocument | None, facts: Facts
) -> Iterator[str]:
    if not readable(facts.accepted):
        yield (
            "No readable publication is on record, so the generation, the revision and the units "
            "were not compared with the host's."
        )
    elif not facts.trusted:
        yield (
            "The version compared with was found on disk and may be somebody's draft, so "
            "differences from it are only warnings."
        )
    elif published:
        seen = seen_by(document, published, facts)
        if omitted(document, published, seen.at_least, seen.at_most):
            yield (
                f"Revision {document.frame.revision} is not on record, so it is unknown which of "
                "the omitted units the host will delete and which it will put back."
            )


def _is_unchanged(
    document: StructuredDocument, published: StructuredDocument, facts: Facts
) -> bool:
    listed = len(document.units)
    return (
        listed >= seen_by(document, published, facts).likely
        and document.fingerprints == published.fingerprints[:listed]
    )


def _start(finding: Finding) -> int:
    return finding.span.start
