"""Tells from two versions of Prime Agent's file, and its log, whether it accepted the first.

Its renderer is not public, so versions are compared as the model would read them, and a turn
is matched to a logged message by the text that any rendering must show.
"""

from collections.abc import Sequence

from ctxls.core.alignment import common_prefix
from ctxls.core.lines import with_lf
from ctxls.dialects.pi_messages import Message, blocks_of_type, calls_of, verbatim_texts
from ctxls.formats.text.document import TextDocument
from ctxls.formats.text.reader import read_turns
from ctxls.formats.text.syntax import unescape
from ctxls.formats.text.turn import Turn


def appended_turns(earlier: TextDocument, later: TextDocument) -> Sequence[Turn] | None:
    """What `later` adds at the end, or None if it does not carry `earlier` forward."""
    same = common_prefix(*([turn.content for turn in each.blocks] for each in (earlier, later)))
    if same == len(earlier.blocks):
        return later.blocks[same:]
    wanted = _said(earlier.blocks[same:])
    for index in range(same, len(later.blocks) + 1):
        if not wanted:
            return later.blocks[index:]
        said = _said(later.blocks[index : index + 1])
        if index == len(later.blocks) or said != wanted[: len(said)]:
            return None
        del wanted[: len(said)]
    return None


def _said(turns: Sequence[Turn]) -> list[tuple[str, str]]:
    """Each line with its speaker. Joining, trimming and renumbering turns do not change it."""
    return [
        (message.role, line.strip())
        for message in read_turns(turns)
        for piece in message.pieces
        for line in (piece if isinstance(piece, str) else piece.id).split("\n")
        if line.strip()
    ]


def shows(turn: Turn, message: Message) -> bool:
    if (turn.role == "assistant") != (message["role"] == "assistant"):
        return False
    texts, names = verbatim_texts(message), [call["name"] for call in calls_of(message)]
    signs = [sign for text in texts if (sign := with_lf(text).strip())] or names
    if not signs:
        return bool(turn.images) if any(blocks_of_type(message, "image")) else not turn.size
    body = turn.body
    return all(sign in body or sign in unescape(body) for sign in signs)


def count_logged(turns: Sequence[Turn], messages: Sequence[Message]) -> int:
    """How many of these turns show one of these messages, in order."""
    count = position = 0
    for turn in turns:
        shown = (i for i in range(position, len(messages)) if shows(turn, messages[i]))
        if (index := next(shown, None)) is not None:
            count, position = count + 1, index + 1
    return count
