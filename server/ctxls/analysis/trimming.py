"""Plans which tool outputs to move to files, so that a context fits."""

from collections.abc import Iterator
from dataclasses import dataclass

from ctxls.analysis.outputs import Move, move_to_file
from ctxls.analysis.snapshot import Snapshot
from ctxls.core.errors import CtxlsError
from ctxls.core.inert import counted
from ctxls.core.outline import Part
from ctxls.core.spans import Edit

# A turn with one of these may have swallowed the user's turn after it.
_RULES_OF_LOST_HEADERS = ("malformed-header", "stray-escape")


@dataclass(frozen=True)
class Trim:
    before: Snapshot
    after: Snapshot
    target: int
    moves: list[Move]

    @property
    def edits(self) -> list[Edit]:
        return [edit for move in self.moves for edit in move.edits]

    @property
    def fits(self) -> bool:
        return self.after.tokens <= self.target

    @property
    def message(self) -> str:
        before, after = self.before.tokens, self.after.tokens
        if self.fits and not self.moves:
            return f"Nothing to move: about {before:,} tokens already fit in {self.target:,}."
        effect = (
            f"Moving {counted(len(self.moves), 'tool output')} to files takes the request from "
            f"about {before:,} to {after:,} tokens"
        )
        if self.fits:
            return f"{effect}, within {self.target:,}."
        effect = effect if self.moves else f"No tool output in these {before:,} tokens can be moved"
        return f"The target of {self.target:,} cannot be met. {effect}; the rest must go by hand."


def plan_trim(snapshot: Snapshot, target: int | None, folder: str) -> Trim:
    """Takes the largest outputs first, and those that the model has not yet answered last.

    Without a target it meets the budget, and goes on with old outputs until there is room to work.
    """
    budget = snapshot.facts.budget
    target, aim = (budget.limit, budget.near_limit) if target is None else (target, target)
    if target is None or aim is None:
        raise CtxlsError("This context's window is unknown. Set a window, or give a target.")
    moves, size = [], snapshot.size
    for is_unanswered, _, index, part in sorted(_outputs(snapshot), key=lambda each: each[:3]):
        if budget.request_tokens(size) <= (target if is_unanswered else aim):
            break
        move = move_to_file(snapshot, index, part, folder)
        if move.saved_size > len(move.path):
            moves.append(move)
            size -= move.saved_size
    document = snapshot.document.with_edits(edit for move in moves for edit in move.edits)
    return Trim(snapshot, snapshot.of(document), target, moves)


def _outputs(snapshot: Snapshot) -> Iterator[tuple[bool, int, int, Part]]:
    document = snapshot.document
    findings = snapshot.format.check(document, snapshot.facts).findings
    suspect = {
        document.index_at(f.span.start) for f in findings if f.rule in _RULES_OF_LOST_HEADERS
    }
    entries = list(document.entries())
    last_reply = max((i for i, entry in entries if entry.role.lower() == "assistant"), default=0)
    for index, entry in entries:
        for part in entry.parts:
            if part.is_output and index not in suspect:
                yield index >= last_reply, -part.size, index, part
