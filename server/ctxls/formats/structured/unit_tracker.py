"""Follows units through the versions of a file, and puts old ones back."""

import re
from collections.abc import Hashable, Sequence

from ctxls.core.spans import Edit
from ctxls.core.succession import Author, Succession
from ctxls.core.tracker import Publication, Tracker
from ctxls.formats.structured import edits, matcher, old_units
from ctxls.formats.structured.blocks import UnitBlock
from ctxls.formats.structured.document import StructuredDocument

_GENERATION = re.compile(r'"generation"\s*:\s*"([^"]+)"')


class UnitTracker(Tracker[StructuredDocument, UnitBlock]):
    first_block = 1

    def items(self, document: StructuredDocument) -> Sequence[UnitBlock] | None:
        return document.units if document.is_readable else None

    def publication(self, document: StructuredDocument) -> Publication | None:
        frame = document.frame
        if frame.generation:
            return Publication(frame.generation, frame.revision)
        named = _GENERATION.search(frame.text)
        return Publication(named[1], None) if named else None

    def follow(
        self, old: Sequence[UnitBlock], new: Sequence[UnitBlock], author: Author
    ) -> Succession:
        return matcher.follow(old, new, author)

    def words(self, item: UnitBlock) -> Hashable:
        return old_units.words_of(item)

    def is_put_back(self, old: UnitBlock, new: UnitBlock, document: StructuredDocument) -> bool:
        is_restored = (new.id or "").startswith(old_units.RESTORED_ID)
        return is_restored and self.words(old) == self.words(new)

    def compose(
        self,
        current: StructuredDocument,
        items: Sequence[tuple[UnitBlock | None, UnitBlock | None]],
    ) -> StructuredDocument:
        return old_units.compose(current, items)

    def put_back(
        self, document: StructuredDocument, before: int | None, items: Sequence[UnitBlock]
    ) -> list[Edit]:
        note_ids = edits.free_note_ids(document.positions, old_units.RESTORED_ID)
        bodies = (old_units.as_note(unit, document, note_ids).body for unit in items)
        return [edits.insert_body(document, before, edits.separator(document).join(bodies))]
