"""A text together with all that is known about it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ctxls.core.document import AnyDocument
from ctxls.core.facts import Facts
from ctxls.core.format import AnyFormat, PlainMessage
from ctxls.core.outline import Part
from ctxls.core.spans import Edit


@dataclass(frozen=True)
class DocumentSnapshot:
    format: AnyFormat
    document: AnyDocument
    facts: Facts

    def of(self, document: AnyDocument) -> "DocumentSnapshot":
        return replace(self, document=document)

    @cached_property
    def sizes(self) -> Sequence[int]:
        """What each block adds to the request."""
        return self.format.sizes(self.document, self.facts)

    @property
    def size(self) -> int:
        return sum(self.sizes)

    @property
    def tokens(self) -> int:
        return self.facts.budget.request_tokens(self.size)

    def tokens_of(self, index: int) -> int:
        return self.facts.budget.tokens_of(self.sizes[index])

    def parts_at(self, index: int) -> Sequence[Part]:
        """All that one turn or unit sends, with true kinds and sizes."""
        return self.format.parts(self.document, index, self.facts)

    def is_read_only(self, index: int) -> bool:
        return self.format.is_read_only(self.document, index, self.facts)

    def deletion(self, indexes: Iterable[int]) -> list[Edit]:
        """Leaves read-only blocks where they are."""
        return self.format.delete(self.document, [i for i in indexes if not self.is_read_only(i)])

    def removal(self, index: int, parts: Sequence[Part]) -> list[Edit]:
        """The edits that drop these parts, or their whole turn if it has no others."""
        if len(parts) == len(self.parts_at(index)):
            return self.format.delete(self.document, [index])
        removals = (self.format.replace_part(self.document, index, part, "") for part in parts)
        return [edit for edits in removals for edit in edits]

    def message_at(self, index: int) -> PlainMessage:
        """The editable content of one turn or unit."""
        entry = self.document.blocks[index].entry
        assert entry is not None
        prose = (part for part in entry.parts if part.is_prose)
        texts = (self.format.read_part(self.document, index, part) for part in prose)
        images = tuple(image.id for image in entry.images)
        return PlainMessage(entry.role, tuple(text for text in texts if text.strip()), images)
