"""Turns the edits that a rejection or a compaction dropped into a change to the later file."""

from collections import defaultdict
from itertools import takewhile
from typing import NamedTuple

from ctxls.core.document import Block
from ctxls.core.facts import Facts
from ctxls.core.format import AnyFormat, Side
from ctxls.hosts.clearhead_evidence import is_unseen_edit
from ctxls.hosts.generations import last_publication
from ctxls.hosts.receipts import is_receipt
from ctxls.store.records import Revision, RevisionKind
from ctxls.workspace.guarded_save import DraftChange
from ctxls.workspace.lineage import Lineage, Version
from ctxls.workspace.merge_trace import Trace
from ctxls.workspace.recorded import revision_key
from ctxls.workspace.unseen_edits import key, place


class DroppedEdits(NamedTuple):
    change: DraftChange
    sources: list[Version]
    """The versions of the file whose edits the change holds."""
    is_whole: bool
    is_sure: bool = True
    """Otherwise it is a guess which of several equal units the edits had kept."""


def dropped_edits(format: AnyFormat, trace: Trace, drop: Revision) -> DroppedEdits | None:
    """None if the ledger no longer has what came before `drop`."""
    before = last_publication(each for each in trace.revisions[::-1] if each.number < drop.number)
    if before is None or drop.number not in trace.unedited_before:
        return None
    first, last = revision_key(before.number), revision_key(drop.number)
    keys = [name for name, _ in trace.steps]
    written = takewhile(lambda step: step[0] != last, trace.steps[keys.index(first) + 1 :])
    edited, sources = _last_valid(format, trace, trace.versions[first], [v for _, v in written])
    after, unedited = trace.versions[last], trace.unedited_before[drop.number]
    is_rejection = drop.kind is RevisionKind.FALLBACK
    if is_rejection and trace.is_observed and not _is_followed(trace, drop, unedited, after):
        draft, is_sure = _put_back_whole(trace, edited, before, after)
        return DroppedEdits(DraftChange(after.document, draft.document), sources, True, is_sure)
    draft, is_whole = _carried_over(trace.lineage, edited, unedited, after, is_rejection)
    return DroppedEdits(DraftChange(after.document, draft.document), sources, is_whole)


def _since_unedited(trace: Trace, last: int) -> list[Revision]:
    """The publications up to revision `last`, from the latest that started without any edit."""
    found: list[Revision] = []
    for revision in trace.revisions:
        if revision.number <= last and "generation" in revision.details:
            is_fresh = revision.kind is RevisionKind.FALLBACK or "cause" in revision.details
            found = [revision] if is_fresh else [*found, revision]
    return found


def _is_followed(trace: Trace, drop: Revision, unedited: dict[int, Block], after: Version) -> bool:
    """Whether the record knows every edit, and so which unit of `after` each one touched."""
    for revision in _since_unedited(trace, drop.number - 1):
        if is_unseen_edit(revision) or revision.details.keys() & {
            "has_unseen_edits",
            "is_doubtful",
        }:
            return False
    said, start = (
        [key(trace.lineage.tracker, unit) for unit in units]
        for units in (unedited.values(), after.items[: len(unedited)])
    )
    return said == start


def _put_back_whole(
    trace: Trace, edited: Version, published: Revision, after: Version
) -> tuple[Version, bool]:
    lineage, publications = trace.lineage, _since_unedited(trace, published.number)
    counts: defaultdict[str, list[int]] = defaultdict(list)
    for revision in publications:
        counts[revision.details["generation"]].append(revision.details["units"])
    first, *_, last = *counts.values(), counts[published.details["generation"]]
    # A generation starts with at least one new message, and then only grows by more.
    latest_activity = trace.versions[revision_key(published.number)].items[last[0] - 1 :]
    ids, items = lineage.as_read(edited)
    least_end = first[-1] + (first is not last)
    placed = place(lineage.tracker, items, latest_activity, after.items, least_end)
    rows: list[tuple[int, Block | None, Block | None]] = []
    for was, (identity, item) in enumerate(zip(ids, items, strict=True)):
        if (now := placed.partners.get(was)) is None:
            rows.append((identity, item, None))
        else:
            rows.append((after.ids[now], None if is_receipt(item) else item, after.items[now]))
    rows += ((after.ids[at], None, after.items[at]) for at in range(placed.end, len(after.ids)))
    draft = lineage.tracker.compose(after.document, [row[1:] for row in rows])
    return lineage.add(after, draft, [row[0] for row in rows]), placed.is_sure


def _last_valid(
    format: AnyFormat, trace: Trace, published: Version, written: list[Version]
) -> tuple[Version, list[Version]]:
    """The context with every edit, accepted or pending, that the host could have taken."""
    lineage, facts = trace.lineage, Facts(accepted=published.document)
    state, sources = published, [published]
    for version in written:
        origin = lineage.publications.get(lineage.generation_of(version.document) or "")
        candidate: Version | None = version
        if origin and origin is not published:
            # An editor saved a text of an earlier generation over the file.
            seen = [(None, item) for item in origin.items[: lineage.seen_count(version)]]
            base = lineage.tracker.compose(origin.document, seen)
            merged = trace.merge(base, version.document, state.document, facts, Side.MINE).document
            candidate = lineage.known(merged)
        if candidate and not format.check(candidate.document, facts).errors:
            sources = [published, version] if candidate is version else [*sources, version]
            state = candidate
    return state, sources


def _carried_over(
    lineage: Lineage,
    edited: Version,
    unedited: dict[int, Block],
    after: Version,
    is_rejection: bool,
) -> tuple[Version, bool]:
    ids, items = lineage.as_read(edited)
    found, words = lineage.between(ids, after.ids), lineage.tracker.words
    said = lineage.between([*unedited], after.ids)
    # What the edits never knew goes before the next unit that they did know, or else at the end.
    preceding: defaultdict[int | None, list[int]] = defaultdict(list)
    known, deleted = set(found.pairs.values()), set(said.sure_pairs.values())
    following = None
    for at in reversed(range(len(after.ids))):
        if at in known:
            following = at
        elif at not in deleted:
            preceding[following].insert(0, at)
    is_whole = known.issuperset(said.pairs[at] for at in said.unsure)
    agents = {*unedited, *lineage.heirs_among(unedited)}
    rows: list[tuple[int, Block | None, Block | None]] = []
    for was, (identity, item) in enumerate(zip(ids, items, strict=True)):
        is_changed = identity in unedited and words(unedited[identity]) != words(item)
        if (now := found.pairs.get(was)) is not None:
            rows += ((after.ids[at], None, after.items[at]) for at in preceding[now])
            rows.append((after.ids[now], None if was in found.unsure else item, after.items[now]))
            is_whole = is_whole and not (is_changed and was in found.unsure)
        elif identity in agents and is_receipt(item):
            continue
        elif identity not in agents or (is_rejection and _may_be_note(item)):
            rows.append((identity, item, None))
        else:
            is_whole = is_whole and not is_changed
    rows += ((after.ids[at], None, after.items[at]) for at in preceding[None])
    draft = lineage.tracker.compose(after.document, [row[1:] for row in rows])
    return lineage.add(after, draft, [row[0] for row in rows]), is_whole


def _may_be_note(item: Block) -> bool:
    """A note that was accepted before the record began looks like any custom message."""
    return item.entry is not None and item.entry.role == "custom"
