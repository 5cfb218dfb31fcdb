"""Asks the person about removed text in a message that cannot be identified."""

import re
from collections.abc import Iterator

from ctxls.conversation.items import Item
from ctxls.conversation.piece_patch import forced
from ctxls.conversation.pieces import UNPLACED, Spelling, is_unplaced_mark
from ctxls.conversation.state import Conversation
from ctxls.core.findings import Finding, Fix
from ctxls.core.lines import LINE_END
from ctxls.core.spans import Edit
from ctxls.formats.native import piece_edits
from ctxls.formats.native.document import NativeDocument
from ctxls.formats.native.renderer import render_turn
from ctxls.formats.native.review import Review
from ctxls.formats.shared_rules import SEND_ORIGINAL, UNPLACED_EDIT

PROBLEM = "This turn holds text that an edit removed, and ctxls cannot tell if it is that message."
_MARK = re.compile(rf"^\[\[CTX_PART \S+ {UNPLACED}\]\]", re.MULTILINE)


def unplaced_findings(document: NativeDocument, review: Review) -> Iterator[Finding]:
    for item in dict.fromkeys([*review.conversation.unplaced, *review.rewritten.values()]):
        if any(map(is_unplaced_mark, item.spelling.pieces)):
            index = review.index_of(item)
            yield from (
                () if index is None else [_finding(document, index, item, review.conversation)]
            )


def _finding(
    document: NativeDocument, index: int, item: Item, conversation: Conversation
) -> Finding:
    turn = document.blocks[index]
    role, pieces = turn.spelling
    marks = [number for number, piece in enumerate(pieces) if is_unplaced_mark(piece)]

    def fixes() -> Iterator[Fix]:
        rest = tuple(piece for piece in pieces if not is_unplaced_mark(piece))
        sources = {pieces[number].id for number in marks}
        for source, edit in conversation.edits.items():
            rest = forced(edit.change, rest) if edit.change and str(source) in sources else rest
        if item.id not in conversation.fixed:
            yield Fix("Apply the edit here", _rewriting(document, index, Spelling(role, rest)))
        removal = (piece_edits.remove_piece(document, index, number) for number in marks)
        yield Fix(SEND_ORIGINAL, tuple(removal), automatic=False)

    return Finding(
        UNPLACED,
        UNPLACED_EDIT.severity,
        turn.placed[marks[0]].head.shifted(document.starts[index]),
        f"{PROBLEM} Nothing is sent until you apply the edit here, or delete this line to let "
        "the text go out.",
        fixes,
        is_inherited=True,
    )


def _rewriting(document: NativeDocument, index: int, spelling: Spelling) -> tuple[Edit, ...]:
    turn = document.blocks[index]
    source = render_turn(turn.number or document.next_number, spelling) if spelling.pieces else ""
    edit = Edit(turn.start, turn.length, LINE_END.sub(document.line_end, source))
    return (edit.shifted(document.starts[index]),)


def line_of_mark(document: NativeDocument) -> int:
    """Of the first one, from 1."""
    mark = _MARK.search(document.text)
    return document.line_at(mark.start() if mark else 0) + 1
