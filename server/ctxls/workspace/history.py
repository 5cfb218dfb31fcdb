"""Earlier versions of a live file: listing, reading, restoring and reapplying them."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, pairwise, takewhile
from typing import NamedTuple

from ctxls.analysis.recovery import Source, messages_of
from ctxls.analysis.snapshot import Snapshot
from ctxls.core.document import AnyDocument
from ctxls.core.errors import CtxlsError
from ctxls.core.facts import Facts
from ctxls.core.findings import Verdict
from ctxls.core.format import PlainMessage, Side
from ctxls.formats.structured.document import StructuredDocument
from ctxls.formats.structured.publication import bring_forward
from ctxls.formats.structured.restoring import names_another_generation
from ctxls.hosts.generations import last_publication
from ctxls.store.ledger import LedgerError
from ctxls.store.records import Draft, Outcome, Revision, RevisionKind
from ctxls.workspace.live_file import FileState, LiveFile
from ctxls.workspace.saving import LOST_EDIT, SaveResult, save

_MOST_EDITS_SEARCHED = 10
_LEFT_OUT = " The rejected edit is left out: it has an error, or what it changed is gone."


class Listed(NamedTuple):
    revision: int
    time: float
    kind: str
    accepted: bool
    tokens: int
    change: int


def _revisions(live: LiveFile) -> list[Revision]:
    """Newest first."""
    if not live.host.ledger.exists():
        return []
    with live.host.ledger.reading() as transaction:
        return list(transaction.revisions())


def list_revisions(live: LiveFile, file_state: FileState) -> list[Listed]:
    revisions = _revisions(live)
    tokens = [file_state.sync_status.facts.budget.request_tokens(each.size) for each in revisions]
    return [
        Listed(each.number, each.time, each.kind, each.accepted, after, after - before)
        for each, (after, before) in zip(revisions, pairwise([*tokens, *tokens[-1:]]), strict=True)
    ]


def load_revision(live: LiveFile, number: int | None) -> tuple[Revision, AnyDocument]:
    """`None` stands for the latest accepted one."""
    if live.host.ledger.exists():
        with live.host.ledger.reading() as transaction:
            found = (
                transaction.latest(accepted_only=True)
                if number is None
                else transaction.revision(number)
            )
            if found:
                return found, live.parse(transaction.text(found.blocks))
    if number is None:
        raise CtxlsError(f"No version of {live.path} is known to have been accepted yet.")
    raise CtxlsError(f"{live.path} has no revision {number}. `ctxls log` lists its revisions.")


def revision_messages(live: LiveFile, number: int | None) -> list[PlainMessage]:
    revision, document = load_revision(live, number)
    native = live.host.native_messages(revision)
    return live.format.read(document, Facts(accepted=document)) if native is None else native


def model_messages(live: LiveFile | None, snapshot: Snapshot) -> list[PlainMessage]:
    """What the model would get. An untouched file keeps its native messages."""
    document, facts = snapshot.document, snapshot.facts
    if live and snapshot.format.check(document, facts).verdict is Verdict.UNCHANGED:
        with suppress(CtxlsError):
            native = live.host.native_messages(load_revision(live, None)[0])
            if native is not None:
                return native
    return snapshot.format.read(document, facts)


def restored(live: LiveFile, file_state: FileState, number: int) -> AnyDocument:
    """The draft that, saved with the file as its base, brings a revision back."""
    current = file_state.document
    if live.format.check(current, file_state.sync_status.facts).errors:
        current = file_state.sync_status.facts.accepted or current
    if isinstance(current, StructuredDocument) and not current.is_readable:
        current = _stand_in_for_broken(live, current)
    draft: AnyDocument = live.format.restore(load_revision(live, number)[1], current)
    return draft


def _stand_in_for_broken(live: LiveFile, broken: StructuredDocument) -> AnyDocument:
    last = last_publication(_revisions(live))
    if last is None:
        return broken
    published = load_revision(live, last.number)[1]
    assert isinstance(published, StructuredDocument)
    if names_another_generation(broken, published):
        raise CtxlsError(
            "The file is broken, and its generation is not on record, so the host would refuse "
            "a restored revision. Mend its syntax first."
        )
    return published


def reapply(live: LiveFile, prefer: Side | None = None) -> SaveResult:
    file_state = live.inspect()
    lost = file_state.sync_status.lost_draft or _last_overwritten(live)
    if lost is None:
        raise CtxlsError(f"No edit of {live.path} is known to have been lost.")
    with live.host.ledger.reading() as transaction:
        base, draft = (live.parse(transaction.text(each)) for each in (lost.base, lost.blocks))
    caveat = ""
    if lost.outcome is Outcome.REJECTED:
        facts, earlier = (
            file_state.sync_status.facts,
            _edits_before_rejection(live, file_state.document, lost),
        )
        merge = live.format.merge(base, draft, earlier, facts, Side.MINE)
        base, draft = file_state.document, merge.document
        if merge.conflicts or live.format.check(draft, facts).errors:
            draft, caveat = earlier, _LEFT_OUT
    result = save(live, base, draft, prefer=prefer)
    if result.succeeded:
        with suppress(LedgerError), live.host.ledger.writing() as transaction:
            transaction.settle(lost.id, Outcome.SUPERSEDED)
        return SaveResult(
            result.status, result.message.replace(LOST_EDIT, "") + caveat, live.inspect()
        )
    return result


def _last_overwritten(live: LiveFile) -> Draft | None:
    """No longer offered once a later edit was accepted, but still there for whoever asks."""
    with suppress(LedgerError), live.host.ledger.reading() as transaction:
        return next(
            (each for each in transaction.drafts() if each.outcome is Outcome.OVERWRITTEN), None
        )
    return None


def _edits_before_rejection(live: LiveFile, document: AnyDocument, lost: Draft) -> AnyDocument:
    """A rejection drops every accepted edit too."""
    earlier = [each for each in _revisions(live) if each.number <= lost.revision]
    since_edit = list(takewhile(lambda each: each.kind is not RevisionKind.EDIT, earlier))
    if len(since_edit) < len(earlier):
        run = reversed(earlier[: len(since_edit) + 1])
        in_force = takewhile(lambda each: each.kind is not RevisionKind.FALLBACK, run)
        last_good = [each for each in in_force if "generation" in each.details][-1]
        old = load_revision(live, last_good.number)[1]
        assert isinstance(old, StructuredDocument)
        assert isinstance(document, StructuredDocument)
        document = bring_forward(old, document)
    return document


def sources_of_deleted(live: LiveFile, snapshot: Snapshot) -> Iterator[Source]:
    """The accepted revision, those that stood just before an edit, and the audit log."""
    with suppress(LedgerError):
        revisions = _revisions(live)
        edited = (old for new, old in pairwise(revisions) if new.kind is not RevisionKind.APPEND)
        for revision in [*revisions[:1], *islice(edited, _MOST_EDITS_SEARCHED)]:
            document = load_revision(live, revision.number)[1]
            yield Source(f"revision {revision.number}", messages_of(snapshot.of(document)))
    with suppress(CtxlsError):
        yield Source("the audit log", list(live.host.audit()))
