"""Plans what to take out of a context so that it fits: oldest first."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

from ctxls.analysis.outputs import PartMove
from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.analysis.subjects import subject_at
from ctxls.analysis.targets import parse_target
from ctxls.analysis.trim_candidates import OUTPUT_KINDS, MoveKind, TrimCandidate, find_candidates
from ctxls.core.errors import CtxlsError
from ctxls.core.inert import counted, excerpt
from ctxls.core.spans import Edit

_ONLY_TO_MEET_THE_TARGET = (
    MoveKind.UNANSWERED_OUTPUT,
    MoveKind.SYSTEM_MESSAGE,
    MoveKind.PASTED_BLOCK,
)
_NOUNS = {
    **dict.fromkeys(OUTPUT_KINDS, "tool output"),
    MoveKind.ARGUMENTS: "long argument",
    MoveKind.IMAGE: "image",
    MoveKind.PASTED_BLOCK: "pasted block",
    MoveKind.SYSTEM_MESSAGE: "system message",
}


@dataclass(frozen=True)
class TrimPlan:
    before: DocumentSnapshot
    target: int | None
    """None if the person chose the moves."""
    chosen: Sequence[TrimCandidate]

    @property
    def moves(self) -> list[PartMove]:
        return [candidate.move for candidate in self.chosen]

    @cached_property
    def edits(self) -> list[Edit]:
        edits = []
        in_order = sorted(self.moves, key=lambda move: move.block)
        for index, run in groupby(in_order, key=lambda move: move.block):
            moves = list(run)
            # Removals are made together, since together they may leave their turn empty.
            removed = [move.part for move in moves if not move.files]
            edits += self.before.removal(index, removed) if removed else []
            edits += [edit for move in moves if move.files for edit in move.edits]
        return edits

    @cached_property
    def after(self) -> DocumentSnapshot:
        return self.before.of(self.before.document.with_edits(self.edits))

    @property
    def fits(self) -> bool:
        return self.target is None or self.after.tokens <= self.target

    @property
    def message(self) -> str:
        before, after = self.before.tokens, self.after.tokens
        goal = "" if self.target is None else f"{self.target:,}"
        if not self.chosen and self.fits:
            return f"Nothing to move: about {before:,} tokens already fit in {goal}."
        effect = f"Nothing in these {before:,} tokens can be moved"
        if self.chosen:
            effect = f"{self._deeds} takes the request from about {before:,} to {after:,} tokens"
        if not self.fits:
            return f"The target of {goal} cannot be met. {effect}."
        return f"{effect}, within {goal}." if goal else f"{effect}."

    @property
    def moved_things(self) -> str:
        return to_files(Counter(each.kind for each in self.chosen for _ in each.move.files))

    @property
    def _deeds(self) -> str:
        deeds = [f"moving {self.moved_things}"] if self.moved_things else []
        if dropped := sum(each.kind is MoveKind.THINKING for each in self.chosen):
            deeds.insert(0, f"dropping {counted(dropped, 'block')} of old thinking")
        phrase = " and ".join(deeds)
        return phrase[0].upper() + phrase[1:]

    def describe(self, candidate: TrimCandidate) -> dict[str, Any]:
        move = candidate.move
        entry = self.before.document.blocks[move.block].entry
        return {
            "id": candidate.id,
            "label": excerpt(entry.label if entry else move.part.name),
            "kind": candidate.kind.value,
            "tool": excerpt(move.part.tool) if move.part.tool else None,
            "summary": excerpt(move.text),
            "about": subject_at(self.before.document, move.block),
            "tokens": self.before.facts.budget.tokens_of(move.saved_size),
            "path": next(iter(move.files), None),
        }


def plan_trim(
    snapshot: DocumentSnapshot,
    target: int | str | None,
    folder: str,
    *,
    deep: bool = False,
    advance: Callable[[], object] = lambda: None,
) -> TrimPlan:
    """Without a target it meets the budget, and goes on with old parts until there is room to work.

    `advance` is called once for each block.
    """
    budget = snapshot.facts.budget
    target = parse_target(target, snapshot.tokens) if isinstance(target, str) else target
    target, aim = (budget.limit, budget.near_limit) if target is None else (target, target)
    if target is None or aim is None:
        raise CtxlsError("This context's window is unknown. Set a window, or give a target.")
    if snapshot.tokens <= aim:
        return TrimPlan(snapshot, target, [])
    candidates = find_candidates(snapshot, folder, deep=deep, advance=advance)
    shortfall = 0
    while True:
        plan = TrimPlan(snapshot, target, _choose(snapshot, candidates, target, aim, shortfall))
        if plan.fits or len(plan.chosen) == len(candidates):
            return plan
        # A move may save less than it seemed to, as when an earlier edit drops thinking anyway.
        expected = snapshot.size - sum(move.saved_size for move in plan.moves)
        shortfall = max(plan.after.size - expected, 2 * shortfall + 1)


def trim_exactly(snapshot: DocumentSnapshot, ids: Collection[str], folder: str) -> TrimPlan:
    """Makes those moves of an earlier plan that are still possible."""
    wanted = set(ids)
    candidates = find_candidates(snapshot, folder, deep=True)
    chosen = [each for each in candidates if each.id in wanted]
    if not chosen:
        raise CtxlsError("None of the chosen parts is in the context any more.")
    return TrimPlan(snapshot, None, chosen)


def trim_blocks(snapshot: DocumentSnapshot, blocks: range, folder: str, *, deep: bool) -> TrimPlan:
    """Takes all that can go from these blocks, but for what is unanswered or the person's own."""
    chosen = [
        each
        for each in find_candidates(snapshot, folder, deep=deep, blocks=blocks)
        if each.kind not in _ONLY_TO_MEET_THE_TARGET
    ]
    if not chosen:
        raise CtxlsError("Nothing there is large enough, and old enough, to move to a file.")
    return TrimPlan(snapshot, None, chosen)


