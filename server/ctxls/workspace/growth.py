"""The common case of a save, which needs no replay: since its base, the agent has only appended."""

from dataclasses import dataclass, replace
from itertools import takewhile
from operator import attrgetter

from ctxls.core.document import AnyDocument
from ctxls.core.facts import Facts
from ctxls.core.format import AnyFormat, Merge, Side
from ctxls.core.succession import Succession
from ctxls.store.records import Outcome, RevisionKind
from ctxls.store.transaction import Transaction
from ctxls.workspace import save_notes
from ctxls.workspace.recorded import draft_key, find_recorded, revision_key


@dataclass(frozen=True)
class Growth:
    format: AnyFormat
    current: AnyDocument
    succession: Succession

    def merge(
        self, base: AnyDocument, mine: AnyDocument, theirs: AnyDocument, facts: Facts, prefer: Side
    ) -> Merge[AnyDocument]:
        def succession(old: AnyDocument, new: AnyDocument) -> Succession | None:
            return self.succession if old is base and new.equals(self.current) else None

        return self.format.merge(base, mine, theirs, replace(facts, succession=succession), prefer)

    def note_save(
        self, transaction: Transaction, draft: int, merged: AnyDocument, submitted: AnyDocument
    ) -> None:
        """The merged text is the submitted one, followed by what the agent appended."""
        own, both = (self.format.tracker.items(each) or () for each in (submitted, merged))
        if own and len(own) + len(self.succession.appended) == len(both):
            key = draft_key(draft)
            save_notes.note_submitted(transaction, submitted, key, [(key, 0, len(own))])


def find_growth(
    format: AnyFormat, transaction: Transaction, base: AnyDocument, current: AnyDocument
) -> Growth | None:
    """`current` is the text of the latest revision."""
    old, new = format.tracker.items(base), format.tracker.items(current)
    if not old or not new or not _was_only_appended_to(transaction, base):
        return None
    content = attrgetter("content")
    if list(map(content, old)) != list(map(content, new[: len(old)])):
        return None
    kept, appended = range(len(old)), frozenset(range(len(old), len(new)))
    return Growth(
        format, current, Succession(dict(zip(kept, kept, strict=True)), appended=appended)
    )


def _was_only_appended_to(transaction: Transaction, base: AnyDocument) -> bool:
    if (recorded := find_recorded(transaction, base)) is None:
        return False
    later = takewhile(lambda each: each.number > recorded.revision, transaction.revisions())
    kinds, draft = [each.kind for each in later], transaction.latest_draft()
    if draft and (draft_key(draft.id), draft.outcome) == (recorded.key, Outcome.ACCEPTED):
        kinds = kinds[:-1] if kinds[-1:] == [RevisionKind.EDIT] else kinds
    elif recorded.key != revision_key(recorded.revision) or (
        draft and draft.revision >= recorded.revision
    ):
        return False
    return all(kind is RevisionKind.APPEND for kind in kinds)
