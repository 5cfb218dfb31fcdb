"""What the model would get from a file, and what each turn adds to that."""

from collections.abc import Sequence
from dataclasses import replace

from ctxls.conversation.measures import part_size
from ctxls.conversation.outbound_request import RewrittenMessage
from ctxls.conversation.pieces import PieceKind, read_name
from ctxls.conversation.state import Conversation
from ctxls.core import parts as typed
from ctxls.core.facts import Facts
from ctxls.core.format import Cost, PlainMessage
from ctxls.core.outline import Part, PartEditing, PartKind
from ctxls.core.plain import plain_segment
from ctxls.formats.native.document import NativeDocument, NativeTurn
from ctxls.formats.native.navigation import call_of
from ctxls.formats.native.review import review_of


def read(document: NativeDocument, facts: Facts) -> list[PlainMessage]:
    review = review_of(document, facts)
    if review is None:
        return [_as_written(turn) for turn in document.blocks if turn.placed]
    return request_of(review.edited().detached())


def origins(document: NativeDocument, facts: Facts) -> list[Sequence[int]]:
    review = review_of(document, facts)
    if review is None:
        return [[index] for index, turn in enumerate(document.blocks) if turn.placed]
    shown = review.items[: review.block_count]
    blocks = {item.id: [index] for index, item in enumerate(shown) if item}
    groups = review.edited().detached().outbound.sent
    return [
        blocks.get(each.item.id, []) for sent in groups for each in sent if each.segment.is_sent
    ]


def request_of(conversation: Conversation) -> list[PlainMessage]:
    segments: list[typed.Segment] = []
    for message in conversation.messages:
        if isinstance(message, RewrittenMessage):
            segments += (each.segment for each in message.sent)
        else:
            segments += conversation.history.messages[message].segments
    return [plain_segment(segment) for segment in segments if segment.is_sent]


def _as_written(turn: NativeTurn) -> PlainMessage:
    """Without the ledger, a part that the file only names is known by its name alone."""
    pieces = {kind: [p for p in turn.spelling.pieces if p.kind is kind] for kind in PieceKind}
    return PlainMessage(
        turn.spelled_role,
        tuple(piece.text for piece in pieces[PieceKind.TEXT]),
        tuple(piece.id for piece in pieces[PieceKind.IMAGE]),
        tuple(f"{piece.name} {piece.text}" for piece in pieces[PieceKind.CALL]),
        attachments=tuple(piece.name for piece in pieces[PieceKind.PART]),
    )


def sizes(document: NativeDocument, facts: Facts) -> Sequence[int]:
    review = review_of(document, facts)
    return review.sizes if review else document.columns["size"]


def cost(document: NativeDocument, facts: Facts) -> Cost | None:
    review = review_of(document, facts)
    if review is None or (first := review.first_change) is None:
        return None
    block = min(first, len(document.blocks) - 1)
    return Cost(block, sum(review.sizes[first:]), review.dropped_thinking)


def is_read_only(document: NativeDocument, index: int, facts: Facts) -> bool:
    if document.blocks[index].spelled_role != "system":
        return False
    if (review := review_of(document, facts)) is None:
        return True
    item = review.items[index]
    return item is not None and item.id in review.conversation.fixed


def parts(document: NativeDocument, index: int, facts: Facts) -> Sequence[Part]:
    turn, review = document.blocks[index], review_of(document, facts)
    item = review.items[index] if review else None
    call = call_of(document, index)
    tool = read_name(call[1].piece.name) if call else None
    is_fixed = is_read_only(document, index, facts)
    found = []
    for piece, part in turn.parts.items():
        own = item.part_at(piece) if item else None
        size = part_size(own) if own else part.size
        is_free_text = isinstance(own, typed.Call) and not own.takes_json
        editing = PartEditing.ANY_TEXT if is_free_text else part.editing
        if review and item and part.kind is PartKind.THINKING:
            size = max(size - (item.size - review.sizes[index]), 0)
        is_required = review is not None and review.conversation.provider.requires(own)
        found.append(
            replace(
                part,
                size=size if item is None or item.segment.is_sent else 0,
                tool=part.tool or tool,
                editing=PartEditing.READ_ONLY if is_fixed else editing,
                is_required=is_required,
            )
        )
    return found
