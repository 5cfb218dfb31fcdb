"""What the person did to one item's parts, in a form that outlasts the agent's own rewrites.

A change holds the person's words, and only fingerprints of the agent's.
"""

import hashlib
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple, TypeVar

from ctxls.conversation.pieces import THINKING, Piece, PieceKind, Spelling, trimmed
from ctxls.core import alignment
from ctxls.core.parts import Role


class Fingerprint(NamedTuple):
    kind: PieceKind
    id: str
    name: str
    hash: str
    length: int


class PartSlot(NamedTuple):
    source: int | None
    """The index of the original part that it keeps or replaces. None for a new part."""
    piece: Piece | None
    """None if the part is kept as it is."""


class MessageChange(NamedTuple):
    role: Role
    before: tuple[Fingerprint, ...]
    after: tuple[PartSlot, ...]
    """Empty for a deletion."""


def change_between(original: Spelling, edited: Spelling) -> MessageChange:
    sources = _pair(original.pieces, edited.pieces)
    slots = []
    for index, piece in enumerate(edited.pieces):
        source = sources.get(index)
        is_kept = source is not None and original.pieces[source] == piece
        slots.append(PartSlot(source, None if is_kept else piece))
    return MessageChange(edited.role, tuple(map(_fingerprint, original.pieces)), tuple(slots))


def rebased(change: MessageChange, current: Sequence[Piece]) -> list[PartSlot]:
    """The slots for an item as it is now. What the agent has added is kept."""
    prints = tuple(map(_fingerprint, current))
    if prints == change.before:
        return list(change.after)
    grown = _grown_texts(change.before, prints, current)
    earlier = _pair(change.before, prints, {index: old for index, (old, _, _) in grown.items()})
    now = {old: index for index, old in earlier.items()}
    slots = []
    for source, piece in change.after:
        index = None if source is None else now.get(source)
        if piece is not None and index in grown and index is not None:
            _, lead, trail = grown[index]
            piece = piece._replace(text=trimmed(lead + piece.text + trail))
        if piece is not None or index is not None:
            slots.append(PartSlot(index, piece))
    used = {slot.source for slot in slots}
    for index, piece in enumerate(current):
        if index not in earlier:
            _insert(slots, PartSlot(index, None))
        elif index in grown and index not in used:
            _, lead, trail = grown[index]
            _insert(slots, PartSlot(index, piece._replace(text=trimmed(lead + trail))))
    # Thinking that comes back is no reason to show a deleted reply again.
    if not change.after and all(current[slot.source or 0].name == THINKING for slot in slots):
        return []
    return slots


def _insert(slots: list[PartSlot], new: PartSlot) -> None:
    later = (i for i, slot in enumerate(slots) if (slot.source or 0) > (new.source or 0))
    slots.insert(next(later, len(slots)), new)


def _grown_texts(
    before: Sequence[Fingerprint], prints: Sequence[Fingerprint], current: Sequence[Piece]
) -> dict[int, tuple[int, str, str]]:
    """For each text that the agent added to: its old index, and what came before and after it."""
    grown = {}
    gone = {i: old for i, old in enumerate(before) if old.kind == "text" and old not in prints}
    for index, piece in enumerate(current):
        if piece.kind is not PieceKind.TEXT or prints[index] in before:
            continue
        for old_index, old in gone.items():
            if old.length and (around := _around(old, piece.text)):
                grown[index] = (old_index, *around)
                del gone[old_index]
                break
    return grown


def _around(old: Fingerprint, text: str) -> tuple[str, str] | None:
    if _hash(text[: old.length]) == old.hash:
        return "", text[old.length :]
    if _hash(text[-old.length :]) == old.hash:
        return text[: -old.length], ""
    return None


_Comparable = TypeVar("_Comparable", Piece, Fingerprint)


def _pair(
    old: Sequence[_Comparable], new: Sequence[_Comparable], known: dict[int, int] | None = None
) -> dict[int, int]:
    """The old index of each new piece that has one: by content, then by ID, then by kind."""
    differences = alignment.changes(old, new)
    pairs = {index: source for source, index in alignment.pairs_around(differences, len(old))}
    pairs |= known or {}

    def pair_by(key: Callable[[_Comparable], Hashable], sources: range, indexes: range) -> None:
        taken, waiting = set(pairs.values()), defaultdict[Hashable, deque[int]](deque)
        for source in sources:
            if source not in taken and key(old[source]):
                waiting[key(old[source])].append(source)
        for index in indexes:
            if index not in pairs and (queue := waiting.get(key(new[index]))):
                pairs[index] = queue.popleft()

    everywhere = range(len(old)), range(len(new))
    pair_by(lambda piece: piece, *everywhere)
    pair_by(lambda piece: piece.id and (piece.kind, piece.id), *everywhere)
    for gap in differences:
        here = range(gap.old_start, gap.old_end), range(gap.new_start, gap.new_end)
        pair_by(lambda piece: (piece.kind, piece.kind is PieceKind.PART and piece.name), *here)
    return pairs


def _fingerprint(piece: Piece) -> Fingerprint:
    return Fingerprint(piece.kind, piece.id, piece.name, _hash(piece.text), len(piece.text))


def _hash(text: str) -> str:
    return hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=8).hexdigest()
