"""Works out what became of each turn of a base in a later version.

Numbers are only labels, and a host may renumber the file or join its turns. So they break ties
between equal turns, and otherwise content decides.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ctxls.core.alignment import (
    Change,
    changes,
    changes_around,
    differing_middle,
    longest_ordered,
    pairs_around,
)
from ctxls.formats.text.document import TextDocument
from ctxls.formats.text.turn import Turn

_LEAST_SHARED_TEXT = 0.5


@dataclass
class Lineage:
    successors: list[Turn | None]
    """For each turn of the base: what stands for it now, or None."""
    changed: set[int] = field(default_factory=set)
    inserted: dict[int, list[Turn]] = field(default_factory=dict)
    """New turns, by the index of the base's turn that follows them."""
    joined: list[tuple[range, Turn]] = field(default_factory=list)
    """Runs of the base's turns that were merely rendered as one. They count as unchanged."""
    is_renumbered: bool = False
    unmatched: int = 0


def trace(base: TextDocument, later: TextDocument, *, may_join: bool) -> Lineage:
    old, new = base.fingerprints, later.fingerprints
    by_label = _trace(base.blocks, later.blocks, changes(old, new), may_join)
    if not by_label.is_renumbered:
        return by_label
    by_content = _trace(base.blocks, later.blocks, [differing_middle(old, new)], may_join)
    return by_content if by_content.unmatched <= by_label.unmatched else by_label


def _trace(
    old: Sequence[Turn], new: Sequence[Turn], differences: list[Change], may_join: bool
) -> Lineage:
    lineage = Lineage([])
    copied = 0
    for change in differences:
        lineage.successors += new[copied : change.new_start]
        lineage.successors += [None] * (change.old_end - change.old_start)
        lineage.changed.update(range(change.old_start, change.old_end))
        copied = change.new_end
        passage = _Passage(
            lineage, old[change.old_start : change.old_end], new[change.new_start : copied]
        )
        passage.match(change.old_start, may_join)
    lineage.successors += new[copied:]
    return lineage


@dataclass
class _Passage:
    lineage: Lineage
    old: Sequence[Turn]
    new: Sequence[Turn]

    def match(self, start: int, may_join: bool) -> None:
        for gap_start, gap in self._pair(start, _equal_pairs(self.old, self.new)):
            rests = gap._join(gap_start) if may_join else [(gap_start, gap)]
            for rest_start, rest in rests:
                self.lineage.unmatched += len(rest.old) + len(rest.new)
                for end_start, end in rest._pair(rest_start, _similar_pairs(rest.old, rest.new)):
                    if end.new:
                        following = end_start + len(end.old)
                        self.lineage.inserted.setdefault(following, []).extend(end.new)

    def _pair(self, start: int, pairs: list[tuple[int, int]]) -> Iterator[tuple[int, "_Passage"]]:
        """Records the pairs, and yields what lies between them."""
        for old_index, new_index in pairs:
            before, after = self.old[old_index], self.new[new_index]
            self.lineage.successors[start + old_index] = after
            self.lineage.is_renumbered |= before.number != after.number
            if before.fingerprint == after.fingerprint:
                self.lineage.changed.discard(start + old_index)
        for gap in changes_around(pairs, len(self.old), len(self.new)):
            yield start + gap.old_start, self._part(gap)

    def _part(self, change: Change) -> "_Passage":
        return _Passage(
            self.lineage,
            self.old[change.old_start : change.old_end],
            self.new[change.new_start : change.new_end],
        )

    def _join(self, start: int) -> Iterator[tuple[int, "_Passage"]]:
        """Records the runs that were joined, and yields what lies between them."""
        old_done = new_done = 0
        runs = dict(_joinable_runs(self.old)) if self.new else {}
        for index, turn in enumerate(self.new):
            run = runs.get(turn.content)
            if run and run.start >= old_done:
                yield start + old_done, self._part(Change(old_done, run.start, new_done, index))
                joined = range(start + run.start, start + run.stop)
                self.lineage.joined.append((joined, turn))
                self.lineage.successors[joined.start : joined.stop] = self.old[run.start : run.stop]
                self.lineage.changed.difference_update(joined)
                old_done, new_done = run.stop, index + 1
        yield start + old_done, self._part(Change(old_done, len(self.old), new_done, len(self.new)))


def _joinable_runs(turns: Sequence[Turn]) -> Iterator[tuple[int, range]]:
    """Each run that a host would read as one message, by the content that it would have."""
    spoken = [index for index, turn in enumerate(turns) if turn.size]
    first = 0
    for position in range(1, len(spoken) + 1):
        role = turns[spoken[first]].resulting_role
        if position == len(spoken) or turns[spoken[position]].resulting_role != role:
            if position - first > 1:
                body = "\n\n".join(turns[index].body for index in spoken[first:position])
                yield hash((role, body)), range(spoken[first], spoken[position - 1] + 1)
            first = position


def _equal_pairs(old: Sequence[Turn], new: Sequence[Turn]) -> list[tuple[int, int]]:
    """Takes the earliest of equal turns, so that a repeat at the end counts as appended."""
    old_keys, new_keys = [turn.content for turn in old], [turn.content for turn in new]
    pairs: list[tuple[int, int]] = []
    for old_index, _ in pairs_around(changes(old_keys, new_keys), len(old)):
        earliest = new_keys.index(old_keys[old_index], pairs[-1][1] + 1 if pairs else 0)
        pairs.append((old_index, earliest))
    return pairs


def _similar_pairs(old: Sequence[Turn], new: Sequence[Turn]) -> list[tuple[int, int]]:
    """Pairs turns that share most of their lines, or else their header."""
    if not old or not new:
        return []
    by_header = {(turn.number, turn.role): index for index, turn in enumerate(new)}
    if len(old) == len(new) == 1 and (old[0].number, old[0].role) in by_header:
        return [(0, 0)]
    by_line = {line: index for index, turn in enumerate(new) for line in turn.body.split("\n")}
    pairs = []
    for index, turn in enumerate(old):
        shared: Counter[int] = Counter()
        for line in turn.body.split("\n"):
            if line in by_line:
                shared[by_line[line]] += len(line)
        best = [i for i, n in shared.most_common(1) if n > _LEAST_SHARED_TEXT * len(turn.body)]
        partner = best[0] if best else by_header.get((turn.number, turn.role))
        if partner is not None:
            pairs.append((index, partner))
    return longest_ordered(pairs)
