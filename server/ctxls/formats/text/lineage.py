"""Works out what became of each turn of one version in the next.

Editors and most hosts leave numbers alone, so a number and its words together name a turn. But a
host may renumber the file or join its turns, and may give a deleted turn's number to a new one.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import pairwise
from operator import attrgetter

from ctxls.core.alignment import changes_around, common_prefix, differing_middle, longest_ordered
from ctxls.core.succession import Author, Succession, after_last, pair_by_content
from ctxls.formats.text.turn import Turn

_FINGERPRINT = attrgetter("fingerprint")
_LEAST_SHARED_TEXT = 0.5
_LONGEST_COUNTED_NUMBER = 15


def follow(old: Sequence[Turn], new: Sequence[Turn], author: Author) -> Succession:
    """Looks only at what lies between the turns that both versions start and end with."""
    middle = differing_middle(*(list(map(_FINGERPRINT, turns)) for turns in (old, new)))
    # One neighbour on each side shows whether the numbers still hold.
    start, tail = max(middle.old_start - 1, 0), max(len(old) - middle.old_end - 1, 0)
    old_end, new_end = len(old) - tail, len(new) - tail
    found = _follow(old[start:old_end], new[start:new_end], author)
    pairs = dict(zip(range(start), range(start), strict=True))
    pairs.update((start + was, start + now) for was, now in found.pairs.items())
    pairs.update(zip(range(old_end, len(old)), range(new_end, len(new)), strict=True))
    unsure, appended = (frozenset(start + at for at in each) for each in found[1:])
    return Succession(pairs, unsure, appended)


def _follow(old: Sequence[Turn], new: Sequence[Turn], author: Author) -> Succession:
    lineage = _Lineage(old, new, author)
    lineage.pair_labels()
    if author is Author.HOST:
        lineage.pair_by(lambda turn: turn.number)
    elif len(lineage.untouched) < len(old):
        lineage.pair_the_rest()
        if _counts_up(new):
            renumbered = _Lineage(old, new, author)
            renumbered.pair_the_rest()
            lineage = min(lineage, renumbered, key=_Lineage.cost)
    return lineage.result()


class _Lineage:
    def __init__(self, old: Sequence[Turn], new: Sequence[Turn], author: Author) -> None:
        self._old, self._new, self._author = old, new, author
        self._pairs: dict[int, int] = {}
        self._unsure: set[int] = set()
        self._joined: dict[int, int] = {}
        self.untouched: set[int] = set()

    def result(self) -> Succession:
        free = set(range(len(self._new))).difference(self._pairs.values(), self._joined.values())
        appended = {Author.EDITOR: (), Author.HOST: free}.get(self._author, self._appended())
        return Succession(self._pairs, frozenset(self._unsure), frozenset(appended))

    def cost(self) -> int:
        """How many turns somebody must have changed, deleted or inserted."""
        same = sum(self._old[i].content == self._new[j].content for i, j in self._pairs.items())
        known = {*self._pairs.values(), *self._joined.values()}
        inserted = max(known, default=-1) + 1 - len(known)
        return len(self._old) - same - len(self._joined) + inserted

    def pair_labels(self) -> None:
        old, new = ([turn.fingerprint for turn in turns] for turns in (self._old, self._new))
        self._pairs.update((at, at) for at in range(common_prefix(old, new)))
        self.pair_by(_name)
        self.untouched = set(self._pairs)

    def pair_by(
        self, key: Callable[[Turn], Hashable], fits: Callable[[Turn, Turn], bool] | None = None
    ) -> None:
        """Pairs the remaining turns with equal keys, in any order, since turns may move."""
        free: defaultdict[Hashable, deque[int]] = defaultdict(deque)
        for position in sorted(set(range(len(self._new))).difference(self._pairs.values())):
            free[key(self._new[position])].append(position)
        for at in sorted(set(range(len(self._old))).difference(self._pairs)):
            queue = free[key(self._old[at])]
            if queue and (fits is None or fits(self._old[at], self._new[queue[0]])):
                self._pairs[at] = queue.popleft()

    def pair_the_rest(self) -> None:
        if self.untouched or not _counts_up(self._new):
            self.pair_by(lambda turn: turn.number, _is_reworded)
        for olds, news in self._gaps():
            self._pair_equal(olds, news)
        for olds, news in self._gaps():
            self._find_joins(olds, news)
        for olds, news in self._gaps():
            self._pair_changed(olds, news)

    def _gaps(self) -> Iterator[tuple[list[int], list[int]]]:
        """The turns that have no partner yet, between those that kept their order."""
        taken = {*self._pairs.values(), *self._joined.values()}
        anchors = longest_ordered(sorted(self._pairs.items()))
        for gap in changes_around(anchors, len(self._old), len(self._new)):
            olds = range(gap.old_start, gap.old_end)
            free = [at for at in olds if at not in self._pairs and at not in self._joined]
            news = [at for at in range(gap.new_start, gap.new_end) if at not in taken]
            if free and news:
                yield free, news

    def _pair_equal(self, olds: list[int], news: list[int]) -> None:
        found = pair_by_content(
            [self._old[at].content for at in olds], [self._new[at].content for at in news]
        )
        if self.untouched and self._author is Author.EDITOR and not _counts_up(self._new):
            return  # Among turns that kept their numbers, one with another number is another turn.
        self._pairs.update((olds[old], news[new]) for old, new in found.pairs.items())
        self._unsure.update(olds[old] for old in found.unsure)

    def _find_joins(self, olds: list[int], news: list[int]) -> None:
        if self._author is Author.UNKNOWN:
            for run, joined in joined_runs(self._old, olds, self._new, news):
                self._joined.update(dict.fromkeys(run, joined))

    def _pair_changed(self, olds: list[int], news: list[int]) -> None:
        """Pairs turns that share most of their lines, or else their header."""
        by_header = {_header(self._new[at]): at for at in news}
        by_line = {line: at for at in news for line in self._new[at].body.split("\n")}
        is_lone = len(olds) == len(news) == 1
        appended, pairs = self._appended(), []
        for at in olds:
            turn = self._old[at]
            namesake = by_header.get(_header(turn))
            is_plain = namesake is not None and (is_lone or _is_reworded(turn, self._new[namesake]))
            partner = None if is_plain else _sharing_most_lines(turn, by_line)
            if partner is not None and self._new[partner].content == turn.content:
                partner = None  # A twin, which `_pair_equal` has turned down.
            # Where several turns became fewer, a header may as well be that of their summary.
            if partner is None and (is_plain or len(olds) <= len(news)):
                partner = namesake
            if partner is not None:
                pairs.append((at, partner))
                if self._author is Author.UNKNOWN and not is_plain and partner in appended:
                    self._unsure.add(at)
        self._pairs.update(longest_ordered(pairs))
        self._unsure.intersection_update(self._pairs)

    def _appended(self) -> range:
        """The last turns, as far as they are numbered as a host would have added them."""
        tail = after_last(self._pairs | self._joined, len(self._new))
        start, highest = tail.start, 0
        for position, turn in enumerate(self._new if tail else ()):
            number = _count(turn)
            if position >= start and number != highest + 1:
                start = position + 1
            highest = max(highest, number or 0)
        return range(start, tail.stop)


def joined_runs(
    old: Sequence[Turn], olds: Sequence[int], new: Sequence[Turn], news: Sequence[int]
) -> Iterator[tuple[list[int], int]]:
    """Each run of one speaker's turns among `olds` that a host joined into one of `news`."""
    free = {new[at].content: at for at in news}
    spoken = [at for at in olds if old[at].size]
    first = 0
    for end in range(1, len(spoken) + 1):
        role = old[spoken[first]].resulting_role
        if (
            end == len(spoken)
            or old[spoken[end]].resulting_role != role
            or any(turn.size for turn in old[spoken[end - 1] + 1 : spoken[end]])
        ):
            content = hash((role, "\n\n".join(old[at].body for at in spoken[first:end])))
            if end - first > 1 and content in free:
                yield spoken[first:end], free.pop(content)
            first = end


def _name(turn: Turn) -> Hashable:
    return turn.number, turn.content


def _header(turn: Turn) -> Hashable:
    return turn.number, turn.role


def _count(turn: Turn) -> int | None:
    number = turn.number
    return int(number) if number and len(number) <= _LONGEST_COUNTED_NUMBER else None


def _counts_up(turns: Sequence[Turn]) -> bool:
    """Whether the turns are numbered consecutively, as they are after a renumbering."""
    numbers = map(_count, turns)
    return all(low is not None and high == low + 1 for low, high in pairwise(numbers))


def _is_reworded(old: Turn, new: Turn) -> bool:
    lines = dict.fromkeys(new.body.split("\n"), 0)
    return old.body == new.body or _sharing_most_lines(old, lines) is not None


def _sharing_most_lines(turn: Turn, by_line: dict[str, int]) -> int | None:
    shared: Counter[int] = Counter()
    for line in turn.body.split("\n"):
        if line in by_line:
            shared[by_line[line]] += len(line)
    least = _LEAST_SHARED_TEXT * len(turn.body)
    return next((at for at, length in shared.most_common(1) if length > least), None)
