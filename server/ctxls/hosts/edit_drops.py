"""Records that a structured host dropped every edit, as a draft that can be reapplied."""

from itertools import takewhile

from ctxls.store.blobs import Manifest
from ctxls.store.records import Outcome, RevisionKind
from ctxls.store.transaction import Transaction

COMPACTION, BRANCH = "compaction", "branch"
"""The values of `cause` in the details of a revision that replaced the conversation."""
_EVENTS = {COMPACTION: "compacted the conversation", BRANCH: "moved to another branch"}
_MOST_NAMED = 5


def record_drop(
    transaction: Transaction, blocks: Manifest, base: Manifest, outcome: Outcome, reason: str
) -> None:
    """Call it before the revision is added. `blocks` is what the file held."""
    draft, latest = transaction.latest_draft(), transaction.latest()
    is_recent = draft and latest and draft.revision == latest.number
    if draft and draft.blocks == blocks and (is_recent or draft.outcome is Outcome.PENDING):
        transaction.settle(draft.id, outcome, reason)
    else:
        transaction.add_draft(blocks, base, outcome, reason)


def record_new_baseline(
    transaction: Transaction, cause: str, published: Manifest, pending: Manifest | None
) -> None:
    """Records nothing if there was no edit to drop."""
    in_force = takewhile(
        lambda each: each.kind not in (RevisionKind.FALLBACK, RevisionKind.RESET),
        transaction.revisions(),
    )
    numbers = [str(each.number) for each in in_force if each.kind is RevisionKind.EDIT][::-1]
    edits = ["the edit that was still pending"] if pending else []
    if numbers:
        more = f" and {len(numbers) - _MOST_NAMED} more" if numbers[_MOST_NAMED:] else ""
        noun = "edits of revisions" if numbers[1:] else "edit of revision"
        edits.insert(0, f"the {noun} {', '.join(numbers[:_MOST_NAMED])}{more}")
    if edits:
        reason = (
            f"The host {_EVENTS[cause]}, which dropped {' and '.join(edits)}. Reapplying brings "
            "back notes, and changes to the units that are still there."
        )
        record_drop(transaction, pending or published, published, Outcome.OVERWRITTEN, reason)
