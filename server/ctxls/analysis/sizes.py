"""What fills a context: the rows of its outline and map, and the lenses above its turns."""

from collections.abc import Iterator
from typing import NamedTuple

from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.analysis.subjects import subject_at
from ctxls.core.document import AnyDocument
from ctxls.core.format import Cost
from ctxls.core.inert import excerpt
from ctxls.core.outline import Entry
from ctxls.core.spans import Span


class SizeRow(NamedTuple):
    label: str
    role: str
    subject: str
    """What it is about, such as `result of bash: pytest -q`."""
    tokens: int
    span: Span
    head: Span
    entry: Entry
    start: int
    """What the spans of `entry` are relative to."""

    @property
    def name(self) -> str:
        is_named_by_a_call = self.entry.calls or self.subject != self.entry.summary
        return self.subject if is_named_by_a_call else f"{self.role}: {self.subject}"

    @property
    def title(self) -> str:
        return f"{self.label} · {self.name}".removesuffix(": ")


def extent_of(document: AnyDocument, index: int) -> Span:
    """A turn or unit from its first character to its last, without the space and comma around."""
    block = document.blocks[index]
    head = block.entry.head if block.entry else Span(0, 0)
    first = head.start - len(block.text[: head.start].lstrip(" \t\r\n,"))
    end = max(len(block.text.rstrip()), head.end)
    return Span(first, end).shifted(document.starts[index])


def row_at(snapshot: DocumentSnapshot, index: int) -> SizeRow | None:
    document = snapshot.document
    if (entry := document.blocks[index].entry) is None:
        return None
    return SizeRow(
        excerpt(entry.label, 40),
        excerpt(entry.role, 24),
        subject_at(document, index),
        snapshot.tokens_of(index),
        extent_of(document, index),
        entry.head.shifted(document.starts[index]),
        entry,
        document.starts[index],
    )


def rows(snapshot: DocumentSnapshot) -> Iterator[SizeRow]:
    return filter(None, (row_at(snapshot, i) for i in range(len(snapshot.document.blocks))))


def about(tokens: int) -> str:
    return f"≈ {tokens:,} tokens"


def describe_cost(snapshot: DocumentSnapshot, cost: Cost) -> str:
    tokens_of = snapshot.facts.budget.tokens_of
    words = f"{about(tokens_of(cost.uncached))} miss the prefix cache"
    if cost.dropped_thinking:
        words += f", {about(tokens_of(cost.dropped_thinking))} of thinking are dropped"
    return words


def lenses(snapshot: DocumentSnapshot) -> Iterator[tuple[int, str]]:
    """The offset and title of each."""
    cost = snapshot.format.cost(snapshot.document, snapshot.facts)
    total = max(snapshot.tokens, 1)
    for index, entry in snapshot.document.entries():
        tokens = snapshot.tokens_of(index)
        share = tokens / total
        remarks = [f"{share:.0%} of the request"] if share >= 0.05 else []
        if cost and index == cost.first_block:
            remarks.append(f"first change: {describe_cost(snapshot, cost)}")
        # A prompt's line has the lens of its task, and little room for more.
        if entry.is_prompt and not remarks:
            continue
        title = " · ".join([about(tokens), *remarks])
        yield extent_of(snapshot.document, index).start, title
