"""What the person did to one item's parts, in a form that outlasts the agent's own rewrites."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ctxls.conversation.pieces import THINKING, Piece, PieceKind, Spelling
from ctxls.conversation.removals import excerpts_of, is_moved, removed_excerpts
from ctxls.conversation.text_patch import patch
from ctxls.core import alignment
from ctxls.core.parts import Role
from ctxls.core.reminders import find_reminders


class PartSlot(NamedTuple):
    source: int | None
    """The index of the original part that it keeps or replaces. None for a new part."""
    piece: Piece | None
    """None if the part is kept as it is."""


@dataclass(frozen=True)
class MessageChange:
    role: Role
    before: tuple[Piece, ...]
    after: tuple[PartSlot, ...]
    """Empty for a deletion."""

    @cached_property
    def outcomes(self) -> list[Piece | None]:
        """What became of each piece of `before`. None if it was deleted."""
        kept = {at: piece or self.before[at] for at, piece in self.after if at is not None}
        return [kept.get(at) for at in range(len(self.before))]

    @cached_property
    def replacements(self) -> list[tuple[Piece, Piece | None]]:
        """The pieces that differ, for use in another message. A new text joins the one before."""
        outcomes, last_text = list(self.outcomes), None
        for source, piece in self.after:
            if source is not None and self.before[source].kind is PieceKind.TEXT:
                last_text = source
            elif piece and piece.kind is PieceKind.TEXT and last_text is not None:
                joined = f"{(outcomes[last_text] or piece).text}\n\n{piece.text}"
                outcomes[last_text] = piece._replace(text=joined)
        pairs = zip(self.before, outcomes, strict=True)
        return [(old, new) for old, new in pairs if old != new]

    @cached_property
    def excerpts(self) -> frozenset[str]:
        """Of all that it took out of the message."""
        return frozenset(each for pair in self.replacements for each in removed_excerpts(*pair))

    @cached_property
    def withheld_excerpts(self) -> frozenset[str]:
        """Without what was only moved to a file, or what the agent writes afresh as it needs."""
        if self.role == "system":
            return frozenset()
        harmless = (
            Piece(PieceKind.TEXT, text=old.text[start:end])
            for old, new in self.replacements
            for start, end in ([(0, len(old.text))] if is_moved(new) else find_reminders(old.text))
        )
        return self.excerpts.difference(excerpts_of(harmless))


def change_between(original: Spelling, edited: Spelling) -> MessageChange:
    sources = _pair(original.pieces, edited.pieces)
    slots = []
    for index, piece in enumerate(edited.pieces):
        source = sources.get(index)
        is_kept = source is not None and original.pieces[source] == piece
        slots.append(PartSlot(source, None if is_kept else piece))
    return MessageChange(edited.role, original.pieces, tuple(slots))


def rebased(change: MessageChange, current: Sequence[Piece]) -> list[PartSlot]:
    """The slots for an item as it is now. What the agent has added is kept."""
    if tuple(current) == change.before:
        return list(change.after)
    homes, texts = _followed_texts(change, current)
    earlier = _pair(change.before, current, settled=(set(homes), set(texts)))
    now = {old: index for index, old in earlier.items()}

    def own_slot(index: int) -> list[PartSlot]:
        piece, text = current[index], texts.get(index, current[index].text)
        if text == piece.text:
            return [PartSlot(index, None)]
        return [PartSlot(index, piece._replace(text=text))] if text else []

    slots: list[PartSlot] = []
    unplaced = set(range(len(current))).difference(earlier)
    for source, piece in change.after:
        if source is None:
            slots.append(PartSlot(None, piece))
        elif source in now:
            index = now[source]
            # An edited call goes by the ID that the agent has for it now, as its result does.
            if piece and piece.kind is PieceKind.CALL and piece.id == change.before[source].id:
                piece = piece._replace(id=current[index].id)
            slots.append(PartSlot(index, piece))
        elif (home := homes.get(source)) is not None and home in unplaced:
            unplaced.remove(home)
            slots += own_slot(home)
    for index in sorted(unplaced):
        later = (at for at, slot in enumerate(slots) if (slot.source or 0) > index)
        place = next(later, len(slots))
        slots[place:place] = own_slot(index)
    # Thinking that comes back is no reason to show a deleted reply again.
    if not change.after and all(current[slot.source or 0].name == THINKING for slot in slots):
        return []
    return slots


def _followed_texts(
    change: MessageChange, current: Sequence[Piece]
) -> tuple[dict[int, int | None], dict[int, str]]:
    """Finds the texts that the agent reworked, and applies the change to them.

    Returns the index at which each old text now starts, and each text that holds some of one.
    A deleted text has None if the agent dropped it too.
    """
    intact = _pair(change.before, current, is_strict=True)
    indexes = [i for i, new in enumerate(current) if new.kind is PieceKind.TEXT and i not in intact]
    texts = [current[index].text for index in indexes]
    homes: dict[int, int | None] = {}
    holders: set[int] = set()
    lost = []
    for source in sorted(set(range(len(change.before))).difference(intact.values())):
        old, outcome = change.before[source], change.outcomes[source]
        if old.kind is not PieceKind.TEXT or not old.text:
            continue
        patched = patch(old.text, outcome.text if outcome else "", texts)
        held = sum(len(texts[at]) for at in patched.holders)
        if patched.holders and 2 * patched.found >= min(len(old.text), held):
            texts, homes[source] = patched.texts, indexes[patched.holders[0]]
            holders.update(patched.holders)
        elif outcome is None:
            lost.append(source)
    # Where the rest of the message is known, another text in its place is the agent's addition.
    if homes or any(current[index].kind is PieceKind.TEXT for index in intact):
        homes |= dict.fromkeys(lost)
    return homes, {indexes[at]: texts[at] for at in holders}


def _pair(
    old: Sequence[Piece],
    new: Sequence[Piece],
    settled: tuple[set[int], set[int]] | None = None,
    *,
    is_strict: bool = False,
) -> dict[int, int]:
    """The old index of each new piece that has one: by content, then by ID, then by kind.

    `settled` are the old and the new indexes to leave out. If `is_strict`, only content counts.
    """
    differences = alignment.changes(old, new)
    pairs = {index: source for source, index in alignment.pairs_around(differences, len(old))}
    old_settled, new_settled = settled or ((), ())

    def pair_by(key: Callable[[Piece], Hashable], sources: range, indexes: range) -> None:
        taken, waiting = {*pairs.values(), *old_settled}, defaultdict[Hashable, deque[int]](deque)
        for source in sources:
            if source not in taken and key(old[source]):
                waiting[key(old[source])].append(source)
        for index in indexes:
            is_free = index not in pairs and index not in new_settled
            if is_free and (queue := waiting.get(key(new[index]))):
                pairs[index] = queue.popleft()

    everywhere = range(len(old)), range(len(new))
    pair_by(lambda piece: piece, *everywhere)
    if is_strict:
        return pairs
    pair_by(lambda piece: piece.id and (piece.kind, piece.id), *everywhere)
    for gap in differences:
        here = range(gap.old_start, gap.old_end), range(gap.new_start, gap.new_end)
        pair_by(lambda piece: (piece.kind, piece.kind is PieceKind.PART and piece.name), *here)
    return pairs
