"""Earlier versions of a live file: listing and reading them.

A pending edit that a restore replaced is no revision, since the host never read it. It is listed
among them all the same, under the negative of its draft's ID.
"""

from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.analysis.transcript import NamedMessage, read_messages
from ctxls.core.document import AnyDocument
from ctxls.core.errors import CtxlsError
from ctxls.core.facts import Facts
from ctxls.core.findings import Verdict
from ctxls.store.records import Draft, Outcome, Revision, RevisionKind
from ctxls.store.transaction import Transaction
from ctxls.workspace.draft_record import REPLACED
from ctxls.workspace.live_file import FileState, LiveFile
from ctxls.workspace.recorded import draft_key, revision_key
from ctxls.workspace.save_notes import save_notes


class RevisionRow(NamedTuple):
    revision: int
    time: float
    kind: str
    accepted: bool
    tokens: int
    change: int


def name_of(number: int) -> str:
    return f"revision {number}" if number >= 0 else f"draft {-number}"


def list_revisions(live: LiveFile, file_state: FileState) -> list[RevisionRow]:
    """Newest first."""
    if not live.host.ledger.exists():
        return []
    tokens_of = file_state.sync_status.facts.budget.request_tokens
    with live.host.ledger.reading() as transaction:
        revisions, restores = list(transaction.revisions()), _restores(transaction)
        replaced = [(d, live.host.load(transaction, d.blocks).size) for d in _replaced(transaction)]
    tokens = {each.number: tokens_of(each.size) for each in revisions}
    steps = pairwise([*tokens.values(), *list(tokens.values())[-1:]])
    rows = [
        RevisionRow(
            each.number, each.time, _kind(each, restores), each.accepted, after, after - before
        )
        for each, (after, before) in zip(revisions, steps, strict=True)
    ]
    for draft, size in reversed(replaced):
        change = tokens_of(size) - tokens.get(draft.revision, 0)
        at = next((at for at, row in enumerate(rows) if row.time < draft.time), len(rows))
        rows.insert(
            at, RevisionRow(-draft.id, draft.time, "replaced", False, tokens_of(size), change)
        )
    return rows


def _kind(revision: Revision, restores: set[int]) -> str:
    is_save = revision.kind in (RevisionKind.EDIT, RevisionKind.SAVED)
    if is_save and revision.number in restores:
        return "restore"
    return str(revision.details.get("cause", revision.kind))


def _restores(transaction: Transaction) -> set[int]:
    """The numbers of the revisions that came next after a restore."""
    noted = {note.draft for note in save_notes(transaction) if note.is_restore}
    taken = (Outcome.PENDING, Outcome.ACCEPTED)
    return {d.revision + 1 for d in transaction.drafts() if d.id in noted and d.outcome in taken}


def _replaced(transaction: Transaction) -> list[Draft]:
    return [draft for draft in transaction.drafts() if draft.reason == REPLACED]


def load_revision(live: LiveFile, number: int | None) -> tuple[Revision, AnyDocument]:
    """`None` stands for the latest accepted one."""
    if live.host.ledger.exists():
        with live.host.ledger.reading() as transaction:
            if found := _find(transaction, number):
                return found, live.parse(transaction.text(found.blocks))
    if number is None:
        raise CtxlsError(f"No version of {live.path} is known to have been accepted yet.")
    raise CtxlsError(f"{live.path} has no {name_of(number)}. `ctxls log` lists its revisions.")


def _find(transaction: Transaction, number: int | None) -> Revision | None:
    if number is None:
        return transaction.latest(accepted_only=True)
    for draft in _replaced(transaction) if number < 0 else ():
        if draft.id == -number:
            kind, details = RevisionKind.SAVED, {"after": draft.revision}
            return Revision(number, draft.time, kind, False, 0, draft.blocks, None, None, details)
    return transaction.revision(number)


def place_of(live: LiveFile, number: int) -> tuple[int, str]:
    """Where a replay has to start to reach this version, and its key there."""
    details = load_revision(live, number)[0].details
    return (number, revision_key(number)) if number >= 0 else (details["after"], draft_key(-number))


def revision_messages(live: LiveFile, number: int | None) -> list[NamedMessage]:
    revision, document = load_revision(live, number)
    native = live.host.native_messages(revision) if revision.number >= 0 else None
    facts = Facts(accepted=document)
    if native is not None and live.format.keeps_parts:
        facts = live.inspect(record=False).sync_status.facts
    return read_messages(DocumentSnapshot(live.format, document, facts), native)


def model_messages(live: LiveFile | None, snapshot: DocumentSnapshot) -> list[NamedMessage]:
    """What the model would get. An untouched file keeps its native messages."""
    format, native = snapshot.format, None
    is_unchanged = format.check(snapshot.document, snapshot.facts).verdict is Verdict.UNCHANGED
    if live and is_unchanged and not format.keeps_parts:
        with suppress(CtxlsError):
            native = live.host.native_messages(load_revision(live, None)[0])
    return read_messages(snapshot, native)
