"""`ctxls map`. Its text has a bounded length, since a model may read it."""

import shutil
import sys
from collections.abc import Iterator, Sequence
from heapq import nlargest
from typing import Annotated, Any, NamedTuple

import typer

from ctxls.analysis import sizes
from ctxls.analysis.context_map import context_map
from ctxls.analysis.cuts import short_label
from ctxls.analysis.sizes import SizeRow
from ctxls.cli import console
from ctxls.cli.options import LivePathOrNewest, Output, OutputOption, Window
from ctxls.core.inert import counted, excerpt
from ctxls.workspace.history import list_revisions
from ctxls.workspace.live_file import LiveFile

_MOST_TOOLS = 6
_MOST_TURNS = 10
_MOST_TASKS = 8
_BAR_WIDTH = 10
_EIGHTHS = " ▏▎▍▌▋▊▉█"


class _Line(NamedTuple):
    name: str
    tokens: int
    detail: str = ""
    files: str = ""


def map_(
    path: LivePathOrNewest,
    every_task: Annotated[
        bool, typer.Option("--tasks", help="List every task, and nothing else.")
    ] = False,
    window: Window = None,
    output: OutputOption = Output.TEXT,
) -> None:
    """Show what fills a context: by kind of part, by tool, and its largest turns and tasks."""
    live = LiveFile(path, window)
    file_state = live.inspect()
    snapshot = live.snapshot(file_state)
    totals = context_map(snapshot)
    if output is Output.JSON:
        history = [] if snapshot.facts.gaps else list_revisions(live, file_state)
        console.print_json(totals | {"history": [revision._asdict() for revision in history]})
        return
    rows, noun = list(sizes.rows(snapshot)), snapshot.format.noun
    console.show(_heading(totals, rows, noun), bold=True)
    if totals["limitSource"]:
        console.show(totals["limitSource"])
    largest = nlargest(_MOST_TURNS, rows, key=lambda row: row.tokens)
    tasks = list(_tasks(totals["tasks"], rows))
    large_tasks = nlargest(_MOST_TASKS, tasks, key=lambda task: task.tokens)
    sections = {
        "By kind": _kinds(totals),
        "By tool": _tools(totals["tools"]),
        f"Largest {noun}s": [_Line(row.label, row.tokens, row.name) for row in largest],
        f"Largest of {counted(len(tasks), 'task')}, which --tasks lists": [
            task for task in tasks if task in large_tasks and len(tasks) > 1
        ],
    }
    if every_task:
        sections = {"Tasks, each from one prompt to the next": tasks}
    width = max((len(line.name) for lines in sections.values() for line in lines), default=0)
    for title, lines in sections.items():
        if lines:
            console.show(f"\n{title}", bold=True)
            _show_lines(lines, width, max(totals["tokens"], 1))


def _heading(totals: dict[str, Any], rows: Sequence[SizeRow], noun: str) -> str:
    tokens, limit = totals["tokens"], totals["limit"]
    size = f"About {tokens:,} tokens"
    if limit:
        size = f"About {tokens:,} of the {limit:,} tokens that fit ({tokens / limit:.0%})"
    labels = f" ({_range(rows)})" if rows else ""
    budget = "" if limit else " The window is unknown."
    return f"{size}, in {counted(len(rows), noun)}{labels}.{budget}"


def _range(rows: Sequence[SizeRow]) -> str:
    ends = rows[:1] if len(rows) == 1 else (rows[0], rows[-1])
    return "-".join(excerpt(short_label(row.entry), 24) for row in ends)


def _kinds(totals: dict[str, Any]) -> list[_Line]:
    lines = [_Line(k["kind"], k["tokens"], counted(k["parts"], "part")) for k in totals["kinds"]]
    fixed = _Line("fixed", totals["fixed"], "instructions and tool definitions")
    return [*lines, fixed] if fixed.tokens else lines


def _tools(tools: Sequence[dict[str, Any]]) -> list[_Line]:
    lines = [_Line(t["tool"], t["tokens"], counted(t["calls"], "call")) for t in tools]
    if len(lines) > _MOST_TOOLS + 1:
        rest = lines[_MOST_TOOLS:]
        lines[_MOST_TOOLS:] = [_Line(f"{len(rest):,} others", sum(line.tokens for line in rest))]
    return lines


def _tasks(tasks: Sequence[dict[str, Any]], rows: Sequence[SizeRow]) -> Iterator[_Line]:
    """Named by their numbers and their ranges, either of which `cut` takes."""
    for task in tasks:
        labels = _range(rows[task["firstEntry"] : task["firstEntry"] + task["entryCount"]])
        name = f"task {task['number']} ({labels})"
        yield _Line(name, task["tokens"], task["title"], task["touched"])


def _show_lines(lines: Sequence[_Line], width: int, total: int) -> None:
    largest = max(1, *(line.tokens for line in lines))
    for name, tokens, detail, files in lines:
        figures = f"  {name:{width}} {tokens:>9,} {tokens / total:4.0%}  "
        if not sys.stdout.isatty():
            console.show(f"{figures}{' · '.join(filter(None, [detail, files]))}".rstrip())
            continue
        room = max(shutil.get_terminal_size().columns - len(figures) - _BAR_WIDTH - 2, 10)
        bar = typer.style(_bar(tokens / largest).ljust(_BAR_WIDTH), fg="cyan")
        # Every text here is an excerpt already, so only our own colour is active.
        typer.echo(f"{figures}{bar} {excerpt(detail, room)}".rstrip())
        if files:
            margin = " " * (len(figures) + _BAR_WIDTH + 1)
            typer.echo(margin + typer.style(excerpt(files, room), dim=True))


def _bar(share: float) -> str:
    whole, eighths = divmod(max(round(share * _BAR_WIDTH * 8), 1), 8)
    if not sys.stdout.encoding.lower().startswith("utf"):
        return "#" * max(whole, 1)
    return (_EIGHTHS[-1] * whole + _EIGHTHS[eighths]).rstrip()
