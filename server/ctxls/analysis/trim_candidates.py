"""Everything that a trim could take."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from enum import StrEnum
from typing import NamedTuple

from ctxls.analysis import deep_moves
from ctxls.analysis.outputs import PartMove, content_name, move_to_file
from ctxls.analysis.pointers import LEAST_SAVING, is_pointer
from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.core.encoding import well_formed
from ctxls.core.outline import Part, PartEditing, PartKind

# A turn with one of these may have swallowed the user's turn after it.
_RULES_OF_LOST_HEADERS = ("malformed-header", "stray-escape")


class MoveKind(StrEnum):
    REPEATED_OUTPUT = "repeated output"
    OUTPUT = "output"
    THINKING = "thinking"
    ARGUMENTS = "arguments"
    IMAGE = "image"
    UNANSWERED_OUTPUT = "unanswered output"
    PASTED_BLOCK = "pasted block"
    SYSTEM_MESSAGE = "system message"


OUTPUT_KINDS = (MoveKind.REPEATED_OUTPUT, MoveKind.OUTPUT, MoveKind.UNANSWERED_OUTPUT)
_DEEP_KINDS = {
    PartKind.THINKING: MoveKind.THINKING,
    PartKind.ARGUMENTS: MoveKind.ARGUMENTS,
    PartKind.IMAGE: MoveKind.IMAGE,
}
_LONG_TEXT_KINDS = {"user": MoveKind.PASTED_BLOCK, "system": MoveKind.SYSTEM_MESSAGE}
_MOVERS: dict[MoveKind, Callable[[DocumentSnapshot, int, Part, str], PartMove | None]] = {
    **dict.fromkeys(OUTPUT_KINDS, move_to_file),
    MoveKind.THINKING: deep_moves.drop_thinking,
    MoveKind.ARGUMENTS: deep_moves.move_arguments,
    MoveKind.IMAGE: deep_moves.move_image,
    MoveKind.PASTED_BLOCK: deep_moves.move_pasted_blocks,
    MoveKind.SYSTEM_MESSAGE: deep_moves.move_pasted_blocks,
}


class TrimCandidate(NamedTuple):
    id: str
    """Made of the content, so it names the same part after the agent has appended."""
    kind: MoveKind
    move: PartMove


def find_candidates(
    snapshot: DocumentSnapshot,
    folder: str,
    *,
    deep: bool,
    blocks: Iterable[int] | None = None,
    advance: Callable[[], object] = lambda: None,
) -> list[TrimCandidate]:
    """In file order. `advance` is called once for each block."""
    moves = [
        (kind, move)
        for kind, index, part in _eligible_parts(snapshot, blocks, advance)
        if (deep or kind in OUTPUT_KINDS) and (part.size > len(folder) or kind is MoveKind.THINKING)
        if (move := _MOVERS[kind](snapshot, index, part, folder))
        if move.edits and move.saved_size > (LEAST_SAVING if move.files else 0)
        if not is_pointer(move.text)
    ]
    names = [
        content_name(well_formed(f"{move.part.kind} {move.text}").encode()) for _, move in moves
    ]
    copies, seen = Counter(names), Counter[str]()
    candidates = []
    for name, (kind, move) in zip(names, moves, strict=True):
        seen[name] += 1
        is_repeated_later = kind is MoveKind.OUTPUT and seen[name] < copies[name]
        candidates.append(
            TrimCandidate(
                f"{name}-{seen[name]}",
                MoveKind.REPEATED_OUTPUT if is_repeated_later else kind,
                move,
            )
        )
    return candidates


def _eligible_parts(
    snapshot: DocumentSnapshot, blocks: Iterable[int] | None, advance: Callable[[], object]
) -> Iterator[tuple[MoveKind, int, Part]]:
    document = snapshot.document
    findings = snapshot.format.check(document, snapshot.facts).findings
    suspect = {
        document.index_at(f.span.start) for f in findings if f.rule in _RULES_OF_LOST_HEADERS
    }
    latest_reply = _latest_reply(snapshot)
    for index in range(len(document.blocks)) if blocks is None else blocks:
        for part in () if index in suspect else snapshot.parts_at(index):
            if kind := _kind_of(part, is_old=index < latest_reply):
                yield kind, index, part
        advance()


def _latest_reply(snapshot: DocumentSnapshot) -> int:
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


def _kind_of(part: Part, *, is_old: bool) -> MoveKind | None:
    if part.editing is PartEditing.READ_ONLY or part.is_required:
        return None
    if part.is_output:
        return MoveKind.OUTPUT if is_old else MoveKind.UNANSWERED_OUTPUT
    if part.kind is PartKind.TEXT and part.size >= deep_moves.SMALLEST_PASTED_BLOCK:
        return _LONG_TEXT_KINDS.get(part.role.lower())
    return _DEEP_KINDS.get(part.kind) if is_old else None
