"""What our record of Clearhead's file says about a version of it."""

from itertools import takewhile

from ctxls.core.document import AnyDocument
from ctxls.core.facts import Facts
from ctxls.core.format import PlainMessage
from ctxls.formats.structured import STRUCTURED, publication
from ctxls.formats.structured.document import StructuredDocument
from ctxls.formats.structured.units import NOTE_SHAPE
from ctxls.hosts.edit_drops import BRANCH, COMPACTION
from ctxls.hosts.generations import last_publication
from ctxls.hosts.receipts import is_receipt
from ctxls.store.records import Revision, RevisionKind
from ctxls.store.transaction import Transaction

_CAUSES = {"compactionSummary": COMPACTION, "branchSummary": BRANCH}


def took(
    candidate: StructuredDocument,
    facts: Facts,
    published: StructuredDocument,
    unedited: AnyDocument | None,
) -> bool | None:
    """Whether `published` is what the candidate predicts. None if a rejection predicts it too.

    That is so when the agent's new messages repeat what the edit cut.
    """
    predicted = STRUCTURED.read(candidate, facts)
    if not publication.fulfils(predicted, published):
        return False
    accepted = as_structured(facts.accepted or candidate)
    earlier = [STRUCTURED.read(accepted, facts)]
    if unedited and starts_with(published, unedited):
        cut = takewhile(lambda unit: unit.id not in candidate.positions, reversed(accepted.units))
        ending = [message.plain() for unit in reversed(list(cut)) for message in unit.messages()]
        earlier += [STRUCTURED.read(as_structured(unedited), Facts()), predicted + ending]
    uncut = [
        whole
        for whole in earlier
        if len(whole) > len(predicted) and publication.fulfils(whole, published)
    ]
    # A request follows a new message, so a conversation that is still whole has grown.
    if not uncut or min(map(len, uncut)) >= len(STRUCTURED.read(published, Facts())):
        return True
    whole = min(uncut, key=len)
    return None if _may_be_said_again(whole[: len(predicted)], whole[len(predicted) :]) else False


def _may_be_said_again(kept: list[PlainMessage], cut: list[PlainMessage]) -> bool:
    """A call has an ID of its own, and neither side speaks twice running in words that are new."""
    if any(message.role == "toolResult" for message in cut):
        return False
    return cut[0].role != cut[-1].role or cut[0] in kept


def lost_its_edits(
    unedited: AnyDocument | None, edited: AnyDocument | None, published: AnyDocument
) -> bool:
    """Whether what the accepted edits had changed is back as it was."""
    if unedited is None or edited is None:
        return False
    return may_be_unedited(published, unedited) and not starts_with(published, edited)


def may_be_unedited(published: AnyDocument, unedited: AnyDocument | None) -> bool:
    """Otherwise the host has accepted some edit since it last rejected one."""
    known = len(as_structured(unedited).units) if unedited else 0
    has_receipt = any(map(is_receipt, as_structured(published).units[known:]))
    return not has_receipt and (unedited is None or starts_with(published, unedited))


def baseline_of(transaction: Transaction) -> Revision | None:
    """The latest publication on record, unless the file shows that there has been a later one."""
    return None if is_ahead_of_record(transaction) else last_publication(transaction.revisions())


def last_unedited(transaction: Transaction) -> Revision | None:
    """The last publication before the first of the edits that are in force."""
    found, follows_edit = None, True
    for revision in transaction.revisions():
        if "generation" in revision.details:
            found = revision if follows_edit else found
            follows_edit = revision.kind is RevisionKind.EDIT or is_unseen_edit(revision)
            if revision.kind in (RevisionKind.FALLBACK, RevisionKind.RESET) and not follows_edit:
                break
    return found


def is_unseen_edit(revision: Revision) -> bool:
    """A new generation that neither a known candidate nor a summary explains."""
    return revision.kind is RevisionKind.RESET and "cause" not in revision.details


def starts_with(document: AnyDocument, start: AnyDocument) -> bool:
    whole, part = (as_structured(each).unit_columns["content"] for each in (document, start))
    return whole[: len(part)] == part


def has_only_grown(start: AnyDocument, later: AnyDocument) -> bool:
    """By the agent's own units, so that no edit or note can have been accepted in between."""
    added = as_structured(later).units[len(as_structured(start).units) :]
    return starts_with(later, start) and all(unit.shape != NOTE_SHAPE for unit in added)


def summaries_in(document: AnyDocument) -> dict[int, str]:
    """What each summary was written for, by its content."""
    units = (unit for unit in as_structured(document).units if 'Summary"' in unit.text)
    return {unit.content: _CAUSES[unit.entry.role] for unit in units if unit.entry.role in _CAUSES}


def is_ahead_of_record(transaction: Transaction) -> bool:
    latest = transaction.latest()
    return bool(latest and latest.details.get("is_ahead"))


def is_ours(transaction: Transaction, document: StructuredDocument) -> bool:
    draft = transaction.latest_draft()
    return draft is not None and draft.blocks == transaction.store(document)


def is_known(transaction: Transaction, document: StructuredDocument) -> bool:
    """It names a publication no later than one on record."""
    frame = document.frame
    return any(
        each.details.get("generation") == frame.generation
        and (frame.revision or 0) <= each.details["revision"]
        for each in transaction.revisions()
    )


def as_structured(document: AnyDocument) -> StructuredDocument:
    assert isinstance(document, StructuredDocument)
    return document
