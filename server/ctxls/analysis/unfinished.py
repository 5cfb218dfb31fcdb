"""Finds what a person is still in the middle of typing, which an automatic save must not send."""

import re
from collections.abc import Iterator

from ctxls.analysis.line_changes import line_changes, lines_of
from ctxls.core.alignment import changes
from ctxls.core.document import AnyDocument
from ctxls.formats.shared_rules import NOTE_PLACEHOLDER
from ctxls.formats.text import syntax
from ctxls.formats.text.document import TextDocument

_OPEN_MARKER = re.compile(r"\[\[(?:C|CT|CTX|CTX_(?:(?!\]\]).)*)?\]?", re.IGNORECASE)
_EMPTY_NOTES = ("", NOTE_PLACEHOLDER.strip(), '""', f'"{NOTE_PLACEHOLDER}"')


def find_unfinished(base: AnyDocument, draft: AnyDocument) -> str | None:
    """A phrase that names the first such place among the changes, if there is one."""
    markers = _open_markers(base, draft) if isinstance(draft, TextDocument) else iter(())
    return next(markers, None) or next(_empty_additions(base, draft), None)


def _open_markers(base: AnyDocument, draft: AnyDocument) -> Iterator[str]:
    for change in line_changes(base, draft):
        typed = "\n".join(lines_of(draft, change.new_start, change.new_end)).rstrip().split("\n")
        for index, line in enumerate(typed):
            # With more text below it, a lone bracket is rather the start of a list.
            is_first_key = line == "[" and index == len(typed) - 1
            if is_first_key or _is_unfinished_marker(line.rstrip()):
                yield f"the marker on line {change.new_start + index + 1} is finished"


def _is_unfinished_marker(line: str) -> bool:
    if header := syntax.HEADER.fullmatch(line):
        role = header["role"].lower()
        return any(each != role and each.startswith(role) for each in syntax.WRITTEN_ROLES)
    return line.startswith("[[CTX_TURN") or bool(_OPEN_MARKER.fullmatch(line))


def _empty_additions(base: AnyDocument, draft: AnyDocument) -> Iterator[str]:
    """A host drops an empty turn, and the words meant for it would join the turn above."""
    for change in changes(base.texts(), draft.texts()):
        replaced = base.blocks[change.old_start : change.old_end]
        old_labels = {block.entry.label for block in replaced if block.entry}
        for block in draft.blocks[change.new_start : change.new_end]:
            if (entry := block.entry) and entry.label not in old_labels and entry.parts:
                texts = (block.text[slice(*part.span)].strip() for part in entry.parts)
                if all(text in _EMPTY_NOTES for text in texts) and not entry.images:
                    yield f"{entry.label} has some text"
