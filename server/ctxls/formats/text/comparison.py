"""Sets a document beside the accepted revision, so that only what the edit caused is reported."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property

from ctxls.core.alignment import Change, changes
from ctxls.core.facts import Facts
from ctxls.core.lines import BOM, with_lf
from ctxls.core.spans import Span
from ctxls.formats.text.document import TextDocument
from ctxls.formats.text.turn import Turn


class Passage:
    """A run of turns that differs from the accepted revision, and the run that stood there."""

    def __init__(self, comparison: "Comparison", change: Change) -> None:
        self.comparison = comparison
        self.change = change
        self.turns = comparison.document.blocks[change.new_start : change.new_end]
        accepted = comparison.accepted
        self.old_turns = accepted.blocks[change.old_start : change.old_end] if accepted else ()

    def notable_turns(self) -> list[tuple[int, Turn]]:
        indexed = enumerate(self.turns, self.change.new_start)
        return [(index, turn) for index, turn in indexed if not turn.is_plain]

    @cached_property
    def _old_lines(self) -> Counter[str]:
        return _marker_lines(self.old_turns)

    @cached_property
    def _lines(self) -> Counter[str]:
        return _marker_lines(self.turns)

    def lost(self, line: str) -> bool:
        """This header or marker-like line stood here more often than it does now."""
        return (
            self._old_lines[line.rstrip()] > self._lines[line.rstrip()] if self.old_turns else False
        )

    def gained(self, line: str) -> bool:
        return self._old_lines[line.rstrip()] < self._lines[line.rstrip()]

    @cached_property
    def _unclaimed(self) -> Counter[Hashable]:
        moved_here = (turn for turn in self.turns if turn.content in self.comparison.departed)
        old_turns = [*self.old_turns, *(self.comparison.departed[t.content] for t in moved_here)]
        return Counter(trait for turn in dict.fromkeys(old_turns) for trait in _traits(turn))

    def inherits(self, trait: Hashable) -> bool:
        """Whether the accepted revision had this too. Each of its occurrences excuses one."""
        if not self.comparison.accepted:
            return False
        self._unclaimed[trait] -= 1
        return self._unclaimed[trait] >= 0


class Comparison:
    def __init__(self, document: TextDocument, facts: Facts) -> None:
        self.document = document
        self.facts = facts
        self.accepted = facts.accepted if isinstance(facts.accepted, TextDocument) else None
        old = self.accepted.fingerprints if self.accepted else []
        self.passages = [Passage(self, change) for change in changes(old, document.fingerprints)]

    @cached_property
    def departed(self) -> dict[int, Turn]:
        """The accepted turns with something notable that left their place, by content."""
        old_turns = (turn for passage in self.passages for turn in passage.old_turns)
        return {turn.content: turn for turn in old_turns if not turn.is_plain}

    @cached_property
    def is_unchanged(self) -> bool:
        return self.accepted is not None and all(map(self._is_only_padding, self.passages))

    def _is_only_padding(self, passage: Passage) -> bool:
        at_start = passage.change.new_start == 0
        at_end = passage.change.new_end == len(self.document.blocks)
        if not (at_start or at_end) or abs(len(passage.turns) - len(passage.old_turns)) > 1:
            return False
        texts = set()
        for turns in (passage.old_turns, passage.turns):
            text = with_lf("".join(turn.text for turn in turns))
            text = text.removeprefix(BOM).lstrip() if at_start else text
            texts.add(text.rstrip() if at_end else text)
        return len(texts) == 1

    def is_logged(self, line: str) -> bool:
        return line.strip() in self.facts.logged

    def absolute(self, index: int, span: Span) -> Span:
        return span.shifted(self.document.starts[index])


def _marker_lines(turns: Iterable[Turn]) -> Counter[str]:
    lines: Counter[str] = Counter()
    for turn in turns:
        lines.update([turn.header_text, *(mark.line.rstrip() for mark in turn.marks)])
    return lines


def _traits(turn: Turn) -> Iterator[Hashable]:
    """Whatever a rule might report, in the form that it passes to `Passage.inherits`."""
    if not turn.is_plain:
        yield ("role", turn.role)
        yield from (mark.line.rstrip() for mark in turn.marks)
        if turn.header and not turn.size:
            yield "empty"
