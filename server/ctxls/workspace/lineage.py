"""Gives each turn or unit an identity that lasts through the versions of a file.

An identity is a number that means something within one `Lineage` only. Where two versions leave
it uncertain whether an item is an earlier one, it gets a new identity that is a *guess* at the old.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, takewhile

from ctxls.core.alignment import common_prefix
from ctxls.core.document import AnyDocument, Block
from ctxls.core.succession import Author, Succession
from ctxls.core.tracker import AnyTracker, Publication

Known = list[int | None]
"""For each item of a new version, its identity if it has one already."""


@dataclass(frozen=True, eq=False)
class Version:
    document: AnyDocument
    items: Sequence[Block]
    ids: Sequence[int]
    order: Sequence[int]
    """`ids`, with each item that was deleted on the way here in the place where it stood."""
    next_id: int
    """What was first seen after this version has this identity or a higher one."""


class Lineage:
    def __init__(self, tracker: AnyTracker) -> None:
        self.tracker = tracker
        self.by_agent: set[int] = set()
        self.publications: dict[str, Version] = {}
        """The latest of each generation."""
        self.unit_counts: dict[Publication, int] = {}
        self._next_id = 0
        self._guesses: dict[int, int] = {}
        self._last_states: dict[int, Block] = {}
        self._versions: dict[int, Version] = {}

    def new_id(self) -> int:
        self._next_id += 1
        return self._next_id - 1

    def ancestry(self, identity: int) -> Iterator[int]:
        """This identity and its presumed ancestors, newest first."""
        yield identity
        while identity in self._guesses:
            yield (identity := self._guesses[identity])

    def heirs_among(self, ids: Iterable[int | None]) -> dict[int, int]:
        """Maps each presumed ancestor of one of `ids` to that descendant."""
        guesses = self._guesses.keys() & ids if self._guesses else ()
        return {old: new for new in guesses if new is not None for old in self.ancestry(new)}

    def generation_of(self, document: AnyDocument) -> str | None:
        publication = self.tracker.publication(document)
        return publication.generation if publication else None

    def register(self, document: AnyDocument, version: Version) -> Version:
        """Declares that another copy of a text is this version."""
        same = replace(version, document=document, items=self.tracker.items(document) or ())
        self._versions[id(document)] = same
        return same

    def known(self, document: AnyDocument) -> Version | None:
        """The version that was registered for this document object, and not for an equal one."""
        return self._versions.get(id(document))

    def find(self, document: AnyDocument) -> Version | None:
        """The registered version, or else one derived from the publication that it names."""
        if found := self.known(document):
            return found
        published = self.publications.get(self.generation_of(document) or "")
        return self.derive(published, document) if published else None

    def derive(
        self, parent: Version | None, document: AnyDocument, author: Author = Author.EDITOR
    ) -> Version | None:
        """None if the document is too broken to have items."""
        if self.tracker.items(document) is None:
            return None
        return self.add(parent, document, *self.match(parent, document, author))

    def match(
        self, parent: Version | None, document: AnyDocument, author: Author
    ) -> tuple[Known, Collection[int]]:
        """Each item's identity in `parent`, and the positions of the items that the agent added."""
        items = self.tracker.items(document) or ()
        if parent is None:
            return [None] * len(items), range(len(items))
        generation = self.generation_of(document)
        if generation is None:
            return self.match_items(parent.ids, parent.items, items, author)
        peers = [parent] if self.generation_of(parent.document) == generation else []
        peers += [self.publications[generation]] if generation in self.publications else []
        if not peers:
            author = Author.UNKNOWN if author is Author.EDITOR else author
            return self.match_items(*self.as_read(parent), items, author)
        peers = list(dict.fromkeys(peers))
        ids = list(chain.from_iterable(peer.ids for peer in peers))
        units = list(chain.from_iterable(peer.items for peer in peers))
        return self.match_items(ids, units, items, Author.EDITOR)

    def match_items(
        self, ids: Sequence[int], old: Sequence[Block], new: Sequence[Block], author: Author
    ) -> tuple[Known, Collection[int]]:
        found = self.tracker.follow(old, new, author)
        known: Known = [None] * len(new)
        for was, now in found.pairs.items():
            known[now] = ids[was]
            if was in found.unsure and author is not Author.EDITOR:
                known[now] = guess = self.new_id()
                self._guesses[guess] = ids[was]
        return known, found.appended

    def seen_count(self, version: Version) -> int | None:
        """The number of units in the publication that this version was edited from."""
        publication = self.tracker.publication(version.document)
        return self.unit_counts.get(publication) if publication else None

    def as_read(self, version: Version) -> tuple[list[int], list[Block]]:
        """Its items, and then those that the host puts back because the writer never saw them."""
        ids, items, listed = list(version.ids), list(version.items), set(version.ids)
        published = self.publications.get(self.generation_of(version.document) or "")
        if published and (seen := self.seen_count(version)) is not None:
            for identity, item in zip(published.ids[seen:], published.items[seen:], strict=True):
                if identity not in listed:
                    ids.append(identity)
                    items.append(item)
        return ids, items

    def add(
        self,
        parent: Version | None,
        document: AnyDocument,
        known: Sequence[int | None],
        appended: Collection[int] = (),
        *,
        agent_revives: bool = False,
    ) -> Version:
        """Adds a version. With `agent_revives`, an appended item may be one that was deleted."""
        items, found = self.tracker.items(document) or (), list(known)
        if parent and None in found:
            self._revive(parent, document, found, () if agent_revives else appended)
        ids = [self.new_id() if identity is None else identity for identity in found]
        self.by_agent.update(ids[at] for at in appended if found[at] is None)
        if parent:
            self._last_states.update(zip(parent.ids, parent.items, strict=True))
        order = self._ordered(parent.order, ids) if parent else ids
        self._versions[id(document)] = version = Version(document, items, ids, order, self._next_id)
        return version

    def _revive(
        self, parent: Version, document: AnyDocument, known: Known, skipped: Collection[int]
    ) -> None:
        """Gives a deleted item that was put back its old identity."""
        deleted = set(parent.order).difference(parent.ids, known) & self._last_states.keys()
        if not deleted:
            return
        items, tracker, present = self.tracker.items(document) or (), self.tracker, set(known)
        places = {identity: at + 1 for at, identity in enumerate(parent.order)}
        by_label = defaultdict(list)
        for identity in sorted(deleted, reverse=True):
            by_label[tracker.label(self._last_states[identity])].append(identity)
        by_label.pop(None, None)
        start = 0
        for at, item in enumerate(items):
            if known[at] is None and at not in skipped:
                here = takewhile(lambda each: each not in present, parent.order[start:])
                for old in chain(here, by_label[tracker.label(item)]):
                    if old in deleted and tracker.is_put_back(
                        self._last_states[old], item, document
                    ):
                        known[at] = old
                        deleted.remove(old)
                        break
            if (identity_now := known[at]) in places and identity_now is not None:
                start = places[identity_now]

    def _ordered(self, earlier: Sequence[int], ids: Sequence[int]) -> list[int]:
        heirs = self.heirs_among(ids)
        deleted = set(earlier).difference(ids, heirs)
        if not deleted:
            return list(ids)
        followers: defaultdict[int | None, list[int]] = defaultdict(list)
        anchor = None
        for identity in earlier:
            if identity in deleted:
                followers[anchor].append(identity)
            else:
                anchor = heirs.get(identity, identity)
        order = list(followers[None])
        for identity in ids:
            order.append(identity)
            if identity in followers:
                order += followers[identity]
        return order

    def succession(self, old: AnyDocument, new: AnyDocument) -> Succession | None:
        before, after = self.find(old), self.find(new)
        return self.between(before.ids, after.ids) if before and after else None

    def between(self, old: Sequence[int], new: Sequence[int]) -> Succession:
        same = common_prefix(old, new)
        positions = {identity: at for at, identity in enumerate(old[same:], same)}
        rest = list(enumerate(new[same:], same))
        pairs = dict(zip(range(same), range(same), strict=True))
        pairs.update((positions[each], at) for at, each in rest if each in positions)
        unsure, appended = set(), set()
        for at, identity in rest:
            if identity not in positions:
                ancestry = list(self.ancestry(identity))
                was = next((positions[each] for each in ancestry if each in positions), None)
                if was is not None and was not in pairs:
                    pairs[was] = at
                    unsure.add(was)
                elif ancestry[-1] in self.by_agent:
                    appended.add(at)
        return Succession(pairs, frozenset(unsure), frozenset(appended))
