"""Makes a session's files, and picks the kind of context that its saved mode calls for."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Literal

from ctxls.core.format import FormatName
from ctxls.core.messages import Message
from ctxls.engine.context import AnyContext
from ctxls.engine.errors import SessionError
from ctxls.engine.pass_through import PassThrough
from ctxls.engine.publishing import Publisher
from ctxls.engine.recording import record
from ctxls.engine.structured.context import StructuredContext
from ctxls.engine.text_context import TextContext
from ctxls.formats.table import FORMATS
from ctxls.hosts.session_files import SessionFiles
from ctxls.store import disk, places
from ctxls.store.ledger import Ledger, LedgerError
from ctxls.store.replacing import write_private

OnInvalid = Literal["fallback", "stop"]

_CONTEXTS: dict[FormatName, type[AnyContext]] = {
    "text": TextContext,
    "structured": StructuredContext,
}


@dataclass(frozen=True)
class Mode:
    """What a session is created with, and keeps."""

    document: FormatName
    enabled: bool
    window: int | None
    headroom: int | None
    on_invalid: OnInvalid | None
    project: str

    def __post_init__(self) -> None:
        if self.document not in _CONTEXTS:
            raise SessionError("The document must be `text` or `structured`.")
        if self.on_invalid not in (None, "fallback", "stop"):
            raise SessionError("On an invalid file, a session can `fallback` or `stop`.")
        if self.document == "text" and self.on_invalid == "fallback":
            raise SessionError("Only a structured session can fall back: a text session stops.")
        check_budget(self.window, self.headroom)


def check_budget(window: int | None, headroom: int | None) -> None:
    if window is not None and (type(window) is not int or window < 1):
        raise SessionError("The window must be a whole number of tokens, from 1.")
    if headroom is not None and (type(headroom) is not int or headroom < 0):
        raise SessionError("The headroom must be a whole number of tokens, from 0.")
    if window is not None and headroom is not None and headroom >= window:
        raise SessionError(f"A headroom of {headroom:,} leaves nothing of a window of {window:,}.")


def found(files: SessionFiles, mode: Mode, first: list[Message]) -> None:
    """Call it under the lock. The ledger appears last, so an interrupted call leaves no session."""
    ledger = Ledger(files.ledger)
    disk.remove(files.unpublished(0))
    with ledger.creating() as transaction:
        transaction.set(**asdict(mode))
        record(transaction, first)
        _context(files, ledger, mode.document, mode.enabled).start(transaction)


def recover(files: SessionFiles) -> AnyContext:
    """Call it under the lock."""
    ledger = Ledger(files.ledger)
    with ledger.reading() as transaction:
        document = transaction.setting("document")
        if document not in _CONTEXTS:
            raise LedgerError(f"The ledger {ledger.path} is corrupt: it names no document.")
        context = _context(files, ledger, document, transaction.setting("enabled", True))
        # Damage to the accepted state shows now, before anything is written on top of it.
        if latest := transaction.latest():
            transaction.text(latest.blocks)
            transaction.messages(latest)
        elif context.is_editable and (document == "text" or transaction.setting("last_request")):
            raise LedgerError(f"The ledger {ledger.path} is corrupt: it has no revision.")
    context.publisher.finish()
    note = places.session_note(context.publisher.path)
    # An agent with no home to write in only goes without a line in `ctxls list`.
    with suppress(OSError):
        if context.is_editable and not note.exists():
            write_private(note, json.dumps(str(context.publisher.path)).encode())
    return context


def _context(
    files: SessionFiles, ledger: Ledger, document: FormatName, enabled: bool
) -> AnyContext:
    kind = _CONTEXTS[document] if enabled else PassThrough
    return kind(ledger, Publisher(files, ledger, FORMATS[document]))
