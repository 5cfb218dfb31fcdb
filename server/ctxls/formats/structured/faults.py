"""A fault is something that makes the host refuse the file, with the reason that it would give.

Faults start out relative to a block, so that the block can keep them across edits elsewhere.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

from ctxls.core.findings import Finding, Fix, Fixes, Rule, Severity
from ctxls.core.inert import excerpt
from ctxls.core.limits import MAX_SHOWN_FINDINGS
from ctxls.core.spans import Edit, Span
from ctxls.formats import shared_rules
from ctxls.formats.json_text.flaws import Flaw, FlawKind
from ctxls.formats.json_text.writer import ONE_LINE
from ctxls.formats.structured import rules
from ctxls.formats.structured.rules import Reason

_RULES = {
    Reason.UNSUPPORTED_INPUT: rules.NESTING_LIMIT,
    Reason.MALFORMED_JSON: rules.MALFORMED_JSON,
    Reason.DUPLICATE_KEYS: rules.DUPLICATE_KEY,
    Reason.INVALID_STRUCTURE: rules.INVALID_STRUCTURE,
    Reason.UNEXPECTED_FIELDS: rules.UNEXPECTED_FIELD,
    Reason.UNSUPPORTED_FORMAT: rules.UNSUPPORTED_FORMAT,
    Reason.STALE_GENERATION: rules.STALE_GENERATION,
    Reason.UNKNOWN_REVISION: rules.UNKNOWN_REVISION,
    Reason.INVALID_UNITS: rules.INVALID_STRUCTURE,
    Reason.INVALID_UNIT_ID: rules.INVALID_UNIT_ID,
    Reason.INVALID_NOTE: rules.INVALID_NOTE,
    Reason.UNKNOWN_SOURCE: rules.UNKNOWN_UNIT,
    Reason.INCOMPLETE_UNIT: rules.INCOMPLETE_UNIT,
    Reason.CHANGED_SLOTS: rules.CHANGED_SLOTS,
    Reason.CHANGED_METADATA: rules.CHANGED_METADATA,
    Reason.CHANGED_UNIT: rules.CHANGED_METADATA,
    Reason.EMPTY_CONTEXT: shared_rules.EMPTY_CONTEXT,
}
_FLAW_REASONS = {
    FlawKind.SYNTAX: Reason.MALFORMED_JSON,
    FlawKind.REPEATED_KEY: Reason.DUPLICATE_KEYS,
    FlawKind.DEPTH: Reason.UNSUPPORTED_INPUT,
}


class JsonFault(NamedTuple):
    reason: Reason
    span: Span
    cause: str
    fixes: Fixes = tuple
    is_certain: bool = True
    """False if it only departs from a baseline that may itself be somebody's draft."""
    rule: Rule | None = None
    """Given where the host's reason hides the real mistake."""

    def shifted(self, distance: int) -> "JsonFault":
        def fixes() -> Iterator[Fix]:
            for fix in self.fixes():
                yield replace(fix, edits=tuple(edit.shifted(distance) for edit in fix.edits))

        return self._replace(span=self.span.shifted(distance), fixes=fixes)

    def also_fixed_by(self, more: Fixes) -> "JsonFault":
        return self._replace(fixes=lambda: chain(self.fixes(), more()))

    def finding(self) -> Finding:
        rule = self.rule or _RULES[self.reason]
        if self.is_certain:
            message = f"{self.cause} The host will reject the file ({self.reason})."
            return rule.at(self.span, message, self.fixes)
        message = (
            f"{self.cause} The host will reject the file ({self.reason}), unless the version "
            "that this is compared with was itself a draft."
        )
        return Finding(
            rule.name,
            Severity.WARNING,
            self.span,
            message,
            lambda: [replace(fix, safe=False, automatic=False) for fix in self.fixes()],
        )


def from_flaw(flaw: Flaw) -> JsonFault:
    fixes = [flaw.fix] if flaw.fix else []
    return JsonFault(_FLAW_REASONS[flaw.kind], flaw.span, flaw.cause, lambda: fixes)


def explain_refusal(flaws: Iterable[Flaw], decodes: bool, start: int) -> tuple[JsonFault, ...]:
    """The decoder has the last word on validity, should the scanner overlook the cause."""
    found = list(islice(flaws, MAX_SHOWN_FINDINGS))
    if decodes:
        found = [flaw for flaw in found if flaw.kind is FlawKind.REPEATED_KEY] or [
            Flaw(Span(start, start + 1), "A key occurs twice in here.", kind=FlawKind.REPEATED_KEY)
        ]
    elif all(flaw.kind is FlawKind.REPEATED_KEY for flaw in found):
        found.append(Flaw(Span(start, start + 1), "What starts here is not valid JSON."))
    return tuple(map(from_flaw, found))


def first_few(faults: Iterable[JsonFault]) -> tuple[JsonFault, ...]:
    return tuple(islice(faults, MAX_SHOWN_FINDINGS))


def one_edit(title: str, edit: Callable[[], Edit], *, safe: bool) -> Fixes:
    return lambda: [Fix(title, (edit(),), safe)]


def shown(value: object) -> str:
    """A decoded value, short and inert, for a message."""
    return excerpt(ONE_LINE.write(value))
