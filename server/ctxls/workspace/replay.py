"""Goes through a ledger's revisions and drafts in order, and follows every item through them.

Each step between two neighbouring versions is small and has one known author, so it can be
matched exactly where two distant versions could not be.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from copy import copy
from dataclasses import replace

from ctxls.core.document import AnyDocument, Block
from ctxls.core.succession import Author
from ctxls.core.tracker import Publication
from ctxls.hosts.host import Host
from ctxls.store.blobs import Manifest
from ctxls.store.records import Draft, Outcome, Revision, RevisionKind
from ctxls.store.transaction import Transaction
from ctxls.workspace import save_notes
from ctxls.workspace.lineage import Known, Lineage, Version
from ctxls.workspace.recorded import (
    candidate_key,
    draft_key,
    replaced_key,
    revision_key,
    revisions_of,
)
from ctxls.workspace.save_notes import Run, SaveNote, Source, SubmittedText

_EDITS = (RevisionKind.EDIT, RevisionKind.FITTING, RevisionKind.REMINDER)
_FRESH_STARTS = (RevisionKind.FALLBACK, RevisionKind.RESET)


class Replay:
    """From revision `start` on. A run of appends is one step, unless `keys` names one of them."""

    def __init__(
        self, host: Host, transaction: Transaction, start: int, keys: Collection[str] = ()
    ) -> None:
        self.lineage = Lineage(host.format.tracker)
        self.steps: list[tuple[str, Version]] = []
        """What the file held, oldest first."""
        self.versions: dict[str, Version] = {}
        self.unedited_before: dict[int, dict[int, Block]] = {}
        """For a revision that dropped every edit: what the agent had said until then."""
        self.is_observed = bool(transaction.setting("observed"))
        submitted = [each for each in save_notes.submitted_drafts(transaction) if each.pin in keys]
        self._notes = {note.draft: note for note in save_notes.save_notes(transaction)}
        self._drafts = list(transaction.drafts())[::-1]
        """Oldest first."""
        start = self._start_with_sources(start, submitted)
        self.revisions = _revisions_from(transaction, start, self.lineage)
        self._transaction, self._host = transaction, host
        self._unedited: dict[int, Block] = {}
        self._needs_unedited = any(map(_may_start_afresh, self.revisions[1:]))
        self._recent: dict[Manifest, Version] = {}
        """What the file has held since the host last wrote it."""
        self._earlier_ids: dict[Source, int] = {}
        self._blocks: Manifest | None = None
        notes: list[SaveNote | SubmittedText] = [*self._notes.values(), *submitted]
        named = {*keys, *(key for note in notes for key, _, _ in note.runs if key)}
        self._run({*named, *(each.after for each in submitted)})
        for each in submitted:
            self._add_submitted(each)

    @property
    def latest(self) -> Version | None:
        return self.steps[-1][1] if self.steps else None

    def recent_version(self, document: AnyDocument) -> Version | None:
        recent = [*filter(None, [self.latest]), *reversed(self._recent.values())]
        return next((each for each in recent if each.document.equals(document)), None)

    def _start_with_sources(self, start: int, submitted: Iterable[SubmittedText]) -> int:
        """A restore, or an editor's stale text, may hold turns that left the file long before.

        The replay must meet them there, or two saves that bring back one turn would make two.
        """
        saved_at = {
            key(draft.id): draft.revision
            for draft in self._drafts
            for key in (draft_key, replaced_key)
        }
        for each in submitted:
            start = min([start, *revisions_of(each.runs, saved_at)])
        for draft in reversed(self._drafts):
            if draft.revision >= start and (note := self._notes.get(draft.id)):
                start = min([start, *revisions_of(note.runs, saved_at)])
        return start

    def _run(self, named: Collection[str]) -> None:
        drafts: defaultdict[int, list[tuple[Draft, Draft | None]]] = defaultdict(list)
        for draft, earlier in zip(self._drafts, [None, *self._drafts], strict=False):
            drafts[draft.revision].append((draft, earlier))
        last_draft, has_drafts = None, False
        for revision, following in zip(self.revisions, [*self.revisions[1:], None], strict=False):
            is_needed = revision_key(revision.number) in named or drafts[revision.number]
            is_plain = self.steps and not (has_drafts or is_needed)
            if is_plain and following and self._both_append(revision, following):
                continue
            self._add_revision(revision, last_draft, has_drafts)
            has_drafts = bool(drafts[revision.number])
            for last_draft, earlier in drafts[revision.number]:
                self._add_draft(last_draft, earlier)

    def _both_append(self, revision: Revision, following: Revision) -> bool:
        assert self.latest is not None
        generation = self.lineage.generation_of(self.latest.document)
        return all(
            (each.kind, each.details.get("generation")) == (RevisionKind.APPEND, generation)
            for each in (revision, following)
        )

    def _load(self, blocks: Manifest) -> AnyDocument:
        """Always a new object, since a lineage tells versions apart by the object."""
        if self.latest is None:
            return copy(self._host.load(self._transaction, blocks))
        return copy(self._transaction.document(blocks, self.latest.document))

    def _step(self, key: str, blocks: Manifest, version: Version | None) -> None:
        if version:
            self.steps.append((key, version))
            self.versions[key] = self._recent[blocks] = version
            self._blocks = blocks
            if self._needs_unedited:
                self._note_unedited(version)

    def _note_unedited(self, version: Version) -> None:
        heirs = self.lineage.heirs_among(version.ids)
        self._unedited = {heirs.get(old, old): item for old, item in self._unedited.items()}
        first_new = self.steps[-2][1].next_id if self.steps[1:] else 0
        for identity, item in zip(version.ids, version.items, strict=True):
            if identity >= first_new and identity in self.lineage.by_agent:
                self._unedited.setdefault(identity, item)

    def _add_written(self, key: str, blocks: Manifest, parent: Version | None) -> None:
        """A text that an editor wrote, and that no note explains."""
        if blocks == self._blocks and self.latest:
            self.versions[key] = self.latest
        else:
            earlier = self._recent.get(blocks)
            self._step(key, blocks, earlier or self.lineage.derive(parent, self._load(blocks)))

    def _add_draft(self, draft: Draft, earlier: Draft | None) -> None:
        parent = self._parent_of(draft, earlier)
        key, note = draft_key(draft.id), self._notes.get(draft.id)
        if note is None:
            self._add_written(key, draft.blocks, parent)
            return
        document = self._load(draft.blocks)
        if self.lineage.tracker.items(document) is None:
            return
        known, _ = self.lineage.match(parent, document, Author.EDITOR)
        if len(noted := self._resolved(note)) == len(known):
            taken = set(noted)
            free = (None if identity in taken else identity for identity in known)
            known = [new if old is None else old for old, new in zip(noted, free, strict=True)]
        self._step(key, draft.blocks, self.lineage.add(parent, document, known))

    def _parent_of(self, draft: Draft, earlier: Draft | None) -> Version | None:
        """The version that a draft replaced.

        Saves in a row all record the base of the first, though each replaced the one before.
        """
        key, base = replaced_key(draft.id), self._recent.get(draft.base)
        shares_base = earlier is not None and earlier.base == draft.base
        if earlier and shares_base:
            base = base or self.versions.get(replaced_key(earlier.id))
        elif base is None:
            self._add_written(key, draft.base, self.latest)
        if base:
            self.versions[key] = base
        is_in_a_row = earlier and shares_base and earlier.outcome is Outcome.PENDING
        return self.latest if is_in_a_row else base or self.latest

    def _add_revision(self, revision: Revision, draft: Draft | None, has_drafts: bool) -> None:
        key, is_publication = revision_key(revision.number), "generation" in revision.details
        if revision.replaces and self.steps and (has_drafts or is_publication):
            self._add_written(candidate_key(revision.number), revision.replaces, self.latest)
        parent = self.latest
        if revision.blocks == self._blocks and parent:
            version: Version | None = parent
        else:
            document = self._load(revision.blocks)
            if draft and (draft.outcome, draft.blocks) == (Outcome.OVERWRITTEN, self._blocks):
                base = None if revision.replaces else self.versions.get(replaced_key(draft.id))
                parent = _nearer(document, parent, base)
            version = self._derive(parent, revision, document)
        is_text = version and self.lineage.generation_of(version.document) is None
        if is_publication or (is_text and version is not parent):
            self._recent = {}
        self._step(key, revision.blocks, version)
        if version and is_publication:
            self.lineage.publications[revision.details["generation"]] = version

    def _derive(
        self, parent: Version | None, revision: Revision, document: AnyDocument
    ) -> Version | None:
        lineage = self.lineage
        if (items := lineage.tracker.items(document)) is None:
            return None
        if parent and self._starts_afresh(revision):
            said = self.unedited_before[revision.number] = self._unedited
            matched = lineage.match_items([*said], [*said.values()], items, Author.HOST)
            version = lineage.add(parent, document, *matched)
            self._unedited = dict(zip(version.ids, items, strict=True))
            return version
        matched = lineage.match(parent, document, self._author(revision))
        revives = not self.is_observed and revision.kind in (*_FRESH_STARTS, RevisionKind.REWRITE)
        return lineage.add(parent, document, *matched, agent_revives=revives)

    def _starts_afresh(self, revision: Revision) -> bool:
        """Whether the revision dropped every edit.

        An outside host's `reset` with no cause does not count: it is only a new generation that was
        published while nobody watched.
        """
        is_unexplained = revision.kind is RevisionKind.RESET and "cause" not in revision.details
        return _may_start_afresh(revision) and not (self.is_observed and is_unexplained)

    def _author(self, revision: Revision) -> Author:
        if "generation" in revision.details:
            is_explained = not self.is_observed or revision.kind is RevisionKind.EDIT
            return Author.HOST if is_explained else Author.UNKNOWN
        if self.is_observed:
            return Author.UNKNOWN
        return Author.EDITOR if revision.kind in _EDITS else Author.HOST

    def _add_submitted(self, submitted: SubmittedText) -> None:
        after, blocks = self.versions.get(submitted.after), self._transaction.pinned(submitted.pin)
        if after is None or blocks is None:
            return
        document, known = self._load(blocks), self._resolved(submitted)
        if len(known) == len(self.lineage.tracker.items(document) or ()):
            # The editor never saw the items that the merge took from the file.
            unseen = set(after.ids).difference(known)
            seen = replace(after, order=[each for each in after.order if each not in unseen])
            version = self.lineage.add(seen, document, known)
            self.versions[submitted.pin] = replace(version, next_id=after.next_id)

    def _resolved(self, note: SaveNote | SubmittedText) -> Known:
        return [source and self._id_at(source) for source in save_notes.sources_in(note.runs)]

    def _id_at(self, source: Source) -> int:
        key, position = source
        if key in self.versions and 0 <= position < len(self.versions[key].ids):
            return self.versions[key].ids[position]
        # A source is the last version that had the item, so this one was gone before the start.
        if source not in self._earlier_ids:
            self._earlier_ids[source] = self.lineage.new_id()
        return self._earlier_ids[source]

    def sources_of(self, ids: Sequence[int], steps: Sequence[tuple[str, Version]]) -> list[Run]:
        """Where each item was last seen."""
        found = {identity: source for source, identity in self._earlier_ids.items()}
        missing = set(ids)
        for key, version in reversed(steps):
            if not missing.isdisjoint(version.ids):
                found |= {each: (key, at) for at, each in enumerate(version.ids) if each in missing}
                missing.difference_update(version.ids)
        return save_notes.runs_of(list(map(found.get, ids)))


def _nearer(document: AnyDocument, saved: Version | None, base: Version | None) -> Version | None:
    """Of a save and its base, the one more like `document`, whose writer may have read either."""
    texts = set(map(str.strip, document.texts()))

    def shared(version: Version) -> int:
        return len(texts.intersection(map(str.strip, version.document.texts())))

    return max(filter(None, (saved, base)), key=shared, default=None)


def _may_start_afresh(revision: Revision) -> bool:
    return revision.kind in _FRESH_STARTS and "generation" in revision.details


def _revisions_from(transaction: Transaction, start: int, lineage: Lineage) -> list[Revision]:
    """Oldest first. To follow a return to the unedited conversation, all of that must be known."""
    revisions: list[Revision] = []
    needs_unedited, is_complete, generation = False, False, None
    for revision in transaction.revisions():
        details = revision.details
        if is_complete and details.get("generation", generation) != generation:
            break
        if "generation" in details:
            generation = details["generation"]
            lineage.unit_counts[Publication(generation, details["revision"])] = details["units"]
        if is_complete:
            continue
        revisions.append(revision)
        is_fresh = revision.kind is RevisionKind.FALLBACK or "cause" in details
        can_start = is_fresh if needs_unedited else "generation" in details or not generation
        is_complete = revision.number <= start and can_start
        if is_complete and not generation:
            break
        needs_unedited = needs_unedited or _may_start_afresh(revision)
    return revisions[::-1]
