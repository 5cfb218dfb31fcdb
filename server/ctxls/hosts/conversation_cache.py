"""Loads the conversation of a session with a dialect, and then only what changes in it."""

import base64
import sqlite3
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from ctxls.conversation.arrival import from_storage
from ctxls.conversation.history import ReceivedMessage
from ctxls.conversation.outbound_request import Binding
from ctxls.conversation.state import Conversation
from ctxls.core import facts
from ctxls.core.errors import MalformedMessageError
from ctxls.core.parts import Image
from ctxls.core.redaction import Redactions
from ctxls.dialects.table import DIALECTS
from ctxls.formats.native.document import NativeDocument
from ctxls.formats.native.facts import AcceptedState, Refusal
from ctxls.formats.native.renderer import render_view
from ctxls.store.conversation_tables import ConversationTables, Head
from ctxls.store.transaction import Transaction


class _Images:
    """A separate object, so that a conversation that holds it does not keep the cache alive."""

    known: Mapping[str, facts.StoredImage] = {}


def _load_image(images: _Images, image_id: str) -> Image | None:
    image = images.known.get(image_id)
    return Image(image.media_type, base64.b64encode(image.load()).decode()) if image else None


class ConversationCache:
    def __init__(self) -> None:
        self._images = _Images()
        self.forget()

    def forget(self) -> None:
        self.head: Head | None = None
        self.conversation: Conversation | None = None
        self.bindings: dict[tuple[int, str], Binding] = {}
        self.known_parts: set[str] = set()
        self.counts = (0, 0, 0)
        self._accepted: AcceptedState | None = None
        self._accepted_for: tuple[Head, NativeDocument] | None = None

    def load(
        self,
        transaction: Transaction,
        redactions: Redactions,
        images: Mapping[str, facts.StoredImage],
        document: NativeDocument,
    ) -> AcceptedState:
        """`document` is the latest revision's."""
        self._images.known = images
        try:
            head, conversation = self._catch_up(transaction, redactions)
            refusal = Refusal(*head.refusal) if head.refusal else None  # type: ignore[arg-type]
        except (TypeError, ValueError, LookupError, MalformedMessageError):
            self.forget()
            raise sqlite3.DatabaseError("its conversation cannot be read") from None
        except BaseException:
            self.forget()
            raise
        if self._accepted is None or self._accepted_for != (head, document):
            self._accepted_for = head, document
            if len(document.blocks) != max(len(conversation.view), 1):
                # A new redaction has changed what an edit leaves of some turn.
                document = render_view(conversation.view, NativeDocument.parse(""), [None])
            self._accepted = AcceptedState(
                conversation,
                document,
                self.known_parts,
                head.is_answered,
                refusal,
                tuple(head.fixed_secrets),
            )
        return self._accepted

    def _catch_up(
        self, transaction: Transaction, redactions: Redactions
    ) -> tuple[Head, Conversation]:
        tables = ConversationTables(transaction)
        head, old, conversation = tables.head(), self.head, self.conversation
        is_same = (
            old and conversation and (old.key, conversation.redactions) == (head.key, redactions)
        )
        if not (is_same and old and conversation) or head.serial < old.serial:
            self.forget()
            old, dialect = Head(head.key, -1, -1), DIALECTS[transaction.setting("dialect")]
            load_image = partial(_load_image, self._images)
            conversation = Conversation(
                dialect,
                bytes.fromhex(head.key),
                load_image,
                bindings=self.bindings,
                redactions=redactions,
                self_edit=transaction.state.self_edit,
            )
        if head.serial != old.serial:
            conversation = self._with_changes(tables, conversation, old, head)
            self.head, self.conversation = head, conversation
        assert self.head is not None
        return self.head, conversation

    def _with_changes(
        self, tables: ConversationTables, conversation: Conversation, old: Head, head: Head
    ) -> Conversation:
        kept, messages, ids = head.length, list[ReceivedMessage](), list[int]()
        for row in tables.history_since(old.serial):
            kept = min(kept, row.position)
            messages.append(from_storage(conversation, row.text, row.digests))
            ids += row.ids
        conversation.links.add(tables.links_after(self.counts[0]))
        self.bindings.update(tables.bindings_after(self.counts[1]))
        self.known_parts.update(tables.parts_after(self.counts[2]))
        self.counts = tables.counts()
        is_edited = head.edits_serial != old.edits_serial
        return with_head(
            replace(
                conversation,
                history=conversation.history.continued(kept, messages, ids),
                edits=tables.edits(conversation.edits) if is_edited else conversation.edits,
            ),
            head,
        )


def with_head(conversation: Conversation, head: Head) -> Conversation:
    return conversation.changed(
        next_id=head.next_id,
        model=head.model,
        setup=bytes.fromhex(head.setup),
        is_setup_altered=head.is_setup_altered,
        is_named=head.is_named,
        self_edit=conversation.self_edit if head.self_edit is None else head.self_edit,
    )
