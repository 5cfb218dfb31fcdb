"""Finds the turns that a person is typing in, which an automatic save leaves out."""

from collections.abc import Iterable
from typing import NamedTuple

from ctxls.core.alignment import changes
from ctxls.core.document import AnyDocument
from ctxls.core.lines import with_lf
from ctxls.core.spans import Edit


class TypedTurns(NamedTuple):
    label: str
    """Of the first one."""
    rest: AnyDocument
    """The draft without what was typed in them."""


def find_typed_turns(
    base: AnyDocument, draft: AnyDocument, cursors: Iterable[int]
) -> TypedTurns | None:
    """A turn is being typed if it has a cursor and new words. One that only moved has none."""
    old, new = ([with_lf(text) for text in each.texts()] for each in (base, draft))
    differences = changes(old, new)
    known = {text.strip() for each in differences for text in old[each.old_start : each.old_end]}
    typed = {
        index: change
        for index in sorted(set(map(draft.index_at, cursors)))
        for change in differences
        if change.new_start <= index < change.new_end and new[index].strip() not in known
    }
    if not typed:
        return None
    label = _label(draft, min(typed)) or "this text"
    reverts = []
    for index, change in typed.items():
        original = change.old_start + index - change.new_start
        is_in_place = change.old_end - change.old_start == change.new_end - change.new_start
        # An added turn may stand for others that were removed, so nothing goes without it.
        if not is_in_place or _label(base, original) != _label(draft, index):
            return TypedTurns(label, base)
        reverts.append(Edit(*draft.span_of(index), base.blocks[original].text))
    return TypedTurns(label, draft.with_edits(reverts))


def _label(document: AnyDocument, index: int) -> str | None:
    entry = document.blocks[index].entry
    return entry.label if entry else None
