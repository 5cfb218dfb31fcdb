"""Writes a view as a file, in which each turn stands for one item."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from ctxls.conversation.items import Item
from ctxls.conversation.pieces import Piece, PieceKind, Spelling
from ctxls.core.alignment import common_prefix
from ctxls.formats.native import syntax
from ctxls.formats.native.document import NativeDocument, NativeTurn
from ctxls.formats.text.renderer import padding_after
from ctxls.formats.text.syntax import header_line


def piece_lines(pieces: Iterable[Piece], previous: Piece | None = None) -> Iterator[str]:
    for piece in pieces:
        is_plain_text = piece.kind is PieceKind.TEXT and piece.text
        if not is_plain_text or (previous and syntax.takes_text(previous)):
            yield syntax.marker_line(piece)
        if piece.text:
            yield syntax.escape(piece.text)
        previous = piece


def render_turn(number: int | str, spelling: Spelling) -> str:
    return "\n".join([header_line(number, spelling.role), *piece_lines(spelling.pieces), "", ""])


def render_view(
    view: Sequence[Item],
    like: NativeDocument,
    shown: Sequence[Item | None],
    *,
    is_stale: bool = False,
) -> NativeDocument:
    """`shown` has the item of each block of `like`. A block that is still true keeps its bytes.

    If `is_stale`, a block may spell what a redaction has since taken out of its item.
    """
    same = 0 if is_stale else common_prefix(shown[: len(like.blocks)], view)
    # The last block may lack its blank line, and the first its header.
    same = min(same, len(like.blocks) - 1) if like.blocks[0].header and not like.has_bom else 0
    blocks = list(like.blocks[:same])
    old = {item.id: (item, turn) for item, turn in _pairs(shown, like, same) if item}
    taken, free = set(like.number_counts), like.next_number
    for item in view[same:]:
        if turn := _reusable(item, old, is_stale):
            blocks.append(turn)
            continue
        label = old[item.id][1].number if item.id in old else None
        if label is None:
            free = max(free, item.id)
            label = str(item.id)
            while label in taken:
                label, free = str(free), free + 1
            taken.add(label)
        blocks.append(NativeTurn(render_turn(label, item.spelling)))
    for index in range(same, len(blocks) - 1):
        if not blocks[index].text.endswith(("\n", "\r")) or blocks[index] is like.blocks[-1]:
            padding = padding_after(blocks[index].text, like.line_end)
            blocks[index] = NativeTurn(blocks[index].text + padding) if padding else blocks[index]
    return NativeDocument(blocks or [NativeTurn("")], like)


def _pairs(
    shown: Sequence[Item | None], like: NativeDocument, start: int
) -> Iterable[tuple[Item | None, NativeTurn]]:
    return zip(shown[start:], like.blocks[start:], strict=False)


def _reusable(
    item: Item, old: Mapping[int, tuple[Item, NativeTurn]], is_stale: bool
) -> NativeTurn | None:
    if item.id not in old:
        return None
    before, turn = old[item.id]
    is_same = before.digest == item.digest and None not in (before.message, item.message)
    # A digest is blind to how a call's arguments are spelled.
    if (is_stale or not is_same or item.call_ids) and turn.spelling != item.spelling:
        return None
    if turn.start:
        turn = NativeTurn(turn.text[turn.start :])
    return turn if turn.header else None
