"""Moves the bulk of one item of a history to files, with the pointers that a trim would leave.

It works on typed parts and parses no file, since a request waits for it.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ctxls.analysis.deep_moves import image_file, shortened_arguments
from ctxls.analysis.outputs import file_for
from ctxls.analysis.pointers import LEAST_SAVING, image_pointer, is_pointer, text_pointer
from ctxls.analysis.trim_candidates import MoveKind
from ctxls.conversation.changes import MessageChange, PartSlot
from ctxls.conversation.history import History
from ctxls.conversation.items import Item
from ctxls.conversation.measures import part_size
from ctxls.conversation.pieces import Piece, PieceKind
from ctxls.core.calls import read_call
from ctxls.core.parts import Call, Image, Part, Result, Text
from ctxls.core.reminders import relays_the_user


class ItemMove(NamedTuple):
    item: Item
    change: MessageChange
    files: Mapping[str, bytes]
    kinds: Sequence[MoveKind]
    """One for each file."""
    saved_size: int


class _Replacement(NamedTuple):
    kind: MoveKind
    pointer: Piece
    files: Mapping[str, bytes]


def most_saving(item: Item, folder: str) -> int:
    """A quick bound on what `move_of` saves."""
    return sum(
        part_size(part) - len(folder)
        for part in item.segment.parts
        if _may_move(item, part, folder)
    )


def move_of(history: History, position: int, folder: str) -> ItemMove | None:
    item = history.items[position]
    movable = [_may_move(item, part, folder) for part in item.segment.parts]
    if not any(movable):
        return None
    call, (role, pieces) = _name_of_call(history, position), item.spelling
    slots, files, kinds, saved = [], dict[str, bytes](), list[MoveKind](), 0
    for index, (part, piece) in enumerate(zip(item.segment.parts, pieces, strict=True)):
        new = _replacement(part, piece, folder, call) if movable[index] else None
        saving = part_size(part) - len(new.pointer.text) if new and new.files else 0
        if new and saving > LEAST_SAVING:
            slots.append(PartSlot(index if new.pointer.kind is piece.kind else None, new.pointer))
            files |= new.files
            kinds += [new.kind] * len(new.files)
            saved += saving
        else:
            slots.append(PartSlot(index, None))
    return (
        ItemMove(item, MessageChange(role, pieces, tuple(slots)), files, kinds, saved)
        if files
        else None
    )


def _may_move(item: Item, part: Part, folder: str) -> bool:
    is_bulk = isinstance(part, Call | Image) or (isinstance(part, Text) and item.role == "tool")
    is_editable = item.role != "system" and item.segment.is_sent
    return is_bulk and is_editable and part_size(part) > len(folder) + LEAST_SAVING


def _replacement(part: Part, piece: Piece, folder: str, call: str | None) -> _Replacement | None:
    if isinstance(part, Call):
        text, files = shortened_arguments(piece.text, folder, is_json=part.takes_json)
        return _Replacement(MoveKind.ARGUMENTS, piece._replace(text=text), files)
    if isinstance(part, Image):
        path, data = image_file(part.id, part.media_type, folder), part.decoded()
        if not (path and data):
            return None
        pointer = Piece(PieceKind.TEXT, text=image_pointer(path, "\n", call, len(data)))
        return _Replacement(MoveKind.IMAGE, pointer, {path: data})
    assert isinstance(part, Text)
    if is_pointer(part.text) or relays_the_user(part.text):
        return None
    path, data = file_for(part.text, folder)
    pointer = piece._replace(text=text_pointer("output", piece.text, path, call))
    return _Replacement(MoveKind.OUTPUT, pointer, {path: data})


def _name_of_call(history: History, position: int) -> str | None:
    """Inert. Of calls with one ID, or with none, each takes one result, in order."""
    result = history.items[position].segment.parts[0]
    if not isinstance(result, Result):
        return None
    earlier = history.items[history.exchange_at(position).start : position]
    parts = [part for item in earlier for part in item.segment.parts]
    calls = [part for part in parts if isinstance(part, Call) and part.id == result.call_id]
    answered = sum(isinstance(part, Result) and part.call_id == result.call_id for part in parts)
    return next((read_call(c.name, c.arguments).outline().name for c in calls[answered:]), None)
