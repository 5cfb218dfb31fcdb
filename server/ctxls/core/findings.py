"""Rules, what they find, and how to mend it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import StrEnum

from ctxls.core.spans import Edit, Span


class Severity(StrEnum):
    """In falling order. Only an error means that the host would refuse the file."""

    ERROR = "error"
    WARNING = "warning"
    INFORMATION = "information"
    HINT = "hint"


class Verdict(StrEnum):
    ACCEPTED = "accepted"
    UNCHANGED = "unchanged"
    REJECTED = "rejected"
    UNVERIFIED = "unverified"


@dataclass(frozen=True, slots=True)
class Fix:
    title: str
    edits: tuple[Edit, ...]
    safe: bool = False
    """It cannot change what the model reads, or it restores what the accepted revision had."""
    automatic: bool = True
    """False for a guess that only a person should pick, even among unsafe fixes."""


Fixes = Callable[[], Iterable[Fix]]
"""Fixes are built on demand, best first, to keep them off the keystroke path."""


@dataclass(frozen=True, slots=True)
class Rule:
    """The rule reference and `ctxls rule` are generated from these fields."""

    name: str
    severity: Severity
    explanation: str
    example: str = ""
    remedy: str = ""

    def at(self, span: Span, message: str, fixes: Fixes = tuple) -> "Finding":
        return Finding(self.name, self.severity, span, message, fixes)


@dataclass(frozen=True, slots=True)
class Finding:
    """`message` says what the host will do and how to mend it. Quote only through `excerpt`."""

    rule: str
    severity: Severity
    span: Span
    message: str
    fixes: Fixes = field(default=tuple, compare=False, repr=False)
    is_inherited: bool = False
    """The agent's own history has this fault, so it stops neither a save nor a request."""


@dataclass(frozen=True, slots=True)
class Report:
    verdict: Verdict
    findings: tuple[Finding, ...]
    reason: str | None = None
    """The host's own first reason, where it has such identifiers."""
    skipped: tuple[str, ...] = ()
    """One sentence for each check that could not be made, saying why."""
    read_only: bool = False
    """The file is in another tool's format, and must never be rewritten."""

    @property
    def errors(self) -> list[Finding]:
        """Those for which the file is refused."""
        return [f for f in self.findings if f.severity is Severity.ERROR and not f.is_inherited]
