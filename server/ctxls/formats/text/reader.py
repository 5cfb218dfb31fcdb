"""What a host makes of an edited file: plain user and assistant messages."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from ctxls.core.facts import Facts
from ctxls.core.format import PlainMessage
from ctxls.core.outline import ImageReference
from ctxls.formats.text.document import TextDocument
from ctxls.formats.text.turn import Turn


class EditedMessage(NamedTuple):
    role: str
    pieces: list[str | ImageReference]

    def plain(self) -> PlainMessage:
        return PlainMessage(
            self.role,
            tuple(piece for piece in self.pieces if isinstance(piece, str)),
            tuple(piece.id for piece in self.pieces if not isinstance(piece, str)),
        )


def read_turns(turns: Iterable[Turn]) -> list[EditedMessage]:
    """Drops empty turns, and joins neighbours of one resulting role with a blank line."""
    spoken = (turn for turn in turns if turn.size)
    return [
        EditedMessage(role, _joined(piece for turn in run for piece in turn.pieces()))
        for role, run in groupby(spoken, key=lambda turn: turn.resulting_role)
    ]


def origins(document: TextDocument, facts: Facts) -> list[Sequence[int]]:
    runs = groupby(document.columns.where("size"), lambda at: document.blocks[at].resulting_role)
    return [list(run) for _, run in runs]


def _joined(pieces: Iterable[str | ImageReference]) -> list[str | ImageReference]:
    joined: list[str | ImageReference] = []
    for is_text, run in groupby(pieces, key=lambda piece: isinstance(piece, str)):
        neighbours = list(run)
        joined += ["\n\n".join(map(str, neighbours))] if is_text else neighbours
    return joined
