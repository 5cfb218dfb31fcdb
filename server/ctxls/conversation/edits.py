"""The person's edits, each to an identified item, and the view that they make of a history."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from typing import NamedTuple

from ctxls.conversation.changes import MessageChange, change_between
from ctxls.conversation.history import History
from ctxls.conversation.items import START, Item
from ctxls.conversation.links import Links
from ctxls.conversation.pieces import Spelling
from ctxls.core.alignment import longest_ordered

_NOTHING = Spelling("user", ())


class Placement(NamedTuple):
    after: int
    """An item of the agent's, or `START`."""
    rank: int
    """Orders the items that have the same place."""


class ItemEdit(NamedTuple):
    change: MessageChange | None
    place: Placement | None = None
    """Set for a note, and for an item that was moved."""
    is_note: bool = False
    awaits: int | None = None
    """A note that went with this neighbour is shown only while the neighbour is there."""


Edits = Mapping[int, ItemEdit]
"""By item ID. An edit whose item is not in the history lies dormant."""


def arrange(
    history: History, edits: Edits, links: Links, compose: Callable[[int, MessageChange], Item]
) -> list[Item]:
    """The view: the history with the edits applied. It must not be changed."""
    if not edits:
        return history.items
    positions = history.positions
    in_place: list[Item | None] = [*history.items]
    placed: defaultdict[int, list[tuple[int, int, Item]]] = defaultdict(list)
    anchors: dict[int, int] = {}
    for item_id, (change, place, is_note, awaits) in edits.items():
        needed = awaits if is_note else item_id
        if needed is not None and needed not in positions:
            continue
        item = compose(item_id, change) if change else history.items[positions[item_id]]
        shown = item if item.spelling.pieces or not change else None
        if not is_note:
            in_place[positions[item_id]] = None if place else shown
        if place and shown:
            if place.after not in anchors:
                anchors[place.after] = _index_after(place.after, history, links)
            placed[anchors[place.after]].append((place.rank, item_id, shown))
    for index in sorted(placed, reverse=True):
        in_place[index:index] = [item for _, _, item in sorted(placed[index])]
    return list(filter(None, in_place))


def _index_after(anchor: int, history: History, links: Links) -> int:
    nearest = links.nearest_present(anchor, history.positions)
    index = 0 if nearest == START else history.positions[nearest] + 1
    return max(index, history.instruction_count)


def edits_towards(
    turns: Sequence[Item],
    view: Sequence[Item],
    history: History,
    edits: Edits,
    links: Links,
    fixed: Container[int],
) -> Edits:
    """The edits under which the view becomes `turns`. Dormant edits are left as they are.

    The `fixed` items are neither changed, moved nor deleted. They can only be restored.
    """
    shown, unchanged = {item.id for item in turns}, set(view)
    result = dict(edits)
    for item in view:
        original = history.original(item.id)
        if item.id not in shown and original is None:
            del result[item.id]
        elif item.id not in shown and original and item.id not in fixed:
            deletion = change_between(original.spelling, original.spelling._replace(pieces=()))
            result[item.id] = ItemEdit(deletion)
    for item, place in zip(turns, _places(turns, history, fixed), strict=True):
        original, old = history.original(item.id), edits.get(item.id, ItemEdit(None))
        if item.id in fixed:
            if item is original:
                result.pop(item.id, None)
            continue
        change = old.change if item in unchanged else change_of(original, item.spelling)
        if place and old.place and _stands_in_for(place.after, old.place.after, history, links):
            place = place._replace(after=old.place.after)
        if change or place:
            result[item.id] = ItemEdit(change, place, is_note=original is None)
        else:
            result.pop(item.id, None)
    return result


def change_of(original: Item | None, spelling: Spelling) -> MessageChange | None:
    if original and original.spelling == spelling:
        return None
    return change_between(original.spelling if original else _NOTHING, spelling)


def _places(
    turns: Sequence[Item], history: History, fixed: Container[int]
) -> Iterator[Placement | None]:
    """As many items as possible stay in the agent's order, and the others are placed among them."""
    positions = history.positions
    # A fixed item counts twice, since it cannot be the one that moves.
    originals = [
        (index, 2 * positions[item.id] + half)
        for index, item in enumerate(turns)
        if item.id in positions
        for half in range(2 if item.id in fixed else 1)
    ]
    in_order = {index for index, _ in longest_ordered(originals)}
    after, rank = START, 0
    for index, item in enumerate(turns):
        after, rank = (item.id, 0) if index in in_order else (after, rank + 1)
        yield Placement(after, rank) if rank else None


def _stands_in_for(anchor: int, old_anchor: int, history: History, links: Links) -> bool:
    """Whether a note stands where it would anyway, now that its old neighbour is gone.

    It then keeps that neighbour, so that it goes back if the neighbour returns.
    """
    if old_anchor == START or old_anchor in history.positions:
        return False
    return _index_after(old_anchor, history, links) == _index_after(anchor, history, links)


def edits_for_excerpt(edits: Edits, whole: History, excerpt: History, links: Links) -> Edits:
    """The edits for a side request, where a note goes only if its neighbour does."""
    first = next((item.id for item in whole.items if item.role != "system"), None)

    def has_neighbour(place: Placement) -> bool:
        if place.after in excerpt.positions and place.after not in whole.positions:
            return True
        neighbour = whole.original(links.nearest_present(place.after, whole.positions))
        is_spoken = neighbour is not None and neighbour.role != "system"
        return (neighbour.id if neighbour and is_spoken else first) in excerpt.positions

    return {
        item_id: edit
        for item_id, edit in edits.items()
        if not (edit.is_note and edit.place) or has_neighbour(edit.place)
    }


def without_stranded_notes(edits: Edits, history: History) -> Edits:
    """Drops each note whose neighbour is absent, as the history may be another conversation."""
    present = history.positions
    return {
        item_id: edit
        for item_id, edit in edits.items()
        if not (edit.is_note and edit.place)
        or edit.place.after == START
        or edit.place.after in present
    }
