"""Saves again the changes that a host wrote over, or dropped with all edits.

What comes back is each change, never an old text as a whole. So the agent's newer turns, later
edits and a compaction's summary stay as they are.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ctxls.core.errors import CtxlsError
from ctxls.core.facts import Facts
from ctxls.core.format import Side
from ctxls.core.shell import command_line
from ctxls.hosts.host import is_in_doubt
from ctxls.store.ledger import LedgerError
from ctxls.store.records import Draft, Outcome, Revision, RevisionKind
from ctxls.store.transaction import Transaction
from ctxls.workspace.dropped_edits import dropped_edits
from ctxls.workspace.guarded_save import LOST_EDIT, DraftChange, SaveResult, SaveStatus, save
from ctxls.workspace.live_file import LiveFile
from ctxls.workspace.merge_trace import Trace
from ctxls.workspace.recorded import draft_key, replaced_key, revision_key

_LEFT_OUT = " Part of the lost edits is left out: it has an error, or what it changed is gone."

_WHETHER_TAKEN = (
    "nothing shows whether the host took the edit. If it did, reapplying may change newer units."
)
_WHICH_UNIT = (
    "the file was edited while nobody watched, and nothing shows which of several equal units went."
)

_Loss = tuple[Draft, Revision | None]
"""A draft, and the revision that dropped every edit along with it."""


class _LostChanges(NamedTuple):
    changes: list[DraftChange]
    is_whole: bool = True
    """Nothing had to be left out."""
    is_sure: bool = True


def reapply(live: LiveFile, prefer: Side | None = None) -> SaveResult:
    """What may not be lost, or may not fit, is saved only if the person prefers their own side."""
    with live.locked_to_save():
        on_disk = live.inspect().document
        losses: list[_Loss] = []
        if live.host.ledger.exists():
            with live.host.ledger.reading() as transaction:
                if losses := list(_losses(transaction)):
                    start = _first_revision(transaction, losses[0][0])
                    trace = Trace(live.host, transaction, on_disk, (), [(start, "")])
                    sure = [loss for loss in losses if not is_in_doubt(transaction, loss[0])]
                    wanted = sure if prefer is Side.THEIRS else losses
                    lost = _lost_changes(live, transaction, trace, wanted)
        if not losses:
            raise CtxlsError(f"No edit of {live.path} is known to have been lost.")
        if prefer is None and (sure != losses or not lost.is_sure):
            return _question(live, _WHETHER_TAKEN if sure != losses else _WHICH_UNIT)
        changes = [] if prefer is Side.THEIRS and not lost.is_sure else lost.changes
        *earlier, last = changes or [DraftChange(on_disk, on_disk)]
        result = save(live, *last, prefer=prefer, earlier=earlier, trace=trace)
        if not result.succeeded:
            return result
        with suppress(LedgerError), live.host.ledger.writing() as transaction:
            for draft, _ in losses:
                transaction.settle(draft.id, Outcome.SUPERSEDED)
        message = result.message.replace(LOST_EDIT, "") + ("" if lost.is_whole else _LEFT_OUT)
        return replace(result, message=message, file_state=live.inspect())


def _question(live: LiveFile, doubt: str) -> SaveResult:
    mine, theirs = (
        command_line(["ctxls", "reapply", live.path, "--prefer", s])
        for s in (Side.MINE, Side.THEIRS)
    )
    return SaveResult(
        SaveStatus.CONFLICT,
        f"Not reapplied: {doubt} Keep yours to reapply it all the same (`{mine}`), or keep "
        f"theirs to leave the file as it is (`{theirs}`).",
    )


def _losses(transaction: Transaction) -> Iterator[_Loss]:
    """Oldest first."""
    lost = [d for d in transaction.drafts() if d.outcome in (Outcome.REJECTED, Outcome.OVERWRITTEN)]
    publications = [r for r in transaction.revisions() if "generation" in r.details] if lost else []
    for draft in reversed(lost):
        following = next((r for r in reversed(publications) if r.number > draft.revision), None)
        if following and (following.kind is RevisionKind.FALLBACK or "cause" in following.details):
            yield draft, following
        elif draft.outcome is Outcome.OVERWRITTEN:
            yield draft, None


def _first_revision(transaction: Transaction, draft: Draft) -> int:
    """The revision before the first of the saves in a row that share this draft's base."""
    return min(each.revision for each in transaction.drafts() if each.base == draft.base)


def _lost_changes(
    live: LiveFile, transaction: Transaction, trace: Trace, losses: list[_Loss]
) -> _LostChanges:
    changes: list[tuple[int, DraftChange]] = []
    is_whole = is_sure = True
    for position, (draft, drop) in enumerate(losses):
        saved, base = (trace.versions.get(key(draft.id)) for key in (draft_key, replaced_key))
        found = dropped_edits(live.format, trace, drop) if drop else None
        is_included = found is not None and saved in found.sources
        if draft.outcome is Outcome.OVERWRITTEN and not is_included:
            if saved and base:
                change = DraftChange(base.document, saved.document)
            else:
                texts = (draft.base, draft.blocks)
                change = DraftChange(*(live.host.load(transaction, each) for each in texts))
            changes.append((draft.revision, change))
        elif not is_included and transaction.text(draft.blocks).strip():
            is_whole = False
        if drop and found and all(later != drop for _, later in losses[position + 1 :]):
            changes.append((drop.number, found.change))
            is_whole, is_sure = is_whole and found.is_whole, is_sure and found.is_sure
    compaction = next((each for each in reversed(trace.revisions) if "cause" in each.details), None)
    compacted = trace.versions.get(revision_key(compaction.number)) if compaction else None
    if compaction is None or compacted is None:
        return _LostChanges([change for _, change in changes], is_whole, is_sure)
    carried, facts = compacted.document, Facts(accepted=compacted.document)
    for _, change in (each for each in changes if each[0] < compaction.number):
        merge = trace.merge(*change, carried, facts, Side.THEIRS)
        carried, is_whole = merge.document, is_whole and not merge.conflicts
    later = (change for number, change in changes if number >= compaction.number)
    return _LostChanges([DraftChange(compacted.document, carried), *later], is_whole, is_sure)
