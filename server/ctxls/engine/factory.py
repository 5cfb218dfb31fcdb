"""Makes a session's files, and picks the policy that its saved mode calls for."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from typing import Literal

from ctxls.core.format import FormatName
from ctxls.dialects.pi_messages import Message
from ctxls.dialects.table import DIALECTS
from ctxls.engine.audit_log import record
from ctxls.engine.errors import SessionError
from ctxls.engine.policies.native.policy import NativePolicy
from ctxls.engine.policies.pass_through import PassThroughPolicy
from ctxls.engine.policies.structured.policy import StructuredPolicy
from ctxls.engine.policies.text import TextPolicy
from ctxls.engine.policy import AnyPolicy
from ctxls.hosts.session_files import SessionFiles
from ctxls.store import disk, places
from ctxls.store.atomic_file import write_private
from ctxls.store.conversations import conversation_at
from ctxls.store.ledger import Ledger, LedgerError
from ctxls.store.session_state import SessionKind, kind_for
from ctxls.store.transaction import Transaction

OnInvalid = Literal["fallback", "stop"]

_DOCUMENTS = ("text", "structured")
_POLICIES: dict[SessionKind | None, type[AnyPolicy]] = {
    "text": TextPolicy,
    "structured": StructuredPolicy,
    "native": NativePolicy,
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
    dialect: str | None = None
    self_edit: bool = False

    def check(self) -> None:
        if self.document not in _DOCUMENTS:
            raise SessionError("The document must be `text` or `structured`.")
        if self.on_invalid not in (None, "fallback", "stop"):
            raise SessionError("On an invalid file, a session can `fallback` or `stop`.")
        if self.document == "text" and self.on_invalid == "fallback":
            raise SessionError("Only a structured session can fall back: a text session stops.")
        if self.dialect not in (None, *DIALECTS):
            raise SessionError(f"The dialect must be one of {', '.join(DIALECTS)}.")
        if self.dialect and self.document != "text":
            raise SessionError("A session with a dialect has a text document.")
        check_budget(self.window, self.headroom)

    @classmethod
    def saved_in(cls, transaction: Transaction) -> "Mode":
        return cls(*(getattr(transaction.state, field.name) for field in fields(cls)))


def check_budget(window: int | None, headroom: int | None) -> None:
    if window is not None and (type(window) is not int or window < 1):
        raise SessionError("The window must be a whole number of tokens, from 1.")
    if headroom is not None and (type(headroom) is not int or headroom < 0):
        raise SessionError("The headroom must be a whole number of tokens, from 0.")
    if window is not None and headroom is not None and headroom >= window:
        raise SessionError(f"A headroom of {headroom:,} leaves nothing of a window of {window:,}.")


def create_session(files: SessionFiles, mode: Mode, first: list[Message]) -> None:
    """Call it under the lock. The ledger appears last, so an interrupted call leaves no session."""
    kind = kind_for(mode.document, mode.dialect, is_enabled=mode.enabled)
    policy = _policy_for(files, kind, mode)
    disk.remove(files.unpublished(0))
    with policy.ledger.creating() as transaction:
        transaction.set(kind=kind, **asdict(mode))
        record(transaction, first)
        policy.start(transaction)


def copy_session(policy: AnyPolicy, files: SessionFiles) -> None:
    """Call it under the lock of the session that is copied. A pending edit stays pending."""
    policy.publisher.finish()
    live = files.live(policy.format.name)
    try:
        write_private(live, disk.read(policy.publisher.path)[0])
        policy.ledger.copy_to(files.ledger)
    except BaseException:
        disk.remove(live)
        raise


def recover_session(files: SessionFiles) -> tuple[Mode, AnyPolicy]:
    """Call it under the lock."""
    with Ledger(files.ledger).reading() as transaction:
        mode, kind = Mode.saved_in(transaction), transaction.state.kind
    if mode.document not in _DOCUMENTS or mode.dialect not in (None, *DIALECTS):
        raise LedgerError(f"The ledger {files.ledger} is corrupt: it names no known document.")
    policy = _policy_for(files, kind, mode)
    with policy.ledger.reading() as transaction:
        has_made_request = policy.is_editable and transaction.state.last_request
        if policy.starts_with_revision or has_made_request or transaction.latest():
            # Damage to the accepted state shows now, before anything is written on top of it.
            latest = policy.latest(transaction)
            transaction.text(latest.blocks)
            transaction.messages(latest)
    policy.publisher.finish()
    note = places.session_note(policy.publisher.path)
    # An agent with no home to write in only goes without a line in `ctxls list`.
    with suppress(OSError):
        if policy.is_editable and not note.exists() and not conversation_at(policy.publisher.path):
            write_private(note, json.dumps(str(policy.publisher.path)).encode())
    return mode, policy


def _policy_for(files: SessionFiles, kind: SessionKind | None, mode: Mode) -> AnyPolicy:
    ledger = Ledger(files.ledger)
    if kind == "pass-through":
        return PassThroughPolicy(files, ledger, mode.document)
    if kind not in _POLICIES:
        raise LedgerError(f"The ledger {files.ledger} is corrupt: it names no known kind.")
    return _POLICIES[kind](files, ledger)
