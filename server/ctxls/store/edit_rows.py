"""An edit as a row of the ledger."""

import hashlib
import json
import sqlite3
from functools import cached_property
from typing import Any

from ctxls.conversation.changes import MessageChange, PartSlot
from ctxls.conversation.edits import ItemEdit, Placement
from ctxls.conversation.pieces import Piece, PieceKind, spell
from ctxls.dialects.table import DIALECTS
from ctxls.store.transaction import Transaction


def edit_as_json(edit: ItemEdit) -> str:
    change = edit.change and (edit.change.role, edit.change.before, edit.change.after)
    return json.dumps([change, *edit[1:]])


class EditReader:
    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction

    def read(self, text: str) -> ItemEdit:
        try:
            change, place, *rest = json.loads(text)
            if change is not None:
                role, before, after = change
                slots = (PartSlot(source, piece and self._piece(piece)) for source, piece in after)
                change = MessageChange(role, tuple(map(self._piece, before)), tuple(slots))
            return ItemEdit(change, place and Placement(*place), *rest)
        except (TypeError, ValueError):
            raise sqlite3.DatabaseError("a row of `edits` cannot be read") from None

    def _piece(self, fields: list[Any]) -> Piece:
        """Earlier releases stored an original text's hash and length, and not the text."""
        kind, piece_id, name, text, *length = fields
        if length:
            text = self._texts_by_hash.get(text, "")
        return Piece(PieceKind(kind), piece_id, name, text)

    @cached_property
    def _texts_by_hash(self) -> dict[str, str]:
        """A text that has been redacted since is missing. Its edit then replaces it whole."""
        dialect = DIALECTS[self._transaction.setting("dialect")]
        messages = (dialect.decode(json.loads(text)) for text in self._transaction.audit())
        texts = (p.text for message in messages for each in message for p in spell(each).pieces)
        return {_hash(text): text for text in texts}


def _hash(text: str) -> str:
    return hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=8).hexdigest()
