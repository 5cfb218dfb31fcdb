"""Brings back a rejected context when the record cannot follow each of its units.

Clearhead's model edits the file a moment before the host publishes, so that step is seldom seen.
The context is then put back whole, followed by what the agent has said since. That needs only
the place where the context ends in the unedited conversation.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from ctxls.core.document import Block
from ctxls.core.succession import Author
from ctxls.core.tracker import AnyTracker
from ctxls.hosts.receipts import calls_context_edit, is_receipt


class UnitPlacement(NamedTuple):
    partners: dict[int, int]
    """From the context's units to those of the unedited conversation."""
    end: int
    """The units from here on are newer than the context."""
    is_sure: bool


def place(
    tracker: AnyTracker,
    context: Sequence[Block],
    latest_activity: Sequence[Block],
    unedited: Sequence[Block],
    least_end: int,
) -> UnitPlacement:
    """`latest_activity` is how the context's last publication ended, before any edit of it."""

    def keys(units: Sequence[Block]) -> list[Hashable]:
        return [
            "context_edit" if is_receipt(unit) or calls_context_edit(unit) else key(tracker, unit)
            for unit in units
        ]

    tail, said = keys(latest_activity), keys(unedited)
    possible = range(max(least_end, len(tail)), len(said))
    ends = [end for end in possible if said[end - len(tail) : end] == tail]
    end = ends[-1] if ends else len(said) - 1
    found = tracker.follow(context, unedited[:end], Author.UNKNOWN)
    partners = dict(found.pairs)
    calls = [at for at in range(end) if calls_context_edit(unedited[at])]
    receipts = [at for at, unit in enumerate(context) if at not in partners and is_receipt(unit)]
    if receipts and calls and calls[-1] not in partners.values():
        partners[receipts[-1]] = calls[-1]
    # Equal units may differ in what the file does not show, such as thinking and images.
    kept, all_said = Counter(said[at] for at in partners.values()), Counter(said[:end])
    is_twin_cut = any(
        kept[said[partners[at]]] < all_said[said[partners[at]]] for at in found.unsure
    )
    return UnitPlacement(partners, end, len(ends) == 1 and not is_twin_cut)


def key(tracker: AnyTracker, unit: Block) -> Hashable:
    return unit.entry.role if unit.entry else None, tracker.words(unit)
