"""Applies to the turns of theirs what mine changed in those of base."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import count
from typing import NamedTuple

from ctxls.core.arrangement import Arrangement, find_moves
from ctxls.core.format import Side
from ctxls.core.line_merge import merge_lines
from ctxls.core.moved_files import is_pointer_line
from ctxls.core.succession import Succession
from ctxls.formats.text.assembly import padded, renumbered
from ctxls.formats.text.document import TextDocument
from ctxls.formats.text.lineage import joined_runs
from ctxls.formats.text.turn import Turn


class TurnMatches(NamedTuple):
    """Which turns of the three versions are the same."""

    base_to_mine: Mapping[int, int]
    base_to_theirs: Succession
    mine_to_theirs: Mapping[int, int]
    """For a turn that base lacks and both sides brought back."""


class TurnMerge:
    def __init__(
        self,
        base: TextDocument,
        mine: TextDocument,
        theirs: TextDocument,
        kinship: TurnMatches,
        prefer: Side,
    ) -> None:
        self._base, self._mine, self._prefer = base.blocks, mine.blocks, prefer
        self._in_mine = kinship.base_to_mine
        self._in_base = {own: old for old, own in self._in_mine.items()}
        self._theirs, self._succession = self._unjoined(list(theirs.blocks), kinship.base_to_theirs)
        is_intact = len(self._theirs) == len(theirs.blocks)
        self._shared = kinship.mine_to_theirs if is_intact else {}
        inherited = {*self._succession.pairs.values(), *self._succession.appended}
        self._their_additions = sorted(set(range(len(self._theirs))) - inherited)
        """What another editor added, or an earlier save of this draft."""
        self._documents = mine, theirs
        self._order = Arrangement(self._theirs)
        self.conflicts: list[str] = []

    @cached_property
    def _taken_numbers(self) -> set[str | None]:
        deleted = {new for old, new in self._succession.pairs.items() if old not in self._in_mine}
        return {turn.number for at, turn in enumerate(self._theirs) if at not in deleted}

    @cached_property
    def _free_numbers(self) -> Iterator[int]:
        return count(max(document.next_number for document in self._documents))

    def turns(self) -> list[Turn]:
        pairs = self._succession.pairs
        for deleted in sorted(pairs.keys() - self._in_mine.keys()):
            if self._deletes(deleted, pairs[deleted]):
                self._order.drop(pairs[deleted])
        in_base = list(map(self._in_base.get, range(len(self._mine))))
        in_theirs = [None if old is None else pairs.get(old) for old in in_base]
        moved, is_contested = find_moves(in_base, in_theirs)
        if is_contested and not self._mine_wins("the order of the turns was changed on both sides"):
            moved = set()
        moved_in_mine = find_moves(in_base, in_base).positions if None in in_theirs else set()
        previous = -1
        for own, (turn, old, new) in enumerate(zip(self._mine, in_base, in_theirs, strict=True)):
            if old is None and own in self._shared:
                self._join(turn, self._shared[own])
            elif old is None:
                self._add(turn, previous + 1)
            elif new is None:
                self._keep_if_touched(self._base[old], turn, old in moved_in_mine)
            elif turn is self._base[old] and new not in moved:
                self._order.anchor = new
            else:
                self._place(old, turn, new, new in moved)
            previous = previous if old is None else old
        return self._order.items()

    def _unjoined(self, theirs: list[Turn], found: Succession) -> tuple[list[Turn], Succession]:
        """Splits a turn that the host joined from several, if mine changed one of those."""
        if len(found.pairs) == len(self._base):
            return theirs, found
        gone = sorted(set(range(len(self._base))).difference(found.pairs))
        free = sorted(set(range(len(theirs))).difference(found.pairs.values()))
        pairs, appended = dict(found.pairs), found.appended
        runs = sorted(joined_runs(self._base, gone, theirs, free), key=lambda run: -run[1])
        for run, at in runs:
            places = [self._in_mine.get(old, -len(run) - 1) for old in run]
            is_whole = places == list(range(places[0], places[0] + len(run)))
            if is_whole and all(_is_same(self._base[o], self._mine[self._in_mine[o]]) for o in run):
                pairs[run[-1]] = at
                continue
            theirs[at : at + 1] = [self._base[old] for old in run]
            growth = len(run) - 1
            pairs = {old: new + growth * (new > at) for old, new in pairs.items()}
            pairs.update(zip(run, count(at)))
            appended = frozenset(new + growth * (new > at) for new in appended - {at})
        return theirs, Succession(pairs, found.unsure, appended)

    def _deletes(self, old: int, new: int) -> bool:
        base = self._base[old]
        is_same = base.content == self._theirs[new].content
        if old in self._succession.unsure:
            return self._mine_wins(_unsure(base)) and is_same
        if _was_moved_to_files(base, self._theirs[new]):
            return True
        if is_same or not base.size:
            return is_same  # Dropping an empty turn says nothing against what now fills it.
        return self._mine_wins(f"{base.label} was deleted on one side and changed on the other")

    def _join(self, mine: Turn, new: int) -> None:
        """Merges a turn that both sides added."""
        theirs, conflict = self._theirs[new], f"{mine.label} was changed on both sides"
        takes_mine = mine.content != theirs.content and self._mine_wins(conflict)
        self._order.keep(new, padded(mine) if takes_mine else theirs)

    def _add(self, turn: Turn, following: int) -> None:
        """`following` is the turn of base that stood where this one does."""
        rivals = self._additions_after(self._order.anchor)
        for same in (at for at in rivals if self._theirs[at].content == turn.content):
            self._their_additions.remove(same)
            self._order.keep(same, self._theirs[same])
            return
        if rivals and self._both_deleted_from(following):
            conflict = f"{self._base[following].label} was replaced on both sides"
            if not self._mine_wins(conflict):
                return
        self._adopt(turn)

    def _both_deleted_from(self, start: int) -> bool:
        """Whether both sides deleted exactly the same run of turns from here.

        Only then do their notes compete. A summary of a longer run is no rival of my note.
        """
        kept, end = self._succession.pairs, start
        while end < len(self._base) and end not in self._in_mine and end not in kept:
            end += 1
        edges = (at for at in (start - 1, end) if 0 <= at < len(self._base))
        return any(turn.size for turn in self._base[start:end]) and all(at in kept for at in edges)

    def _additions_after(self, anchor: int) -> list[int]:
        """Their added turns between `anchor` and the next turn that both sides still have."""
        if not self._their_additions:
            return []
        shared = (new for old, new in self._succession.pairs.items() if old in self._in_mine)
        end = min((new for new in shared if new > anchor), default=len(self._theirs))
        return [at for at in self._their_additions if anchor < at < end]

    def _adopt(self, turn: Turn) -> None:
        if (
            turn.number in self._taken_numbers
            and self._documents[0].number_counts[turn.number] == 1
        ):
            turn = renumbered(turn, next(self._free_numbers))
        is_last = self._order.anchor == len(self._theirs) - 1
        self._order.add([turn if is_last else padded(turn)])

    def _keep_if_touched(self, base: Turn, mine: Turn, is_moved: bool) -> None:
        if mine.content == base.content and not (is_moved and base.size):
            return
        change = "moved" if mine.content == base.content else "changed"
        if not base.size or self._mine_wins(f"{base.label} was {change} here, but is gone on disk"):
            self._adopt(mine)

    def _place(self, old: int, mine: Turn, new: int, is_moved: bool) -> None:
        base, merged = self._base[old], self._theirs[new]
        is_changed = not _is_same(base, mine)
        if old in self._succession.unsure and (is_moved or mine.content != base.content):
            if not self._mine_wins(_unsure(base)):
                is_changed = is_moved = False
            elif merged.content not in (base.content, mine.content):
                self._adopt(mine)
                return
        if is_changed:
            merged = self._merged_lines(base, mine, merged)
        if is_moved:
            self._order.drop(new)
            self._order.add([padded(merged)])
        else:
            self._order.keep(new, merged)

    def _merged_lines(self, base: Turn, mine: Turn, theirs: Turn) -> Turn:
        if theirs.fingerprint == base.fingerprint:
            return mine
        (base_head, base_body, base_tail), my_parts, their_parts = map(_parts, (base, mine, theirs))
        head, body, tail = their_parts
        clean = True
        if mine.body != base.body and (
            theirs.body == base.body or _was_moved_to_files(base, theirs)
        ):
            body = my_parts[1]
        elif mine.body != theirs.body or my_parts[1] != base_body:
            body, clean = merge_lines(base_body, my_parts[1], body, self._prefer)
        if my_parts[0] != base_head and (mine.role != base.role or head == base_head):
            disagree = len({base.role, mine.role, theirs.role}) == 3
            clean = clean and not (disagree and mine.resulting_role != theirs.resulting_role)
            head = head if disagree and self._prefer is Side.THEIRS else my_parts[0]
        if not clean:
            self._mine_wins(f"{base.label} was changed on both sides")
        if head and body and not head.endswith(("\r", "\n")):
            head += "\n"
        if tail == base_tail:
            return type(theirs)(head + body + my_parts[2])
        # Somebody is typing there, and the next word needs its space.
        spaces = _spaces(my_parts[2]) if _spaces(my_parts[2]) != _spaces(base_tail) else None
        tail = tail if spaces is None else spaces + tail.lstrip(" \t")
        return type(theirs)(head + body + tail)

    def _mine_wins(self, conflict: str) -> bool:
        if conflict not in self.conflicts:
            self.conflicts.append(conflict)
        return self._prefer is Side.MINE


def _is_same(first: Turn, second: Turn) -> bool:
    return first.fingerprint == second.fingerprint


def _was_moved_to_files(base: Turn, theirs: Turn) -> bool:
    """A trim or a fitting says nothing new, so it gives way to what a person did to that turn."""
    if {each.name for each in theirs.pointers} <= {each.name for each in base.pointers}:
        return False
    new_lines = set(theirs.body.splitlines()).difference(base.body.splitlines())
    return all(map(is_pointer_line, new_lines))


def _unsure(turn: Turn) -> str:
    return f"{turn.label} may be gone: the file has changed too much to tell which turn it is"


def _spaces(tail: str) -> str:
    return tail[: len(tail) - len(tail.lstrip(" \t"))]


def _parts(turn: Turn) -> tuple[str, str, str]:
    """The header's line, the body, and the white space after it."""
    end = max(len(turn.text.rstrip()), turn.body_start)
    return turn.text[: turn.body_start], turn.text[turn.body_start : end], turn.text[end:]
