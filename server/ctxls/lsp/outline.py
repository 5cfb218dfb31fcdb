"""Symbols, folds and lenses: the outline by task. They only read a snapshot, on a worker."""

from collections.abc import Iterator

from lsprotocol import types

from ctxls.analysis import sizes
from ctxls.analysis.folds import folds
from ctxls.analysis.tasks import Task, tasks_of
from ctxls.core.inert import excerpt
from ctxls.core.spans import Span
from ctxls.lsp.document_request import DocumentRequest
from ctxls.lsp.positions import Json

_SYMBOL_KINDS = {"user": types.SymbolKind.Event, "assistant": types.SymbolKind.Function}
_COLLAPSED_TEXT = "text_document.folding_range.folding_range.collapsed_text"


def document_symbols(request: DocumentRequest, params: types.DocumentSymbolParams) -> list[Json]:
    tree = [_task_symbol(request, task) for task in tasks_of(request.snapshot)]
    if request.supports("text_document.document_symbol.hierarchical_document_symbol_support"):
        return tree
    return [
        {
            "name": symbol["name"],
            "kind": symbol["kind"],
            "containerName": symbol["detail"] if symbol is task else task["name"],
            "location": {"uri": request.uri, "range": symbol["range"]},
        }
        for task in tree
        for symbol in (task, *task["children"])
    ]


def _task_symbol(request: DocumentRequest, task: Task) -> Json:
    rows = filter(None, (sizes.row_at(request.snapshot, index) for index in task.entries))
    turns = [_turn_symbol(request, row) for row in rows]
    return {
        "name": f"{task.number}. {task.title}" if task.number else task.title,
        "kind": types.SymbolKind.Namespace.value,
        "detail": task.description,
        "range": {"start": turns[0]["range"]["start"], "end": turns[-1]["range"]["end"]},
        "selectionRange": turns[0]["selectionRange"],
        "children": turns,
    }


def _turn_symbol(request: DocumentRequest, row: sizes.SizeRow) -> Json:
    return {
        "name": row.title,
        "kind": _SYMBOL_KINDS.get(row.role, types.SymbolKind.Object).value,
        "detail": sizes.about(row.tokens),
        "range": request.positions.range(row.span),
        "selectionRange": request.positions.range(row.head),
        "children": _part_symbols(request, row) if len(row.entry.parts) > 1 else [],
    }


def _part_symbols(request: DocumentRequest, row: sizes.SizeRow) -> list[Json]:
    parts = request.snapshot.parts_at(request.snapshot.document.index_at(row.head.start))
    extents = [request.positions.range(part.span.shifted(row.start)) for part in parts]
    return [
        {
            "name": excerpt(f"{part.name} · {part.tool or part.role}"),
            "detail": sizes.about(request.snapshot.facts.budget.tokens_of(part.size)),
            "kind": types.SymbolKind.String.value,
            "range": extent,
            "selectionRange": extent,
        }
        for part, extent in zip(parts, extents, strict=True)
    ]


def folding_ranges(request: DocumentRequest, params: types.FoldingRangeParams) -> list[Json]:
    shows_titles = request.supports(_COLLAPSED_TEXT)
    return [
        {"startLine": fold.first_line, "endLine": fold.last_line}
        # Imports are the one kind of range that editors can fold by default.
        | ({"kind": types.FoldingRangeKind.Imports.value} if fold.starts_closed else {})
        | ({"kind": types.FoldingRangeKind.Region.value} if fold.title else {})
        | ({"collapsedText": fold.title} if fold.title and shows_titles else {})
        for fold in folds(request.snapshot)
    ]


def code_lenses(request: DocumentRequest, params: types.CodeLensParams) -> list[Json]:
    if not request.settings.code_lens:
        return []
    turns = ((at, {"title": title, "command": ""}) for at, title in sizes.lenses(request.snapshot))
    return [
        {"range": request.positions.range(Span(at, at)), "command": command}
        for at, command in sorted([*turns, *_task_lenses(request)], key=lambda lens: lens[0])
    ]


def _task_lenses(request: DocumentRequest) -> Iterator[tuple[int, Json]]:
    """They stay in sight when the task is folded, which its prompt does not."""
    for task in filter(lambda task: task.number, tasks_of(request.snapshot)):
        at = sizes.extent_of(request.snapshot.document, task.blocks.start).start
        yield at, {"title": f"Task {task.number}: {excerpt(task.title, 40)}", "command": ""}
        if task.changed_files:
            command: Json = {"title": task.touched, "command": ""}
            if request.settings.task_commands:
                argument = {"uri": request.uri, "task": task.number}
                command |= {"command": "ctxls.showTaskChanges", "arguments": [argument]}
            yield at, command
        yield at, {"title": task.extent, "command": ""}
