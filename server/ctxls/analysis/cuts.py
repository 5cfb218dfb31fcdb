"""Deletes a run of turns or units, and leaves a note in their place."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.core.document import AnyDocument
from ctxls.core.errors import CtxlsError
from ctxls.core.format import PlainMessage
from ctxls.core.inert import excerpt
from ctxls.core.outline import Entry, PartEditing

_DASH = re.compile("[-\u2013]")
_LONGEST_RANGE = 400


class Cut(NamedTuple):
    document: AnyDocument
    deleted: list[int]
    """The indexes that the deleted blocks had."""


def short_label(entry: Entry) -> str:
    """`7` or `u7`, as a range is written. The text before the first header is `0`."""
    noun, _, name = entry.label.partition(" ")
    return name if noun in ("turn", "unit") else "0"


def find_range(snapshot: DocumentSnapshot, written: str) -> range:
    """The blocks from one label to another, in the order of the file."""
    noun = snapshot.format.noun
    indexes: dict[str, list[int]] = {}
    for index, entry in snapshot.document.entries():
        indexes.setdefault(short_label(entry), []).append(index)

    def label_for(end: str) -> str | None:
        bare = re.sub(rf"^{noun}s?\s*", "", end.strip(), flags=re.IGNORECASE)
        spellings = (bare, bare.lower(), bare.lstrip("0"), f"u{bare}")
        return next((each for each in spellings if each in indexes), None)

    # A note's ID may hold dashes too.
    dashes = _DASH.finditer(written[:_LONGEST_RANGE])
    readings = [(written, written), *((written[: d.start()], written[d.end() :]) for d in dashes)]
    for ends in readings:
        first, last = map(label_for, ends)
        if first is None or last is None:
            continue
        for label in (first, last):
            if len(indexes[label]) > 1:
                raise CtxlsError(
                    f"More than one {noun} is labelled {excerpt(label)}. Renumber one, or name "
                    "a neighbour."
                )
        if indexes[first] > indexes[last]:
            raise CtxlsError(f"In the file, {noun} {excerpt(first)} comes after {excerpt(last)}.")
        return range(indexes[first][0], indexes[last][0] + 1)
    unknown = next(end for end in readings[-1] if label_for(end) is None)
    raise CtxlsError(
        f"No {noun} is labelled “{excerpt(unknown)}”. Give a label or a range, as in 3-7; "
        "`ctxls map` shows the labels."
    )


def cut(snapshot: DocumentSnapshot, indexes: Iterable[int], note: str | None) -> Cut:
    """Takes each tool exchange whole, and leaves read-only turns where they are."""
    format, document = snapshot.format, snapshot.document
    widened: set[int] = set()
    for index in indexes:
        if index not in widened:
            widened.update(format.exchange(document, index))
    deleted = [i for i in sorted(widened) if _is_deletable(snapshot, i)]
    if not deleted:
        raise CtxlsError(f"There is no {format.noun} here that can be deleted.")
    if note is not None:
        # After the last one, so that their indexes hold for the deletion.
        message = PlainMessage("user", (note,))
        document = document.with_edits(format.insert(document, deleted[-1] + 1, message))
    return Cut(document.with_edits(format.delete(document, deleted)), deleted)


def _is_deletable(snapshot: DocumentSnapshot, index: int) -> bool:
    entry = snapshot.document.blocks[index].entry
    if entry is None or snapshot.is_read_only(index):
        return False
    return not entry.parts or any(part.editing is not PartEditing.READ_ONLY for part in entry.parts)
