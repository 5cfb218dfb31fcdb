"""What `ctxls list` prints."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ctxls.cli import console
from ctxls.core.inert import excerpt
from ctxls.hosts.locations import possible_live_files
from ctxls.store.conversations import stored_folders
from ctxls.workspace.saved.catalogue import ListedSaved, list_saved

if TYPE_CHECKING:
    from ctxls.workspace.live_contexts import ListedContext


def show_listing(everywhere: bool, as_json: bool, window: int | None) -> None:
    contexts, saved = _contexts(window), list_saved(None if everywhere else [Path.cwd()])
    if as_json:
        rows = [context.as_json() for context in contexts]
        console.print_json({"contexts": rows, "saved": [each._asdict() for each in saved]})
        return
    for context in contexts:
        _show_context(context)
    if saved:
        console.show("\n" * bool(contexts) + "Saved conversations", bold=True)
        console.show("\n".join(_saved_lines(saved, with_project=everywhere)))
    elif not contexts:
        elsewhere = "" if everywhere else " `ctxls list --all` looks in other projects too."
        console.tell(
            f"No live context was found, and no saved conversation.{elsewhere} "
            "`ctxls demo DIR` makes one to try."
        )


def _contexts(window: int | None) -> "list[ListedContext]":
    if not (stored_folders() or any(possible_live_files())):
        return []
    from ctxls.workspace.live_contexts import list_contexts

    return list_contexts(window)


def _saved_lines(saved: Sequence[ListedSaved], *, with_project: bool) -> Iterator[str]:
    listed, children = {each.id for each in saved}, defaultdict(list)
    for each in saved:
        children[each.parent if each.parent in listed else None].append(each)
    waiting = [(each, 0) for each in reversed(children[None])]
    while waiting:
        each, depth = waiting.pop()
        waiting += [(child, depth + 1) for child in reversed(children.pop(each.id, []))]
        kind = f"{'  ' * depth}subagent{'' if depth else f' of {each.parent}'}: " * bool(
            each.parent
        )
        place = f"  ({excerpt(each.project or 'unknown project', 100)})" * (
            with_project and not depth
        )
        age = _age(time.time() - each.modified)
        yield f"{each.id}  {each.agent:<8}  {age:>10}  {kind}{each.title}{place}"


def _show_context(context: "ListedContext") -> None:
    fill = f" ({context.tokens / context.limit:.0%} full)" if context.limit else ""
    project = excerpt(context.project or "unknown project", 100)
    console.show(context.path.replace("\n", "\\n"), bold=True)
    console.show(f"  {context.id}  {project}: {excerpt(context.prompt, 80)}")
    facts = [*_owner(context), *_condition(context), f"about {context.tokens:,} tokens{fill}"]
    console.show(f"  {', '.join(facts)}, {_age(time.time() - context.modified)}")
    if context.refusal:
        console.show(f"  The provider refuses it: {context.refusal}")
    if context.parent:
        console.show(f"  Started by {excerpt(context.parent, 400)}")


def _owner(context: "ListedContext") -> list[str]:
    name = excerpt(context.agent or context.host) + (" subagent" if context.subagent else "")
    return [name, context.model] if context.model else [name]


def _condition(context: "ListedContext") -> list[str]:
    flow = context.flow
    words = {
        "stuck": context.refusal is not None,
        "request held": flow.held,
        "paused": flow.paused and not flow.held,
        "running": flow.is_running and not flow.paused,
        "over budget": context.is_over_budget,
    }
    return [*(word for word, applies in words.items() if applies), context.state]


def _age(seconds: float) -> str:
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= length:
            return f"{int(seconds // length)} {unit} ago"
    return "just now"
