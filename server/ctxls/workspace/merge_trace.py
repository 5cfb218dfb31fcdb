"""Merges with the ledger's knowledge of which turn is which."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

from ctxls.core.document import AnyDocument, Block
from ctxls.core.facts import Facts
from ctxls.core.format import Merge, Side
from ctxls.core.succession import Author
from ctxls.hosts.host import Host
from ctxls.store.transaction import Transaction
from ctxls.workspace.lineage import Version
from ctxls.workspace.recorded import RecordedVersion, find_publication, find_recorded, revision_key
from ctxls.workspace.replay import Replay

ON_DISK = "on disk"
"""The key of the file's text, if the ledger does not hold it."""


class Trace(Replay):
    """A replay that ends at the file, and starts early enough to know each of `bases`."""

    def __init__(
        self,
        host: Host,
        transaction: Transaction,
        on_disk: AnyDocument,
        bases: Sequence[AnyDocument] = (),
        wanted: Iterable[tuple[int, str]] = (),
    ) -> None:
        """`wanted` are the revision and the key of further versions."""
        self._format = host.format
        others = [base for base in bases if not base.equals_but_for_line_ends(on_disk)]
        found = [(base, find_recorded(transaction, base)) for base in others]
        places = [*wanted, *(self._place(transaction, *each) for each in found)]
        latest = transaction.latest()
        start = min([latest.number if latest else 0, *(each[0] for each in places if each)])
        super().__init__(host, transaction, start, {each[1] for each in places if each})
        self.current = self._add_file(on_disk)
        for base in bases:
            if self.current and base not in others:
                self.lineage.register(base, self.current)
        for base, recorded in found:
            if recorded and recorded.key in self.versions:
                self.lineage.register(base, self.versions[recorded.key])

    def _place(
        self, transaction: Transaction, base: AnyDocument, recorded: RecordedVersion | None
    ) -> tuple[int, str] | None:
        if recorded:
            return recorded.revision, recorded.key
        publication = self._format.tracker.publication(base)
        revision = find_publication(transaction, publication) if publication else None
        return (revision.number, revision_key(revision.number)) if revision else None

    def _add_file(self, document: AnyDocument) -> Version | None:
        if known := self.recent_version(document):
            version: Version | None = self.lineage.register(document, known)
        else:
            author = Author.UNKNOWN if self.is_observed else Author.EDITOR
            version = self.lineage.derive(self.latest, document, author)
        if version and (known is None or known is not self.latest):
            self.steps.append((ON_DISK, version))
        return version

    def merge(
        self, base: AnyDocument, mine: AnyDocument, theirs: AnyDocument, facts: Facts, prefer: Side
    ) -> Merge[AnyDocument]:
        """The result becomes a known version too, unless the base is not on record."""
        lineage = self.lineage
        if (old := lineage.find(base)) is None:
            return self._format.merge(base, mine, theirs, facts, prefer)
        own = lineage.known(mine) or lineage.derive(old, mine)
        other = lineage.find(theirs) or lineage.derive(self.latest, theirs, Author.UNKNOWN)
        facts = replace(facts, succession=lineage.succession)
        merge = self._format.merge(base, mine, theirs, facts, prefer)
        if own and lineage.tracker.items(merge.document) is not None:
            if merge.document.equals_but_for_line_ends(mine) and base.equals(theirs):
                lineage.register(merge.document, own)
            else:
                self._add_merged(old, own, other or self.latest, merge.document)
        return merge

    def _add_merged(
        self, base: Version, mine: Version, theirs: Version | None, merged: AnyDocument
    ) -> None:
        """Registers a merge's result. An item not from theirs is matched, by its words, to mine."""
        lineage, words = self.lineage, self.lineage.tracker.words
        items = lineage.tracker.items(merged) or ()
        known, _ = lineage.match(theirs, merged, Author.EDITOR)
        if theirs and (untouched := self._untouched(theirs, items)):
            taken = set(untouched.values())
            known = [untouched.get(at, None if i in taken else i) for at, i in enumerate(known)]
        deleted = set(base.ids).difference(mine.ids)
        absent = set(mine.ids).difference(known, lineage.heirs_among(known))
        was = dict(zip(base.ids, base.items, strict=True)) if absent else {}
        # What both sides have is in the result, though perhaps under a number that mine gave it.
        in_both = absent.intersection(theirs.ids if theirs else ())
        waiting: defaultdict[Hashable, deque[int]] = defaultdict(deque)
        for identity, item in zip(mine.ids, mine.items, strict=True) if absent else ():
            if identity not in absent:
                continue
            is_new_or_changed = identity not in was or words(was[identity]) != words(item)
            if is_new_or_changed or identity in in_both:
                waiting[words(item)].append(identity)
        for at, item in enumerate(items if waiting else ()):
            if (known[at] is None or known[at] in deleted) and (queue := waiting[words(item)]):
                known[at] = queue.popleft()
        version = lineage.add(theirs, merged, known)
        if any(waiting.values()):
            # Both sides may have added the same note, of which the merge kept one.
            guesses = lineage.heirs_among(version.ids).values()
            others = set(version.ids).difference(was, mine.ids, lineage.by_agent, guesses)
            shared = {
                queue.popleft(): identity
                for identity, item in zip(version.ids, items, strict=True)
                if identity in others and (queue := waiting[words(item)])
            }
            lineage.register(mine.document, replace(mine, ids=[shared.get(i, i) for i in mine.ids]))

    def _untouched(self, theirs: Version, merged: Sequence[Block]) -> dict[int, int]:
        """By position, the identities of the merged items that keep a label and words of theirs."""
        tracker = self.lineage.tracker
        labelled = {
            (label, tracker.words(item)): identity
            for identity, item in zip(theirs.ids, theirs.items, strict=True)
            if (label := tracker.label(item)) is not None
        }
        keys = [(tracker.label(item), tracker.words(item)) for item in merged] if labelled else []
        return {at: labelled.pop(key) for at, key in enumerate(keys) if key in labelled}
