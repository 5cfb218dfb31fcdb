"""Prints a finding with the line that it is about."""

from pathlib import Path
from typing import NamedTuple

from ctxls.cli.console import show
from ctxls.core.document import AnyDocument
from ctxls.core.findings import Finding, Severity
from ctxls.core.inert import visible
from ctxls.core.spans import Span

_COLOURS = {Severity.ERROR: "red", Severity.WARNING: "yellow"}
_LEAD, _WIDTH = 40, 120


class LineAndColumn(NamedTuple):
    line: int
    column: int


def place_of(document: AnyDocument, offset: int) -> LineAndColumn:
    line = document.line_at(offset)
    return LineAndColumn(line + 1, offset - document.line_start(line) + 1)


def show_finding(path: Path, document: AnyDocument, finding: Finding, *, with_source: bool) -> None:
    line, column = place_of(document, finding.span.start)
    colour = _COLOURS.get(finding.severity, "cyan")
    title = f"{path}:{line}:{column}: {finding.severity}[{finding.rule}]"
    if not with_source:
        show(f"{title} {finding.message}", colour)
        return
    whole = document.line_span(line - 1)
    start = max(whole.start, finding.span.start - _LEAD)
    end = min(whole.end, start + _WIDTH)
    before = _source(document, Span(start, finding.span.start))
    marked = _source(document, Span(finding.span.start, min(finding.span.end, end)))
    gutter = " " * len(str(line))
    show(title, colour, bold=True)
    show(f"{line} | {_source(document, Span(start, end))}{'…' if end < whole.end else ''}")
    show(f"{gutter} | {' ' * len(before)}{'^' * max(len(marked), 1)}", colour)
    show(f"{gutter} = {finding.message}")
    if fix := next(iter(finding.fixes()), None):
        show(f"{gutter} = fix: {fix.title}")
    show("")


def _source(document: AnyDocument, span: Span) -> str:
    """With any secret masked, whichever finding the line is shown for."""
    text = document.slice(*span)
    for index in range(document.index_at(span.start), document.index_at(span.end) + 1):
        for secret in document.blocks[index].secrets:
            start, end = secret.span.shifted(document.starts[index] - span.start)
            start, end = max(start, 0), min(end, len(text))
            if start < end:
                text = text[:start] + "*" * (end - start) + text[end:]
    return visible(text.replace("\t", " "))
