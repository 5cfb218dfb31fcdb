"""Sets a document beside the accepted revision, so that only what the edit caused is reported."""

from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property

from ctxls.core.alignment import Change, changes
from ctxls.core.facts import Facts
from ctxls.core.lines import BOM, with_lf
from ctxls.core.spans import Span
from ctxls.formats.text import syntax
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
        return Counter(line for _, line in _marker_lines(self.old_turns))

    @cached_property
    def _lines(self) -> Counter[str]:
        return Counter(line for _, line in _marker_lines(self.turns))

    def lost(self, line: str) -> bool:
        """This header or marker-like line stood here more often than it does now."""
        line = line.rstrip()
        return line in self._old_lines and self._old_lines[line] > self._lines[line]

    def mentioned(self, header: str) -> bool:
        """A line here already ended in this header, as a tool's output may."""
        return header.rstrip() in self._mentioned_headers

    @cached_property
    def _mentioned_headers(self) -> set[str]:
        lines = (mark.line for turn in self.old_turns for mark in turn.marks)
        return {found[0].rstrip() for found in map(syntax.HEADER.search, lines) if found}

    def changed_its_escape(self, offset: int, line: str) -> bool:
        """The line that starts here has gained or lost a leading backslash."""
        line = line.rstrip()
        other = line[1:] if line.startswith("\\") else "\\" + line
        gained = self.lost(other) and self._lines[line] > self._old_lines[line]
        return gained and offset in self._respelt

    @cached_property
    def _respelt(self) -> set[int]:
        """A line may stand both live and quoted, so its occurrences are paired in order."""
        spellings: defaultdict[str, deque[str]] = defaultdict(deque)
        for _, line in _marker_lines(self.old_turns):
            spellings[line.removeprefix("\\")].append(line)
        start = self.comparison.document.starts[self.change.new_start]
        return {
            start + offset
            for offset, line in _marker_lines(self.turns)
            if (old := spellings[line.removeprefix("\\")]) and old.popleft() != line
        }

    def is_forged(self, index: int) -> bool:
        """The header of this block was quoted text in the accepted revision."""
        document = self.comparison.document
        if not (self.old_turns and self.change.new_start <= index < self.change.new_end):
            return False
        turn = document.blocks[index]
        return self.changed_its_escape(document.starts[index] + turn.start, turn.header_text)

    def is_quoted(self, index: int) -> bool:
        """The header of this block, if there is one, is a line of some message's text."""
        blocks = self.comparison.document.blocks
        if not (0 <= index < len(blocks) and blocks[index].header):
            return False
        return self.comparison.is_logged(blocks[index].header_text) or self.is_forged(index)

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
        self._changes = changes(old, document.fingerprints)

    @property
    def passages(self) -> Iterator[Passage]:
        """Made anew at each call: a cycle would keep every version until the next collection."""
        return (Passage(self, change) for change in self._changes)

    @cached_property
    def departed(self) -> dict[int, Turn]:
        """By content, the changed, moved or deleted turns that some rule may report on."""
        old_turns = (turn for passage in self.passages for turn in passage.old_turns)
        return {turn.content: turn for turn in old_turns if not turn.is_plain}

    @cached_property
    def lost_headers(self) -> frozenset[str]:
        """The accepted headers that were changed, moved or deleted."""
        return frozenset(
            turn.header_text
            for passage in self.passages
            for turn in passage.old_turns
            if passage.lost(turn.header_text)
        )

    @cached_property
    def lost_images(self) -> frozenset[str]:
        """The IDs of the accepted revision's images that left their place."""
        return frozenset(
            image.id
            for passage in self.passages
            for turn in passage.old_turns
            for image in turn.images
            if passage.lost(syntax.image_line(image.id))
        )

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

    def is_unknown_image(self, image_id: str) -> bool:
        return self.facts.images_are_complete and image_id not in self.facts.images

    def absolute(self, index: int, span: Span) -> Span:
        return span.shifted(self.document.starts[index])


def _marker_lines(turns: Iterable[Turn]) -> Iterator[tuple[int, str]]:
    """Each header and marker-like line, with its offset from the first of these turns."""
    start = 0
    for turn in turns:
        if turn.header:
            yield start + turn.start, turn.header_text
        yield from ((start + mark.span.start, mark.line.rstrip()) for mark in turn.marks)
        start += turn.length


def _traits(turn: Turn) -> Iterator[Hashable]:
    """Whatever a rule might report, in the form that it passes to `Passage.inherits`."""
    if not turn.is_plain:
        yield ("role", turn.role)
        yield from (mark.line.rstrip() for mark in turn.marks)
        if turn.header and not turn.size:
            yield "empty"
