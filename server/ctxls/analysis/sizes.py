"""What fills a context: the rows of its outline and map, and the lenses above its turns."""

from collections.abc import Iterator
from typing import NamedTuple

from ctxls.analysis.snapshot import Snapshot
from ctxls.core.format import Cost
from ctxls.core.inert import excerpt
from ctxls.core.outline import Entry, PartEditing
from ctxls.core.spans import Span


class SizeRow(NamedTuple):
    label: str
    role: str
    summary: str
    tokens: int
    span: Span
    """From its first character to its last, without the white space and comma around it."""
    head: Span
    entry: Entry
    start: int
    """What the spans of `entry` are relative to."""

    @property
    def is_read_only(self) -> bool:
        parts = self.entry.parts
        return bool(parts) and all(part.editing is PartEditing.READ_ONLY for part in parts)

    @property
    def title(self) -> str:
        tools = ", ".join(dict.fromkeys(self.entry.tools))
        return f"{self.label} · {self.role}" + (f" · {excerpt(tools, 40)}" if tools else "")


def row_at(snapshot: Snapshot, index: int) -> SizeRow | None:
    block, start = snapshot.document.blocks[index], snapshot.document.starts[index]
    if (entry := block.entry) is None:
        return None
    first = min(block.length - len(block.text.lstrip(" \t\r\n,")), entry.head.start)
    extent = Span(first, max(len(block.text.rstrip()), entry.head.end))
    return SizeRow(
        excerpt(entry.label, 40),
        excerpt(entry.role, 24),
        excerpt(entry.summary),
        snapshot.tokens_of(index),
        extent.shifted(start),
        entry.head.shifted(start),
        entry,
        start,
    )


def rows(snapshot: Snapshot) -> Iterator[SizeRow]:
    return filter(None, (row_at(snapshot, i) for i in range(len(snapshot.document.blocks))))


def about(tokens: int) -> str:
    return f"≈ {tokens:,} tokens"


def describe_cost(snapshot: Snapshot, cost: Cost) -> str:
    tokens_of = snapshot.facts.budget.tokens_of
    words = f"{about(tokens_of(cost.uncached))} miss the prefix cache"
    if cost.dropped_thinking:
        words += f", {about(tokens_of(cost.dropped_thinking))} of thinking are dropped"
    return words


def lenses(snapshot: Snapshot) -> Iterator[tuple[int, str]]:
    """The offset and title of each."""
    cost = snapshot.format.cost(snapshot.document, snapshot.facts)
    total = max(snapshot.tokens, 1)
    for index in range(len(snapshot.document.blocks)):
        if row := row_at(snapshot, index):
            share = row.tokens / total
            title = about(row.tokens) + (f" · {share:.0%} of the request" if share >= 0.05 else "")
            if cost and index == cost.first_block:
                title += f" · first change: {describe_cost(snapshot, cost)}"
            yield row.span.start, title
