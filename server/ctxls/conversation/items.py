"""A segment with a lasting ID: what one turn of the file stands for."""

from collections.abc import Sequence
from functools import cached_property

from ctxls.conversation.measures import part_bytes, segment_size
from ctxls.conversation.pieces import Piece, Spelling, spell, spell_part
from ctxls.core.parts import (
    Call,
    Image,
    Opaque,
    Part,
    Result,
    Segment,
    Text,
    Thinking,
    is_compaction,
)
from ctxls.core.secrets import find_secrets

START = 0
"""The ID of the place before the first item."""


class Item:
    """Immutable, and compared by identity, so that two long lists of them compare quickly."""

    def __init__(
        self,
        item_id: int,
        segment: Segment,
        digest: bytes,
        *,
        message: int | None = None,
        is_redacted: bool = False,
        spelling: Spelling | None = None,
        piece_indexes: Sequence[int] | None = None,
    ) -> None:
        self.id = item_id
        self.segment = segment
        self.role = segment.role
        self.digest = digest
        self.message = message
        """The index of its message in the history, unless the person has changed it."""
        self.is_redacted = is_redacted
        """A redaction has changed what the model reads of it."""
        self.size = segment_size(segment)
        self._spelling = spelling
        self._piece_indexes = piece_indexes or range(len(segment.parts))

    @property
    def spelling(self) -> Spelling:
        """An edited turn may spell what its segment lacks, such as a blank text."""
        if self._spelling is None:
            self._spelling = spell(self.segment)
        return self._spelling

    def piece_of(self, part: Part | None) -> int | None:
        """The index of the piece that spells one of its parts."""
        pairs = zip(self._piece_indexes, self.segment.parts, strict=True)
        return next((index for index, own in pairs if own is part), None)

    def part_at(self, piece: int) -> Part | None:
        return dict(zip(self._piece_indexes, self.segment.parts, strict=True)).get(piece)

    @cached_property
    def links(self) -> list[str]:
        """What other parts are valid only with. A running result keeps its call open."""
        parts = self.segment.parts
        running = [
            part.call_id for part in parts[:1] if isinstance(part, Result) and part.is_running
        ]
        return running + [part.link for part in parts if isinstance(part, Opaque) and part.link]

    @cached_property
    def repair_digest(self) -> bytes:
        """Empty for a prompt as the agent sent it, since each retry adds or rewords one."""
        if self.message is None:
            return self.digest + str(len(self.spelling.pieces)).encode()
        is_text = all(isinstance(part, Text) for part in self._sent_parts)
        is_prompt = is_text and (self.role in ("user", "system") or not self.segment.is_sent)
        return b"" if is_prompt else self.digest

    @cached_property
    def has_compaction(self) -> bool:
        return any(map(is_compaction, self.segment.parts[:1]))

    @cached_property
    def call_ids(self) -> list[str]:
        return [part.id for part in self._sent_parts if isinstance(part, Call)]

    @cached_property
    def images(self) -> list[Image]:
        return [part for part in self._sent_parts if isinstance(part, Image)]

    @cached_property
    def byte_count(self) -> int:
        return sum(map(part_bytes, self._sent_parts))

    @cached_property
    def hidden_secrets(self) -> dict[Piece, str]:
        """The text of each part that the file only names, and that holds a credential."""
        texts = (
            (part, part.content if isinstance(part, Opaque) else part.text)
            for part in self._sent_parts
            if isinstance(part, Thinking | Opaque)
        )
        return {spell_part(part): text for part, text in texts if find_secrets(text)}

    @property
    def _sent_parts(self) -> tuple[Part, ...]:
        return self.segment.parts if self.segment.is_sent else ()
