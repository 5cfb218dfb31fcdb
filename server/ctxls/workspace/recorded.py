"""Finds a text among the versions that a ledger holds. Each has a key, such as `r12` or `d7`."""

from collections.abc import Iterable, Iterator, Mapping
from heapq import merge
from typing import NamedTuple

from ctxls.core.document import AnyDocument
from ctxls.core.tracker import Publication
from ctxls.store.blobs import Manifest, unpack
from ctxls.store.records import Revision
from ctxls.store.transaction import Transaction
from ctxls.workspace import save_notes


class RecordedVersion(NamedTuple):
    revision: int
    """The latest revision at the time."""
    key: str
    blocks: Manifest


def revision_key(number: int) -> str:
    return f"r{number}"


def draft_key(draft: int) -> str:
    return f"d{draft}"


def replaced_key(draft: int) -> str:
    """What the file held before that save."""
    return f"b{draft}"


def candidate_key(number: int) -> str:
    """What the file held when the engine published that revision."""
    return f"c{number}"


def revisions_of(runs: Iterable[save_notes.Run], saved_at: Mapping[str, int]) -> Iterator[int]:
    """For each version that `runs` name, a revision from which a replay reaches it.

    `saved_at` gives that revision for the keys of drafts.
    """
    for key in {key for key, _, _ in runs if key}:
        if key[1:].isdecimal() and key[0] in "rc":
            yield int(key[1:]) - (key[0] == "c")
        elif key in saved_at:
            yield saved_at[key]


def find_recorded(transaction: Transaction, document: AnyDocument) -> RecordedVersion | None:
    """The latest version with this text. An editor may have changed its line ends and its BOM."""
    wanted = document.without_bom()

    def is_equal(recorded: RecordedVersion) -> bool:
        if len(unpack(recorded.blocks)) != len(wanted.blocks):
            return False
        found = transaction.document(recorded.blocks, wanted)
        return found.without_bom().equals_but_for_line_ends(wanted)

    return next(filter(is_equal, _all_versions(transaction)), None)


def find_publication(transaction: Transaction, publication: Publication) -> Revision | None:
    def is_named(revision: Revision) -> bool:
        return (revision.details.get("generation"), revision.details.get("revision")) == publication

    return next(filter(is_named, transaction.revisions()), None)


def _all_versions(transaction: Transaction) -> Iterator[RecordedVersion]:
    """Newest first, and then those that other editors wrote."""
    submitted = (
        RecordedVersion(each.revision, each.pin, blocks)
        for each in reversed(save_notes.submitted_drafts(transaction))
        if (blocks := transaction.pinned(each.pin))
    )
    drafts = list(transaction.drafts())
    yield from merge(
        submitted,
        (RecordedVersion(each.revision, draft_key(each.id), each.blocks) for each in drafts),
        (
            RecordedVersion(r.number, revision_key(r.number), r.blocks)
            for r in transaction.revisions()
        ),
        key=lambda recorded: -recorded.revision,
    )
    yield from (RecordedVersion(each.revision, replaced_key(each.id), each.base) for each in drafts)
    for revision in transaction.revisions():
        if revision.replaces:
            yield RecordedVersion(
                revision.number - 1, candidate_key(revision.number), revision.replaces
            )
