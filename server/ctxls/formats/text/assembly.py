"""Puts turns from several versions together as one document."""

from ctxls.core.spans import Edit, apply_edits
from ctxls.formats.text import syntax
from ctxls.formats.text.document import TextDocument
from ctxls.formats.text.renderer import padding_after
from ctxls.formats.text.turn import Turn


def renumbered(turn: Turn, number: int) -> Turn:
    if turn.header is None:
        return turn
    return type(turn)(apply_edits(turn.text, [Edit(*turn.header.span("number"), str(number))]))


def padded(turn: Turn) -> Turn:
    padding = padding_after(turn.text)
    return type(turn)(turn.text + padding) if padding else turn


def assemble(turns: list[Turn], like: TextDocument) -> TextDocument:
    """Keeps every turn a turn: each ends its line, and only the first goes without a header."""
    turns = [turn for turn in turns if turn.header or turn.size or turn is turns[0]]
    turns = [turn for turn in turns if turn.length] or [like.turn_type("")]
    for index in [i for i, turn in enumerate(turns) if i and not turn.header]:
        header = syntax.header_line(like.next_number + index, "user") + like.line_end
        turns[index] = like.turn_type(header + turns[index].text)
    for index in [i for i, turn in enumerate(turns[:-1]) if turn.text[-1] not in "\r\n"]:
        turns[index] = padded(turns[index])
    return type(like)(turns, like)
