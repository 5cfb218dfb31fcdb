"""What our record of Clearhead's file says about a version of it."""

from ctxls.core.document import AnyDocument
from ctxls.core.facts import Facts
from ctxls.formats.structured import STRUCTURED, publication
from ctxls.formats.structured.document import StructuredDocument
from ctxls.hosts.generations import last_publication
from ctxls.store.records import Revision
from ctxls.store.transaction import Transaction


def took(candidate: StructuredDocument, facts: Facts, published: StructuredDocument) -> bool:
    predicted = STRUCTURED.read(candidate, facts)
    unedited = STRUCTURED.read(as_structured(facts.accepted or candidate), facts)
    # An edit that only cut the end also predicts the start of the conversation that it cut.
    could_be_whole = len(predicted) < len(unedited) < len(STRUCTURED.read(published, Facts()))
    still_whole = could_be_whole and publication.fulfils(unedited, published)
    return publication.fulfils(predicted, published) and not still_whole


def baseline_of(transaction: Transaction) -> Revision | None:
    """The latest publication on record, unless the file shows that there has been a later one."""
    return None if is_ahead_of_record(transaction) else last_publication(transaction.revisions())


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
