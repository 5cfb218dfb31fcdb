"""Tells whether a history holds the edits that were written back, or still needs them.

After a write-back, either history may come: the written one, or the old one from an agent that
was open all along. Applied to the first, an edit would count twice. Left off the second, it would
let removed text out. So each write-back keeps the pairs of neighbouring parts that only one of the
two has, and its edits are in force unless the evidence is for the written one.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import chain, pairwise
from typing import Any, Self
from weakref import WeakKeyDictionary

from ctxls.conversation.contents import contents_of
from ctxls.conversation.edits import Edits, ItemEdit, change_of
from ctxls.conversation.history import History
from ctxls.conversation.items import Item
from ctxls.conversation.state import Conversation
from ctxls.core.parts import Segment, Thinking

# Room for what an agent adds in sending. Further on, equal parts are new turns in the same words.
_SLACK_PARTS = 8
_MARK_BYTES = 6
_known_marks: WeakKeyDictionary[Item, list[str]] = WeakKeyDictionary()


class Fate(StrEnum):
    INTENDED = "intended"
    """Recorded before the agent's store is touched, so that a kill leaves no doubt."""
    STORED = "stored"
    """The store has it, and the next history will show which one the agent goes on from."""
    WRITTEN = "written"
    OVERWRITTEN = "overwritten"


@dataclass(frozen=True)
class WriteBack:
    number: int
    fate: Fate
    only_old: list[str]
    only_written: list[str]
    reach: int
    """How many of a history's first parts count as evidence."""
    origin: Any
    """What an undo needs."""

    @classmethod
    def of(cls, number: int, old: Conversation, written: Sequence[Segment], origin: Any) -> Self:
        before = _pairs(_marks((item.segment for item in old.history.items), old.key))
        after = _pairs(_marks(written, old.key))
        # Where only the end was cut, the person may well type the same prompt again.
        retyped = before[len(after) : len(after) + 1] if before[: len(after)] == after else []
        only_old = set(before).difference(after, retyped)
        reach = max(len(before), len(after)) + _SLACK_PARTS
        only_written = set(after).difference(before)
        return cls(number, Fate.INTENDED, sorted(only_old), sorted(only_written), reach, origin)

    def judged(self, pairs: Sequence[str]) -> Self:
        present = set(pairs[: self.reach])
        old, written = (len(present & {*each}) for each in (self.only_old, self.only_written))
        if written > old or (written == old and self.fate is Fate.STORED):
            return replace(self, fate=Fate.WRITTEN)
        if old > written and self.fate is not Fate.INTENDED:
            return replace(self, fate=Fate.OVERWRITTEN)
        return self


def pairs_in(items: Sequence[Item], key: bytes) -> list[str]:
    for item in items:
        if item not in _known_marks:
            _known_marks[item] = _marks([item.segment], key)
    return _pairs(chain.from_iterable(_known_marks[item] for item in items))


def edits_in_force(conversation: Conversation) -> Edits:
    present = {*conversation.history.ids, *(item.id for item in conversation.view)}
    return {item: edit for item, edit in conversation.edits.items() if item in present}


def without_written(edits: Edits, written: Edits) -> Edits:
    """A turn that was edited again meanwhile keeps that edit. A note is a turn of its own now."""
    return {
        item: edit
        for item, edit in edits.items()
        if item not in written or not (edit.is_note or edit == written[item])
    }


def with_lost(edits: Edits, lost: Edits, before: Conversation, history: History) -> Edits:
    """A turn that was edited again after its write-back needs one edit that does both."""
    merged, shown = {**lost, **edits}, {item.id: item for item in before.view}
    for item_id in lost.keys() & edits.keys() & shown.keys():
        if original := history.original(item_id):
            change = change_of(original, shown[item_id].spelling)
            merged[item_id] = ItemEdit(change, edits[item_id].place or lost[item_id].place)
    return merged


def _marks(segments: Iterable[Segment], key: bytes) -> list[str]:
    """Thinking is no evidence, since an agent drops it too."""
    contents = (each for each in contents_of(segments) if not isinstance(each.part, Thinking))
    return [each.digest(key)[:_MARK_BYTES].hex() for each in contents]


def _pairs(marks: Iterable[str]) -> list[str]:
    return [first + second for first, second in pairwise(["", *marks])]
