"""A conflict as a person sees it.

A merge gives each conflict to the side that it prefers, so the passages that clash are exactly
the differences between the merge that prefers mine and the one that prefers theirs.
"""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from ctxls.analysis.line_changes import line_changes, lines_of
from ctxls.core.document import AnyDocument
from ctxls.core.format import Side
from ctxls.core.line_merge import merge_lines

_MOST_NAMED = 3


@dataclass(frozen=True)
class Conflict:
    phrases: Sequence[str]
    draft: AnyDocument
    keeping_mine: AnyDocument
    keeping_theirs: AnyDocument

    @property
    def description(self) -> str:
        phrases = list(dict.fromkeys(self.phrases))
        return "; ".join(phrases[:_MOST_NAMED]) + ("; and more" if phrases[_MOST_NAMED:] else "")

    @cached_property
    def token(self) -> str:
        """Stands for what Keep Mine would overwrite. The agent's appends leave it as it is."""
        stakes = (each.encode(errors="surrogatepass") for each in self._stakes())
        return " ".join(sorted({hashlib.blake2s(s, digest_size=5).hexdigest() for s in stakes}))

    def is_within(self, token: str) -> bool:
        """Whether all of it was part of the conflict that had this token."""
        return set(self.token.split()) <= set(token.split())

    def their_draft(self) -> AnyDocument:
        """The draft with their version of each clashing passage, and no other difference."""
        texts = (self.keeping_mine.text, self.draft.text, self.keeping_theirs.text)
        return self.draft.with_text(merge_lines(*texts, Side.THEIRS)[0])

    def _stakes(self) -> Iterator[str]:
        yield from self.phrases
        for change in line_changes(self.keeping_mine, self.keeping_theirs):
            theirs = lines_of(self.keeping_theirs, change.new_start, change.new_end)
            removed = lines_of(self.keeping_mine, change.old_start, change.old_end)
            yield from filter(str.strip, theirs or removed)
