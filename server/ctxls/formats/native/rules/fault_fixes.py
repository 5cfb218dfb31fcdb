"""The fixes for what a provider would refuse. Each keeps as much as it can."""

import re
from collections.abc import Iterator
from itertools import count

from ctxls.conversation.edited_item import QUOTATION_LABEL
from ctxls.conversation.outbound_request import ItemFault
from ctxls.conversation.pieces import Piece, PieceKind, Spelling, spell_name
from ctxls.core import pictures
from ctxls.core.facts import Facts
from ctxls.core.findings import Fix
from ctxls.core.inert import counted
from ctxls.core.parts import Call, Image, Text
from ctxls.core.spans import Edit
from ctxls.dialects.providers.kinds import FaultKind
from ctxls.dialects.providers.mends import with_portable_id, with_portable_name
from ctxls.dialects.providers.part_faults import broken_characters
from ctxls.formats.native import piece_edits, syntax
from ctxls.formats.native.document import NativeDocument
from ctxls.formats.native.navigation import results_of
from ctxls.formats.native.review import Review
from ctxls.formats.native.rules.faults import faulty_images
from ctxls.formats.provider_rules import GO_ON, IMAGE_REMOVED, INTERRUPTED
from ctxls.formats.text import turn_edits

_PAIR_OR_HALF = re.compile(
    r"\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\\u(?P<half>[dD][89a-fA-F][0-9a-fA-F]{2})"
)


