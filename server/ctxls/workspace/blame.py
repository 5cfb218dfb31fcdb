"""Says where an error of a merged text is, in terms of the draft that the person can see."""

from collections.abc import Sequence
from typing import NamedTuple

from ctxls.analysis.line_changes import line_changes, surviving_line
from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.core.document import AnyDocument
from ctxls.core.findings import Finding


class Blame(NamedTuple):
    reason: str
    offset: int | None = None
    """Of the error in the draft. None if the draft does not hold it."""


def blame(
    errors: Sequence[Finding], merged: DocumentSnapshot, draft: AnyDocument, on_disk: AnyDocument
) -> Blame:
    error, document = errors[0], merged.document
    more = f", and {len(errors) - 1} more" if len(errors) > 1 else ""
    what = f"an error ({error.rule}{more})"
    is_theirs = _same_error(error, merged.of(on_disk)) is not None
    merged_line = document.line_at(error.span.start)
    offset = None
    if (line := surviving_line(line_changes(document, draft), merged_line)) is not None:
        offset = draft.line_start(line) + error.span.start - document.line_start(merged_line)
    elif not is_theirs and (own := _same_error(error, merged.of(draft))):
        offset = own.span.start
    if offset is not None:
        origin = ", which the file had before your edit" if is_theirs else ""
        return Blame(
            f"line {draft.line_at(offset) + 1} has {what}{origin}. {error.message}", offset
        )
    entry = document.blocks[document.index_at(error.span.start)].entry
    place = f" in {entry.label}" if entry else ""
    if is_theirs:
        cause = f"the agent, or another program, has written {what}{place}. It is not in your text"
    else:
        cause = f"your edit and what changed meanwhile together make {what}{place}"
    return Blame(f"{cause}. {error.message}")


def _same_error(error: Finding, snapshot: DocumentSnapshot) -> Finding | None:
    errors = snapshot.format.check(snapshot.document, snapshot.facts).errors
    return next((e for e in errors if (e.rule, e.message) == (error.rule, error.message)), None)
