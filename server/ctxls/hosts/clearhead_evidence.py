"""What our record of Clearhead's file says about a version of it."""

from itertools import takewhile

from ctxls.core.document import AnyDocument
from ctxls.core.facts import Facts
from ctxls.formats.structured import STRUCTURED, publication
from ctxls.formats.structured.document import StructuredDocument
from ctxls.formats.structured.units import NOTE_SHAPE
from ctxls.hosts.dropping import BRANCH, COMPACTION
from ctxls.hosts.generations import last_publication
from ctxls.store.records import Revision, RevisionKind
from ctxls.store.transaction import Transaction

_CAUSES = {"compactionSummary": COMPACTION, "branchSummary": BRANCH}


def took(
    candidate: StructuredDocument,
    facts: Facts,
    published: StructuredDocument,
    unedited: AnyDocument | None,
) -> bool:
    """An edit that only cut the end also predicts the start of the conversation that it cut."""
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
    return not uncut or min(map(len, uncut)) >= len(STRUCTURED.read(published, Facts()))


def lost_its_edits(
    unedited: AnyDocument | None, edited: AnyDocument | None, published: AnyDocument
) -> bool:
    """Whether what the accepted edits had changed is back as it was."""
    if unedited is None or edited is None:
        return False
    return starts_with(published, unedited) and not starts_with(published, edited)


def baseline_of(transaction: Transaction) -> Revision | None:
    """The latest publication on record, unless the file shows that there has been a later one."""
    return None if is_ahead_of_record(transaction) else last_publication(transaction.revisions())


def last_unedited(transaction: Transaction) -> Revision | None:
    """The last publication before the first of the edits that are in force."""
    found, follows_edit = None, True
    for revision in transaction.revisions():
        if "generation" in revision.details:
            found = revision if follows_edit else found
            follows_edit = revision.kind is RevisionKind.EDIT
            if revision.kind in (RevisionKind.FALLBACK, RevisionKind.RESET):
                break
    return found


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
