"""What each revision is about, read from the few blocks in which it differs from the one before."""

from functools import cache, partial
from itertools import pairwise

from ctxls.analysis.subjects import EntryAt, subject_among
from ctxls.core.alignment import Change, changes
from ctxls.core.inert import excerpt
from ctxls.core.outline import Entry
from ctxls.store.blobs import load_text, unpack
from ctxls.store.records import Revision, RevisionKind
from ctxls.store.transaction import Transaction
from ctxls.workspace.live_file import LiveFile

# Each costs time in proportion to the conversation's length, and a list is asked for often.
_MOST_DESCRIBED_APPENDS = 200
_MOST_SEARCHED_TURNS = 8
_BY_THE_AGENT = (RevisionKind.APPEND, RevisionKind.OBSERVED)


def revision_subjects(live: LiveFile) -> dict[int, str]:
    """Inert, by the revision's number. Old appends have none."""
    if not live.host.ledger.exists():
        return {}
    with live.host.ledger.reading() as transaction:
        reader = _Reader(live, transaction)
        steps = enumerate(pairwise([*transaction.revisions(), None]))
        return {
            new.number: reader.subject(old, new)
            for age, (new, old) in steps
            if new and (age < _MOST_DESCRIBED_APPENDS or new.kind not in _BY_THE_AGENT)
        }


class _Reader:
    def __init__(self, live: LiveFile, transaction: Transaction) -> None:
        self._format = format = live.format
        self._text = text = cache(partial(load_text, transaction.connection))
        self._entry = cache(lambda blob: format.parse_block(text(blob)).entry)

    def subject(self, old: Revision | None, new: Revision) -> str:
        if "subject" in new.details:
            return excerpt(str(new.details["subject"]))
        before, after = self._blobs(old), self._blobs(new)
        found = filter(None, (self._trimmed(c, before, after) for c in changes(before, after)))
        if (change := next(found, None)) is None:
            return ""
        if change.old_start == len(before):
            return _latest_step(self._entries(after), range(change.new_start, change.new_end))
        more = ", and more" * any(each.old_start < len(before) for each in found)
        return self._first_change(self._entries(before), self._entries(after), change) + more

    def _first_change(self, old_at: EntryAt, new_at: EntryAt, change: Change) -> str:
        removed, added = change.old_end - change.old_start, change.new_end - change.new_start
        old = old_at(change.old_start) if removed else None
        new = new_at(change.new_start) if added else None
        if old and (new is None or (removed > added and not self._is_same_turn(old, new))):
            others = f" and {removed - 1:,} after it" if removed > 1 and added <= 1 else ""
            return (
                f"deleted {excerpt(old.label)}{others}: {subject_among(old_at, change.old_start)}"
            )
        if new is None:
            return ""
        verb = "changed" if old and (removed == added or self._is_same_turn(old, new)) else "added"
        return f"{verb} {excerpt(new.label)}: {subject_among(new_at, change.new_start)}"

    def _is_same_turn(self, old: Entry, new: Entry) -> bool:
        # A structured document's units are numbered anew after an edit.
        has_own_label = self._format.name == "text" or old.summary == new.summary
        return has_own_label and old.label == new.label

    def _blobs(self, revision: Revision | None) -> list[int]:
        """Without a structured document's head and tail."""
        blobs, frame = unpack(revision.blocks) if revision else [], self._format.tracker.first_block
        return blobs[frame : len(blobs) - frame]

    def _entries(self, blobs: list[int]) -> EntryAt:
        return lambda index: self._entry(blobs[index])

    def _trimmed(self, change: Change, before: list[int], after: list[int]) -> Change | None:
        """A block gains or loses a separator when its neighbour comes or goes."""
        old, old_end, new, new_end = change
        while old < old_end and (
            not self._words(before[old])
            or (new < new_end and self._words(before[old]) == self._words(after[new]))
        ):
            old, new = old + 1, new + bool(self._words(before[old]))
        return Change(old, old_end, new, new_end) if old < old_end or new < new_end else None

    def _words(self, blob: int) -> str:
        return self._text(blob).strip(" \t\r\n,")


def _latest_step(entry_at: EntryAt, added: range) -> str:
    """The person's prompt if there is one, or else the agent's last call, or its last words."""

    def rank(index: int) -> tuple[bool, bool, bool, int]:
        entry = entry_at(index)
        if entry is None:
            return False, False, False, -1
        return entry.is_prompt, bool(entry.calls), entry.role not in ("system", "user"), index

    return subject_among(entry_at, max(added[-_MOST_SEARCHED_TURNS:], key=rank))
