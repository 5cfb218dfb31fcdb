"""One state of a conversation: a history and its edits, with the view and request that follow."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from ctxls.conversation import outbound_request, remedies
from ctxls.conversation.cache_markers import with_cache_markers
from ctxls.conversation.changes import MessageChange
from ctxls.conversation.edited_item import compose
from ctxls.conversation.edits import (
    Edits,
    ItemEdit,
    Placement,
    arrange,
    change_of,
    edits_towards,
    without_stranded_notes,
)
from ctxls.conversation.history import History, ends_with_reply
from ctxls.conversation.items import Item
from ctxls.conversation.links import Links
from ctxls.conversation.outbound_request import (
    Bindings,
    OutboundRequest,
    RequestConditions,
    RewrittenMessage,
)
from ctxls.conversation.pieces import Piece, PieceKind, Spelling, is_unplaced_mark
from ctxls.conversation.remedies import SentItem
from ctxls.conversation.turn_matcher import DeletedItems
from ctxls.core.parts import Image, Part, Text
from ctxls.core.redaction import Redactions
from ctxls.dialects.dialect import Dialect
from ctxls.dialects.providers.provider import Provider
from ctxls.dialects.providers.table import provider_for

_CLOSING_NOTE = Spelling(
    "user", (Piece(PieceKind.TEXT, text="[A message was removed here. Go on.]"),)
)


@dataclass
class _Memo:
    """Shared by successive states, so that each works out only what is new in it."""

    composed: dict[int, tuple[Item | None, MessageChange, Item]] = field(default_factory=dict)
    outbound: OutboundRequest | None = None


@dataclass(frozen=True, eq=False)
class Conversation:
    """Immutable, but for `links` and `bindings`, which only grow and are shared between states."""

    dialect: Dialect
    key: bytes
    load_image: Callable[[str], Image | None]
    """Finds an image that the history does not hold."""
    history: History = field(default_factory=History)
    edits: Edits = field(default_factory=dict)
    links: Links = field(default_factory=Links)
    bindings: Bindings = field(default_factory=dict)
    redactions: Redactions = field(default_factory=Redactions)
    next_id: int = 1
    model: str | None = None
    setup: bytes = b""
    is_setup_altered: bool = False
    is_named: bool = True
    """False if only its messages tell it from other conversations."""
    self_edit: bool = False
    """The model may edit the file too."""
    _memo: _Memo = field(default_factory=_Memo)

    def changed(self, **changes: Any) -> Self:
        return replace(self, **changes)

    def detached(self, **changes: Any) -> Self:
        """A state that no later one will follow from, such as a preview."""
        memo = _Memo(dict(self._memo.composed), self._memo.outbound)
        return replace(self, _memo=memo, **changes)

    @cached_property
    def view(self) -> list[Item]:
        """What the file shows, one item for each turn."""
        edits = self.edits if self.is_named else without_stranded_notes(self.edits, self.history)
        return arrange(self.history, edits, self.links, self._composed)

    @cached_property
    def deleted(self) -> DeletedItems:
        shown = {item.id for item in self.view}
        return DeletedItems(item for item in self.history.items if item.id not in shown)

    @property
    def dormant_count(self) -> int:
        present = self.history.positions
        return sum(not edit.is_note and item not in present for item, edit in self.edits.items())

    @cached_property
    def unplaced(self) -> list[Item]:
        """The items that hold removed text, and await the person's choice."""
        positions = self.history.positions
        marked = (
            positions[item_id]
            for item_id, (change, *_) in self.edits.items()
            if change and item_id in positions
            if any(piece and is_unplaced_mark(piece) for _, piece in change.after)
        )
        return list(map(self.edited_item, sorted(marked)))

    def edited_item(self, position: int) -> Item:
        """A deleted item has no pieces."""
        item = self.history.items[position]
        edit = self.edits.get(item.id)
        return self._composed(item.id, edit.change) if edit and edit.change else item

    @cached_property
    def fixed(self) -> frozenset[int]:
        """The IDs of the system items that no edit may change.

        These are the opening instructions, and what holds settings or tools instead of text.
        A model that edits itself may change none, so that it cannot lift its own restrictions.
        """
        return frozenset(
            item.id
            for position, item in enumerate(self.history.items)
            if item.role == "system"
            if self.self_edit
            or position < self.history.instruction_count
            or {type(part) for part in item.segment.parts} != {Text}
        )

    @cached_property
    def lost_links(self) -> frozenset[str]:
        originals = filter(None, map(self.history.original, self.edits))
        if not (linked := [item for item in originals if item.links or item.call_ids]):
            return frozenset()
        ids = {item.id for item in linked}
        edited = [item for item in self.view if item.id in ids or item.message is None]
        return remedies.lost_links(edited, linked, self.history)

    @cached_property
    def provider(self) -> Provider:
        return provider_for(self.dialect.provider, self.model)

    @cached_property
    def outbound(self) -> OutboundRequest:
        conditions = RequestConditions(
            self.dialect,
            self.key,
            self.provider,
            self.setup,
            self.is_setup_altered,
            self.lost_links,
        )
        self._memo.outbound = outbound_request.build(
            conditions, self.history, self.view, self.bindings, self._memo.outbound
        )
        return self._memo.outbound

    @property
    def leaves_reply_last(self) -> bool:
        """Whether the edits, and not the agent, end the request with an assistant message."""
        sent = (each.segment for group in reversed(self.outbound.sent) for each in group[::-1])
        own = (item.segment for item in reversed(self.history.items))
        return ends_with_reply(sent) and not ends_with_reply(own)

    @property
    def is_edited(self) -> bool:
        """Whether the request differs from the history in any way."""
        return self.outbound.is_edited or bool(self.history.redacted)

    @cached_property
    def messages(self) -> list[int | RewrittenMessage]:
        """The request. A number stands for that message of the history."""
        if not self.outbound.is_edited:
            return self.outbound.messages
        messages = with_cache_markers(self.outbound, self.edits)
        if self._lacks_prompt:
            note = self.item_for(self.next_id, _CLOSING_NOTE)
            messages.append(RewrittenMessage(self.dialect, [SentItem(note, note.segment)]))
        return messages

    @property
    def _lacks_prompt(self) -> bool:
        """Whether the edits leave no prompt to answer, as after a rewind to an edited place."""
        is_silent = all(group[0].segment.role == "system" for group in self.outbound.sent)
        return bool(self.edits and self.history.items) and (self.leaves_reply_last or is_silent)

    def with_closing_note(self) -> Self:
        """Adds a missing prompt as an ordinary note, so that later requests start with this one."""
        if not self._lacks_prompt:
            return self
        note = ItemEdit(
            change_of(None, _CLOSING_NOTE), Placement(self.history.ids[-1], 1), is_note=True
        )
        return replace(self, edits={**self.edits, self.next_id: note}, next_id=self.next_id + 1)

    def item_for(self, item_id: int, spelling: Spelling) -> Item:
        """What an item becomes if its turn is spelled so. An unknown ID makes a note."""
        original = self.history.original(item_id)
        if (change := change_of(original, spelling)) is None:
            assert original is not None
            return original
        return self._compose(item_id, original, change)

    def with_turns(self, turns: Sequence[Item]) -> Self:
        """The state after an edit of the file. Its new notes have IDs from `next_id` on."""
        unchanged = set(self.view)
        kept = [
            item
            for item in turns
            if item in unchanged or item.message is not None or item.spelling.pieces
        ]
        edits = edits_towards(kept, self.view, self.history, self.edits, self.links, self.fixed)
        next_id = max(self.next_id, max((item.id for item in kept), default=0) + 1)
        return replace(self, edits=edits, next_id=next_id)

    def find_part(self, piece: Piece) -> Part | None:
        if piece.kind is PieceKind.IMAGE:
            return self.load_image(piece.id) or self.history.named_parts.get(piece.id)
        return self.history.named_parts.get(piece.id)

    def _composed(self, item_id: int, change: MessageChange) -> Item:
        original, known = self.history.original(item_id), self._memo.composed.get(item_id)
        if known is None or known[0] is not original or known[1] is not change:
            known = original, change, self._compose(item_id, original, change)
            self._memo.composed[item_id] = known
        return known[2]

    def _compose(self, item_id: int, original: Item | None, change: MessageChange) -> Item:
        return compose(item_id, original, change, self.find_part, self.key, self.redactions)
