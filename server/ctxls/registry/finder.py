"""Weighs the evidence for whose conversation a request is. It changes nothing.

Shared examples, a shared template or the same first prompt are no evidence.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby, islice
from typing import NamedTuple

from ctxls.registry import evidence
from ctxls.registry.entry import IndexEntry
from ctxls.registry.evidence import OF_REPLIES, OF_THE_END, Clue, Kind
from ctxls.registry.index import Index
from ctxls.registry.marks import Mark

_ENOUGH_STRENGTH = 2
_MOST_RIVALS = 16


class PossibleOwner(NamedTuple):
    entry: IndexEntry
    clues: Mapping[int, Clue]

    @property
    def kinds(self) -> set[Kind]:
        return {clue.kind for clue in self.clues.values()}

    def is_extended(self, marks: Sequence[Mark]) -> bool:
        return self.entry.end is not None and evidence.extends(marks, self.entry.end)


class Finder:
    def __init__(
        self, index: Index, gateway: str, project: str | None, is_busy: Callable[[IndexEntry], bool]
    ) -> None:
        """`is_busy` tells whether a conversation's latest request is on its way to the model."""
        self._index, self._gateway, self._project, self._is_busy = index, gateway, project, is_busy

    def continued(self, marks: Sequence[Mark], dialect: str) -> list[PossibleOwner]:
        """The conversation without an ID that the request goes on with, or all that it may."""
        best: list[tuple[tuple[int, ...], PossibleOwner]] = []
        for group in self._ranked(evidence.continuation_clues(marks), dialect, _reply_count):
            best = [(self._rank(each, marks), each) for each in group if self._fits(each, marks)]
            if best:
                break
        top = max((rank for rank, _ in best), default=None)
        rivals = [each for rank, each in best if rank == top]
        # Twins that have said the same so far are interchangeable: the first to go on takes one.
        is_whole = rivals and not rivals[0].kinds.isdisjoint({Kind.UNANSWERED, Kind.ANSWERED})
        ends = {each.entry.end and each.entry.end.chain for each in rivals}
        is_twins = is_whole or (len(ends) == 1 and Kind.LAST_PAIR in rivals[0].kinds)
        if is_twins or not rivals:
            return rivals[:1]
        return rivals + self._copies_of(rivals)

    def sources(self, marks: Sequence[Mark], dialect: str) -> list[PossibleOwner]:
        """The conversation whose past reaches furthest into the request, or all that do."""
        group = next(self._ranked(evidence.fork_clues(marks), dialect, _depth), [])
        at_end = [each for each in group if each.is_extended(marks)]
        return at_end or group

    def _ranked(
        self,
        clues: Mapping[int, Clue],
        dialect: str,
        score: Callable[[list[Clue]], tuple[int, ...]],
    ) -> Iterator[list[PossibleOwner]]:
        """Groups of equal score, the best first. Among equals, the latest used comes first."""
        holders = self._index.holders(clues)
        scores = {folder: score([clues[key] for key in keys]) for folder, keys in holders.items()}
        in_order = sorted(scores, key=lambda each: (scores[each], len(holders[each])), reverse=True)
        for _, folders in groupby(in_order, scores.__getitem__):
            entries = filter(None, map(self._index.get, islice(folders, _MOST_RIVALS)))
            group = [
                PossibleOwner(entry, {key: clues[key] for key in holders[entry.folder]})
                for entry in entries
                if entry.dialect == dialect
            ]
            if group:
                yield group

    def _copies_of(self, rivals: Sequence[PossibleOwner]) -> list[PossibleOwner]:
        """The conversations that were split from the best rival, and share the evidence for it."""
        best, known = rivals[0], {each.entry.folder for each in rivals}
        if not best.kinds.isdisjoint(OF_THE_END):
            return []
        depth = _depth(list(best.clues.values()))
        latest = {key: clue for key, clue in best.clues.items() if (clue.position,) == depth}
        others = (folder for folder in self._index.holders(latest) if folder not in known)
        entries = filter(None, map(self._index.get, islice(others, _MOST_RIVALS)))
        origin = self._origin_of(best.entry)
        return [
            PossibleOwner(entry, latest)
            for entry in entries
            if not entry.is_named and self._origin_of(entry) == origin
        ]

    def _origin_of(self, entry: IndexEntry) -> str:
        while entry.owner.source and (source := self._index.get(entry.owner.source)):
            entry = source
        return entry.owner.source or entry.folder

    def _fits(self, candidate: PossibleOwner, marks: Sequence[Mark]) -> bool:
        entry, kinds = candidate.entry, candidate.kinds
        is_elsewhere = entry.project != self._project and kinds.isdisjoint(
            {Kind.RELAYED, Kind.REPLY}
        )
        # The same first prompt, while the model is still answering it, is a twin's and no retry.
        is_twin = Kind.UNANSWERED in kinds and not any(mark.is_reply for mark in marks)
        if entry.is_named or is_elsewhere or (is_twin and self._is_busy(entry)):
            return False
        strength = sum(clue.strength for clue in candidate.clues.values())
        # Some compactions keep the prompts, and no reply.
        keeps_prompts = Kind.MESSAGE in kinds and entry.first_mark == marks[0].digest.hex()
        return strength + keeps_prompts >= _ENOUGH_STRENGTH

    def _rank(self, candidate: PossibleOwner, marks: Sequence[Mark]) -> tuple[int, ...]:
        entry, kinds = candidate.entry, candidate.kinds
        is_retry = Kind.UNANSWERED in kinds and not self._is_busy(entry)
        is_ours = entry.gateway == self._gateway
        return is_retry, len(kinds & OF_THE_END), is_ours, len(candidate.clues)


def _reply_count(clues: list[Clue]) -> tuple[int, ...]:
    """The true conversation has had every reply in the request, and a twin only some."""
    at_end = any(clue.kind in OF_THE_END for clue in clues)
    return sum(clue.kind in OF_REPLIES for clue in clues), at_end


def _depth(clues: list[Clue]) -> tuple[int, ...]:
    return (max(clue.position for clue in clues),)