class FaultFixer:
    """For one piece of one turn, or for the whole turn if `piece` is None."""

    def __init__(
        self, document: NativeDocument, review: Review, facts: Facts, index: int, piece: int | None
    ) -> None:
        self._document, self._review, self._facts = document, review, facts
        self._index, self._piece = index, piece or 0
        self._turn = document.blocks[index]

    def fixes(self, fault: ItemFault) -> Iterator[Fix]:
        if fault.item.id in self._review.conversation.fixed:
            return
        if fault.late_result:
            yield from self._move_result(fault)
            return
        match fault.kind, fault.part:
            case FaultKind.UNANSWERED_CALL, _:
                yield self._add_result()
            case FaultKind.RESULT_WITHOUT_CALL, _:
                yield from self._make_observation()
            case FaultKind.DUPLICATE_CALL_ID | FaultKind.OVERLONG_NAME as kind, Call() as call:
                yield (
                    self._shorten(call) if kind is FaultKind.OVERLONG_NAME else self._rename_call()
                )
            case FaultKind.MISPLACED_SYSTEM_MESSAGE, _:
                yield from self._place_system_message()
            case FaultKind.BROKEN_CHARACTER, Text() | Call() as part:
                yield self._replace_halves(broken_characters(part))
            case FaultKind.OVERSIZED_IMAGE | FaultKind.UNREADABLE_IMAGE, Image():
                yield from self.repair_image(fault.kind)
            case FaultKind.OVERSIZED_REQUEST, _:
                yield from self._drop_oldest_images()
            case FaultKind.ASSISTANT_LAST, _:
                yield Fix("Add a note", (self._note(None, GO_ON),))
            case FaultKind.BLANK_TEXT, _:
                yield self.drop("the blank text")
            case _:
                yield self.drop(f"the {self._turn.placed[self._piece].piece.name}")

    def drop(self, what: str) -> Fix:
        document, index, turn = self._document, self._index, self._turn
        others = [each.piece for i, each in enumerate(turn.placed) if i != self._piece]
        if any(piece.kind is not PieceKind.TEXT or piece.text for piece in others):
            return Fix(f"Drop {what}", (piece_edits.remove_piece(document, index, self._piece),))
        later = (item.role for item in filter(None, self._review.items[index + 1 :]))
        if turn.spelled_role == "assistant" or any(role != "system" for role in later):
            return Fix(f"Drop {what}", tuple(turn_edits.delete(document, [index])))
        # Without it, the request would end with the assistant's message.
        body = Edit(turn.head.end, turn.length, document.line_end + GO_ON + document.line_end)
        return Fix(f"Replace {what} with “{GO_ON}”", (body.shifted(document.starts[index]),))

    def repair_image(self, kind: FaultKind) -> Iterator[Fix]:
        placed = self._turn.placed[self._piece]
        is_large = kind is FaultKind.OVERSIZED_IMAGE
        repair = pictures.ImageRepair.SCALE if is_large else pictures.ImageRepair.RETYPE
        new = placed.piece._replace(id=pictures.repaired_id(placed.piece.id, repair))
        if (image := self._facts.images.get(new.id)) and (picture := image.picture):
            size = f"{picture.width:,} \N{MULTIPLICATION SIGN} {picture.height:,}"
            title = f"Scale it down to {size}" if is_large else f"Make its type {image.media_type}"
            yield Fix(
                title, (piece_edits.replace_piece(self._document, self._index, self._piece, new),)
            )
        yield Fix("Drop the image", (self._drop_image(self._index, self._piece),))

    def _drop_image(self, index: int, piece: int) -> Edit:
        """The first part of a turn leaves a word behind, so that the turn cannot become empty."""
        before = self._document.blocks[index].placed[:piece]
        if any(each.piece.kind is not PieceKind.RESULT for each in before):
            return piece_edits.remove_piece(self._document, index, piece)
        word = Piece(PieceKind.TEXT, text=IMAGE_REMOVED)
        return piece_edits.replace_piece(self._document, index, piece, word)

    def _drop_oldest_images(self) -> Iterator[Fix]:
        review, edits = self._review, []
        provider, window = review.conversation.provider, self._facts.budget.window
        for kind, item, image, _ in faulty_images(review.view, review.columns, provider, window):
            index, piece = review.index_of(item), item.piece_of(image)
            if kind is FaultKind.OVERSIZED_REQUEST and index is not None and piece is not None:
                edits.append(self._drop_image(index, piece))
        if edits:
            yield Fix(f"Drop the oldest {counted(len(edits), 'image')}", tuple(edits))

    def _after_reply(self, index: int) -> int:
        """Where the next result of the reply at this block belongs."""
        return piece_edits.exchange(self._document, index)[-1] + 1

    def _note(self, before: int | None, text: str, *lead: Piece) -> Edit:
        pieces = (*lead, Piece(PieceKind.TEXT, text=text))
        spelling = Spelling("tool" if lead else "user", pieces)
        return piece_edits.insert_turn(self._document, before, spelling)

    def _add_result(self) -> Fix:
        result = Piece(PieceKind.RESULT, self._turn.placed[self._piece].piece.id)
        edit = self._note(self._after_reply(self._index), INTERRUPTED, result)
        return Fix("Add a result that says the call was interrupted", (edit,))

    def _move_result(self, fault: ItemFault) -> Iterator[Fix]:
        index = self._review.index_of(fault.late_result) if fault.late_result else None
        if index is not None:
            reply = self._document.voices.rfind("a", 0, index)
            edits = turn_edits.move(self._document, index, self._after_reply(reply))
            yield Fix("Move the result up to its call", tuple(edits))

    def _make_observation(self) -> Iterator[Fix]:
        document, index, turn = self._document, self._index, self._turn
        content = [each.piece for each in turn.placed[1:]]
        if turn.header and any(piece.kind is not PieceKind.TEXT or piece.text for piece in content):
            role = Edit(*turn.header.span("role"), "user").shifted(document.starts[index])
            yield Fix(
                "Make it a plain observation", (role, piece_edits.remove_piece(document, index, 0))
            )
            yield Fix("Delete the result", tuple(turn_edits.delete(document, [index])))
        else:
            yield self.drop("the empty result")

    def _rename_call(self) -> Fix:
        call = self._turn.placed[self._piece]
        stem = re.sub(r"[^a-zA-Z0-9_-]", "", call.piece.id)[:40] or "call"
        taken = {call_id for ids in self._review.columns["call_ids"] for call_id in ids}
        # The ID is made from the position, so that the fixes of one pass cannot pick the same.
        names = (f"{stem}_{self._index}_{self._piece + n}" for n in count(step=1000))
        name = spell_name(next(each for each in names if each not in taken))
        return Fix(f"Rename the call and its result to {name}", self._with_id(name))

    def _with_id(self, name: str) -> tuple[Edit, ...]:
        document, call = self._document, self._turn.placed[self._piece]
        located = [(self._index, call), *list(results_of(document, self._index, call))[:1]]
        return tuple(
            Edit(*each.head, syntax.marker_line(each.piece._replace(id=name))).shifted(
                document.starts[index]
            )
            for index, each in located
        )

    def _shorten(self, call: Call) -> Fix:
        if len(call.id) > self._review.conversation.provider.limits.call_id:
            name = with_portable_id(call, str(self._index)).id
            return Fix(f"Rename the call and its result to {name}", self._with_id(name))
        placed = self._turn.placed[self._piece]
        marker = syntax.marker_line(placed.piece._replace(name=with_portable_name(call).name))
        edit = Edit(*placed.head, marker).shifted(self._document.starts[self._index])
        return Fix("Shorten the tool's name", (edit,))

    def _place_system_message(self) -> Iterator[Fix]:
        document, index, turn = self._document, self._index, self._turn
        later = [each.spelled_role for each in document.blocks[index:]]
        reply = index + [*later, "assistant"].index("assistant")
        if set(later[: reply - index]) != {"system"}:
            # Among the system messages that are there already, it keeps the agent's order.
            positions = self._review.conversation.history.positions
            order = [positions.get(item.id, -1) if item else -1 for item in self._review.items]
            while later[reply - index - 1] == "system" and order[reply - 1] > order[index]:
                reply -= 1
            edits = turn_edits.move(document, index, reply)
            yield Fix("Move it before the next reply", tuple(edits))
        label = Edit(turn.head.end, turn.head.end, document.line_end + QUOTATION_LABEL)
        if turn.header:
            edits = [Edit(*turn.header.span("role"), "user"), label]
            shifted = tuple(edit.shifted(document.starts[index]) for edit in edits)
            yield Fix("Send it as user text", shifted)

    def _replace_halves(self, halves: set[str]) -> Fix:
        span, start = self._turn.placed[self._piece].text, self._document.starts[self._index]
        edits = (
            Edit(*found.span(), "\N{REPLACEMENT CHARACTER}").shifted(start)
            for found in _PAIR_OR_HALF.finditer(self._turn.text, *span)
            if found["half"] and chr(int(found["half"], 16)) in halves
        )
        return Fix("Replace the broken character", tuple(edits))


def first_half(source: str) -> re.Match[str] | None:
    return next((found for found in _PAIR_OR_HALF.finditer(source) if found["half"]), None)
