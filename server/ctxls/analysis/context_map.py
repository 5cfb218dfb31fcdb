"""What fills a context, as data for `ctxls map` and for the editor's map."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from ctxls.analysis import sizes
from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.analysis.tasks import tasks_of
from ctxls.core.inert import excerpt
from ctxls.core.outline import PartKind

_LONGEST_PATH = 400


def context_map(snapshot: DocumentSnapshot) -> dict[str, Any]:
    cost = snapshot.format.cost(snapshot.document, snapshot.facts)
    return {
        "tokens": snapshot.tokens,
        "limit": snapshot.facts.budget.limit,
        "limitSource": snapshot.facts.budget.explanation,
        "fixed": snapshot.facts.budget.request_tokens(0),
        "uncached": snapshot.facts.budget.tokens_of(cost.uncached) if cost else None,
        "droppedThinking": snapshot.facts.budget.tokens_of(cost.dropped_thinking) if cost else 0,
        "entries": [
            {
                "label": row.label,
                "role": row.role,
                "summary": row.entry.summary,
                "about": row.subject,
                "tokens": row.tokens,
                "line": snapshot.document.line_at(row.head.start),
            }
            for row in sizes.rows(snapshot)
        ],
        "tasks": list(_tasks(snapshot)),
        **_totals(snapshot),
    }


def _tasks(snapshot: DocumentSnapshot) -> Iterator[dict[str, Any]]:
    first = 0
    for task in tasks_of(snapshot):
        yield {
            "number": task.number,
            "title": task.title,
            "tokens": task.tokens,
            "firstEntry": first,
            "entryCount": len(task.entries),
            "touched": task.touched,
            "changedFiles": [excerpt(path, _LONGEST_PATH) for path in task.changed_files],
            "readFiles": [excerpt(path, _LONGEST_PATH) for path in task.read_files],
        }
        first += len(task.entries)


def _totals(snapshot: DocumentSnapshot) -> dict[str, list[dict[str, Any]]]:
    """Largest first. Each message's framing is left out."""
    kinds, parts, tools, calls = Counter[str](), Counter[str](), Counter[str](), Counter[str]()
    for index, _ in snapshot.document.entries():
        for part in snapshot.parts_at(index):
            kinds[part.kind] += part.size
            parts[part.kind] += 1
            if part.tool:
                tools[part.tool] += part.size
                calls[part.tool] += part.kind is PartKind.ARGUMENTS
    tokens_of = snapshot.facts.budget.tokens_of
    return {
        "kinds": [
            {"kind": str(kind), "tokens": tokens_of(size), "parts": parts[kind]}
            for kind, size in kinds.most_common()
            if size
        ],
        "tools": [
            {"tool": excerpt(tool, 40), "tokens": tokens_of(size), "calls": calls[tool]}
            for tool, size in tools.most_common()
        ],
    }
