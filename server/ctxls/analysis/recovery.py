"""Puts a deleted turn back where it stood."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.core.alignment import changes, pairs_around
from ctxls.core.document import Block
from ctxls.core.format import PlainMessage
from ctxls.core.inert import excerpt
from ctxls.core.lines import with_lf
from ctxls.core.spans import Edit
from ctxls.core.tokens import size_of


class DeletedTurn(NamedTuple):
    id: str
    role: str
    summary: str
    size: int
    source: str
    runs: Sequence[tuple[int | None, Sequence[Block] | PlainMessage]]
    """What comes back, with the block that it follows. That is all of its exchange that is gone."""
    partners: Sequence[int] = ()
    """The blocks of its exchange that are still there."""
    label: str = ""
    subject: str = ""

    @classmethod
    def logged(cls, position: int, message: PlainMessage, after: int | None) -> "DeletedTurn":
        summary = excerpt(message.texts[0]) if message.texts else "(image)"
        size = size_of(sum(map(len, message.texts)), len(message.images))
        return cls(f"a{position}", message.role, summary, size, "the audit log", [(after, message)])


def describe(snapshot: DocumentSnapshot, deleted: DeletedTurn) -> dict[str, object]:
    return {
        "id": deleted.id,
        "role": excerpt(deleted.role),
        "summary": deleted.summary,
        "label": excerpt(deleted.label),
        "about": deleted.subject or deleted.summary,
        "tokens": snapshot.facts.budget.tokens_of(deleted.size),
        "source": deleted.source,
    }


def bring_back(snapshot: DocumentSnapshot, deleted: DeletedTurn) -> list[Edit]:
    format, document, edits = snapshot.format, snapshot.document, []
    for after, content in deleted.runs:
        if after is not None and after not in deleted.partners:
            after = _past_results(snapshot, after)
        before = next((i for i, _ in document.entries() if after is None or i > after), None)
        if isinstance(content, PlainMessage):
            known = tuple(image for image in content.images if image in snapshot.facts.images)
            edits += format.insert(document, before, content._replace(images=known))
        else:
            edits += format.tracker.put_back(document, before, content)
    return edits


def _past_results(snapshot: DocumentSnapshot, after: int) -> int:
    """Nothing may come between a call and its results."""
    last = max(snapshot.format.exchange(snapshot.document, after))
    entry, following = (snapshot.document.blocks[min(i, last)].entry for i in (after, after + 1))
    is_between_replies = entry and following and not entry.tools and following.role == "assistant"
    return after if is_between_replies else last


def find_in_log(log: Sequence[PlainMessage], seen: Sequence[Sequence[str]]) -> list[int | None]:
    """For each logged message, the position of the item in `seen` that shows most of its lines.

    Lines are compared, since a host may join messages or add their calls to the text.
    """
    logged = [(at, line) for at, message in enumerate(log) for line in _lines(_texts(message))]
    shown = [(at, line) for at, texts in enumerate(seen) for line in _lines(texts)]
    differences = changes([line for _, line in logged], [line for _, line in shown])
    matched: Counter[int] = Counter()
    places = {}
    for old, new in pairs_around(differences, len(logged)):
        matched[logged[old][0]] += 1
        places[logged[old][0]] = shown[new][0]
    totals = Counter(at for at, _ in logged)
    return [places.get(at) if 2 * matched[at] >= totals[at] else None for at in range(len(log))]


def _texts(message: PlainMessage) -> list[str]:
    return [*message.texts, *message.images]


def _lines(texts: Sequence[str]) -> Iterator[str]:
    return filter(None, (line.strip() for text in texts for line in with_lf(text).split("\n")))
