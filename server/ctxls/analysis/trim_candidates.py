"""Everything that a trim could take, in the order in which it is willing to."""

from collections import Counter
from collections.abc import Callable, Iterator
from enum import StrEnum
from typing import NamedTuple

from ctxls.analysis import deep_moves
from ctxls.analysis.outputs import PartMove, content_name, move_to_file
from ctxls.analysis.snapshot import Snapshot
from ctxls.core.encoding import well_formed
from ctxls.core.outline import Part, PartEditing, PartKind

# A turn with one of these may have swallowed the user's turn after it.
_RULES_OF_LOST_HEADERS = ("malformed-header", "stray-escape")


class Stage(StrEnum):
    """A trim enters a stage only if all the earlier ones are not enough."""

    REPEATED_OUTPUT = "repeated output"
    OUTPUT = "output"
    THINKING = "thinking"
    ARGUMENTS = "arguments"
    IMAGE = "image"
    UNANSWERED_OUTPUT = "unanswered output"
    PASTED_BLOCK = "pasted block"


OUTPUT_STAGES = (Stage.REPEATED_OUTPUT, Stage.OUTPUT, Stage.UNANSWERED_OUTPUT)
_DEEP_STAGES = {
    PartKind.THINKING: Stage.THINKING,
    PartKind.ARGUMENTS: Stage.ARGUMENTS,
    PartKind.IMAGE: Stage.IMAGE,
}
_MOVERS: dict[Stage, Callable[[Snapshot, int, Part, str], PartMove | None]] = {
    **dict.fromkeys(OUTPUT_STAGES, move_to_file),
    Stage.THINKING: deep_moves.drop_thinking,
    Stage.ARGUMENTS: deep_moves.move_arguments,
    Stage.IMAGE: deep_moves.move_image,
    Stage.PASTED_BLOCK: deep_moves.move_pasted_blocks,
}


class TrimCandidate(NamedTuple):
    id: str
    """Made of the content, so it names the same part after the agent has appended."""
    stage: Stage
    move: PartMove


def find_candidates(
    snapshot: Snapshot, folder: str, *, deep: bool, advance: Callable[[], object]
) -> list[TrimCandidate]:
    """In file order. `advance` is called once for each block."""
    moves = [
        (stage, move)
        for stage, index, part in _eligible_parts(snapshot, advance)
        if (deep or stage in OUTPUT_STAGES) and (part.size > len(folder) or stage is Stage.THINKING)
        if (move := _MOVERS[stage](snapshot, index, part, folder))
        # Something that is hardly longer than its pointer is of more use in place.
        if move.edits and move.saved_size > (len(folder) if move.files else 0)
    ]
    names = [
        content_name(well_formed(f"{move.part.kind} {move.text}").encode()) for _, move in moves
    ]
    copies, seen = Counter(names), Counter[str]()
    candidates = []
    for name, (stage, move) in zip(names, moves, strict=True):
        seen[name] += 1
        is_repeated_later = stage is Stage.OUTPUT and seen[name] < copies[name]
        candidates.append(
            TrimCandidate(
                f"{name}-{seen[name]}", Stage.REPEATED_OUTPUT if is_repeated_later else stage, move
            )
        )
    return candidates


def _eligible_parts(
    snapshot: Snapshot, advance: Callable[[], object]
) -> Iterator[tuple[Stage, int, Part]]:
    document = snapshot.document
    findings = snapshot.format.check(document, snapshot.facts).findings
    suspect = {
        document.index_at(f.span.start) for f in findings if f.rule in _RULES_OF_LOST_HEADERS
    }
    latest_reply = _latest_reply(snapshot)
    for index in range(len(document.blocks)):
        for part in () if index in suspect else snapshot.parts_at(index):
            if stage := _stage_of(part, is_old=index < latest_reply):
                yield stage, index, part
        advance()


def _latest_reply(snapshot: Snapshot) -> int:
    """Where it starts. Some providers' replies take a turn for the reasoning and for each call."""
    latest = None
    for index, block in reversed(list(enumerate(snapshot.document.blocks))):
        if block.entry and block.entry.role.lower() == "assistant":
            latest = index
            # A unit is always a whole reply.
            if snapshot.format.name == "structured":
                break
        elif latest is not None:
            break
    return latest or 0


def _stage_of(part: Part, *, is_old: bool) -> Stage | None:
    if part.editing is PartEditing.READ_ONLY:
        return None
    if part.is_output:
        return Stage.OUTPUT if is_old else Stage.UNANSWERED_OUTPUT
    if part.kind is PartKind.TEXT and part.role.lower() == "user":
        return Stage.PASTED_BLOCK if part.size >= deep_moves.SMALLEST_PASTED_BLOCK else None
    return _DEEP_STAGES.get(part.kind) if is_old else None
