"""Erases what redactions cover from a ledger, and leaves the rest of its history readable."""

import hashlib
import json
import zlib
from collections.abc import Callable, Container
from dataclasses import replace

from ctxls.conversation.changes import PartSlot
from ctxls.conversation.edits import ItemEdit
from ctxls.conversation.pieces import Piece
from ctxls.core.format import AnyFormat
from ctxls.core.redaction import Redactions
from ctxls.dialects.wire_shape import WIRE_SHAPE
from ctxls.store.blobs import load_text
from ctxls.store.conversation_tables import ConversationTables
from ctxls.store.ledger import Ledger, renew_epoch
from ctxls.store.transaction import Transaction
from ctxls.store.write_backs import store_written_edits, write_backs_in, written_edits


def blob_count(ledger: Ledger) -> int:
    with ledger.reading() as transaction:
        return int(transaction.connection.execute("SELECT count(*) FROM blobs").fetchone()[0])


def purge_count(ledger: Ledger) -> int:
    """An editor that sees it grow drops the texts that it has kept."""
    with ledger.reading() as transaction:
        return int(transaction.setting("purges", 0))


def purge_ledger(
    ledger: Ledger,
    format: AnyFormat,
    rules: Redactions,
    advance: Callable[[], object],
    spared: Container[str] = (),
) -> None:
    """One transaction, so a kill leaves all or nothing. `advance` is called for each blob."""
    with ledger.writing() as transaction:
        connection = transaction.connection
        for (blob,) in connection.execute("SELECT id FROM blobs").fetchall():
            text = load_text(connection, blob)
            if text not in spared and (new := _redacted_blob(text, format, rules)) != text:
                _rewrite(transaction, blob, new)
            advance()
        for draft, reason in connection.execute("SELECT id, reason FROM drafts").fetchall():
            if (redacted := rules.text(reason)) != reason:
                connection.execute("UPDATE drafts SET reason = ? WHERE id = ?", (redacted, draft))
        if reason := transaction.state.reason:
            transaction.state.reason = rules.text(reason)
        if transaction.state.dialect:
            _purge_conversation(transaction, rules)
        transaction.set(purges=transaction.setting("purges", 0) + 1)
        renew_epoch(transaction)
    ledger.vacuum()


def _redacted_blob(text: str, format: AnyFormat, rules: Redactions) -> str:
    """A blob is a message's JSON, or else a block of a file."""
    try:
        message = json.loads(text) if text.startswith("{") else None
    except (ValueError, RecursionError):
        message = None
    is_message = isinstance(message, dict) and "units" not in message
    return rules.json_source(text, WIRE_SHAPE) if is_message else format.redact(text, rules)


def _rewrite(transaction: Transaction, blob: int, text: str) -> None:
    """It keeps its ID, which manifests name. Another blob may hold the same text already."""
    connection, data = transaction.connection, text.encode("utf-8", "surrogatepass")
    digest = hashlib.sha256(data).digest()
    if connection.execute("SELECT 1 FROM blobs WHERE digest = ?", (digest,)).fetchone():
        digest += str(blob).encode()
    query = "UPDATE blobs SET digest = ?, data = ? WHERE id = ?"
    connection.execute(query, (digest, zlib.compress(data, 1), blob))


def _purge_conversation(transaction: Transaction, rules: Redactions) -> None:
    for number in (each.number for each in write_backs_in(transaction)):
        written = written_edits(transaction, number).items()
        store_written_edits(transaction, number, {i: _redacted_edit(e, rules) for i, e in written})
    tables = ConversationTables(transaction)
    edits, head = tables.edits({}), tables.head()
    tables.put_edits(edits, {item: _redacted_edit(edit, rules) for item, edit in edits.items()})
    serial, refusal = head.serial + 1, rules.value(head.refusal)
    tables.set_head(replace(head, serial=serial, edits_serial=serial, refusal=refusal))


def _redacted_edit(edit: ItemEdit, rules: Redactions) -> ItemEdit:
    if edit.change is None:
        return edit

    def redacted(piece: Piece) -> Piece:
        return piece._replace(text=rules.value(piece.text))

    before = tuple(map(redacted, edit.change.before))
    after = tuple(
        PartSlot(source, piece and redacted(piece)) for source, piece in edit.change.after
    )
    return edit._replace(change=replace(edit.change, before=before, after=after))