def to_files(kinds: Counter[MoveKind]) -> str:
    """Such as `3 tool outputs and 1 image to files`. Empty if nothing goes to a file."""
    nouns = Counter(_NOUNS[kind] for kind in kinds.elements())
    things = [
        counted(count, noun) + (" from the user's messages" if noun == "pasted block" else "")
        for noun, count in nouns.items()
    ]
    listed = " and ".join(filter(None, [", ".join(things[:-1]), *things[-1:]]))
    return listed and f"{listed} to {'a file' if nouns.total() == 1 else 'files'}"


def _choose(
    snapshot: DocumentSnapshot,
    candidates: Sequence[TrimCandidate],
    target: int,
    aim: int,
    shortfall: int,
) -> list[TrimCandidate]:
    budget, size = snapshot.facts.budget, snapshot.size + shortfall
    chosen = []
    for candidate in sorted(candidates, key=_reluctance):
        goal = target if candidate.kind in _ONLY_TO_MEET_THE_TARGET else aim
        if budget.request_tokens(size) <= goal:
            break
        size -= candidate.move.saved_size
        chosen.append(candidate)
    return chosen


def _reluctance(candidate: TrimCandidate) -> tuple[int, int]:
    """The sort key of a trim. Repeated outputs go first, and the user's own text goes last."""
    match candidate.kind:
        case MoveKind.REPEATED_OUTPUT:
            return 0, candidate.move.block
        case MoveKind.UNANSWERED_OUTPUT:
            return 2, -candidate.move.saved_size
        case MoveKind.SYSTEM_MESSAGE:
            # The earliest ones set the agent up, and the later ones are reports.
            return 3, -candidate.move.block
        case MoveKind.PASTED_BLOCK:
            return 4, candidate.move.block
    return 1, candidate.move.block
