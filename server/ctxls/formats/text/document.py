"""A parsed `context.txt`. Parsing cannot fail: whatever is not a header is body."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from typing import ClassVar, Self

from ctxls.core.document import Document
from ctxls.core.lines import first_line_end
from ctxls.core.reminders import is_quoted_result
from ctxls.core.spans import Edit
from ctxls.formats.text import syntax
from ctxls.formats.text.turn import Turn

_RESULTS_WITHOUT_A_CALL = re.compile("(?<![at])t+")
_NO_RESULT = re.compile(r"[^t]|\Z")


class TextDocument(Document[Turn]):
    turn_type: ClassVar[type[Turn]] = Turn

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(split_turns(text, turn_type=cls.turn_type))

    def edited(self, edit: Edit) -> Self:
        first, last = self.index_at(edit.start), self.index_at(edit.end)
        text = (
            self.blocks[first].text[: edit.start - self.starts[first]]
            + edit.text
            + self.blocks[last].text[edit.end - self.starts[last] :]
        )
        if first and not syntax.HEADER.match(text):
            first -= 1
            text = self.blocks[first].text + text
        turns = split_turns(text, self.blocks[first : last + 1], self.turn_type)
        return type(self)([*self.blocks[:first], *turns, *self.blocks[last + 1 :]], self)

    @property
    def is_foreign(self) -> bool:
        return bool(syntax.FOREIGN_START.match(self.blocks[0].text))

    @cached_property
    def line_end(self) -> str:
        return first_line_end(self.blocks[0].text)

    @property
    def fingerprints(self) -> list[int]:
        return self.columns["fingerprint"]

    @cached_property
    def voices(self) -> str:
        return "".join(self.columns["voice"])

    @cached_property
    def orphans(self) -> frozenset[int]:
        """The tool turns that follow no assistant turn."""
        runs = _RESULTS_WITHOUT_A_CALL.finditer(self.voices)
        return frozenset(index for run in runs for index in range(*run.span()))

    def results_from(self, index: int) -> range:
        """The run of tool turns that starts at this block."""
        return range(index, next(_NO_RESULT.finditer(self.voices, index)).start())

    @cached_property
    def number_counts(self) -> Counter[str | None]:
        return Counter(self.columns["number"])

    @cached_property
    def next_number(self) -> int:
        number: int = max(self.columns["counted_number"]) + 1
        while str(number) in self.number_counts:
            number += 1
        return number

    @cached_property
    def latest_instruction(self) -> int | None:
        backwards = reversed(range(len(self.blocks)))
        return next((i for i in backwards if self._is_instruction(self.blocks[i])), None)

    @staticmethod
    def _is_instruction(turn: Turn) -> bool:
        return turn.role == "user" and turn.size > 0 and not is_quoted_result(turn.body)


def split_turns(
    text: str, reusable: Iterable[Turn] = (), turn_type: type[Turn] = Turn
) -> list[Turn]:
    known = {turn.text: turn for turn in reusable}
    headers = (found.start() for found in syntax.HEADER_AT_LINE_START.finditer(text, 1))
    pieces = (text[start:end] for start, end in pairwise([0, *headers, len(text)]))
    return [known.get(piece) or turn_type(piece) for piece in pieces]
