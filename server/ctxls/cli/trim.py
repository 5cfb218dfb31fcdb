"""`ctxls trim`."""

from heapq import nlargest
from typing import Annotated

import typer

from ctxls.analysis.tasks import find_tasks
from ctxls.analysis.trim_plan import TrimPlan, plan_trim, trim_blocks
from ctxls.cli import console
from ctxls.cli.files import report_save, save_as_json, save_repair
from ctxls.cli.options import LivePath, Output, OutputOption, TaskOption, Window
from ctxls.cli.progress import progress
from ctxls.core.errors import CtxlsError
from ctxls.store.moved_outputs import outputs_folder, write_outputs
from ctxls.workspace.guarded_save import SaveResult
from ctxls.workspace.live_file import LiveFile

# A model that trims its own context reads this list, which must not fill the room again.
_MOST_LISTED_MOVES = 10

Target = Annotated[
    str | None,
    typer.Option(
        "--to",
        metavar="SIZE",
        help="Tokens, as in 120000 or 120k, or a share of the present size, as in 50%. "
        "By default the budget must be met, and the aim is 80% of it.",
    ),
]
Deep = Annotated[
    bool,
    typer.Option(
        "--deep",
        help="Also take old thinking, long arguments and old images, and last of all long "
        "system messages and pasted blocks.",
    ),
]
BestEffort = Annotated[
    bool, typer.Option("--best-effort", help="Save what can be done, if the target cannot be met.")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only list what would move.")]


def trim(
    path: LivePath,
    to: Target = None,
    task: TaskOption = None,
    deep: Deep = False,
    best_effort: BestEffort = False,
    dry_run: DryRun = False,
    window: Window = None,
    output: OutputOption = Output.TEXT,
) -> None:
    """Move old tool outputs to files until the context fits."""
    live = LiveFile(path, window)
    snapshot = live.snapshot(live.inspect())
    folder = outputs_folder(live.path)
    if task is None:
        with progress("Planning", len(snapshot.document.blocks)) as advance:
            plan = plan_trim(snapshot, to, folder, deep=deep, advance=advance)
    elif to is None:
        plan = trim_blocks(snapshot, find_tasks(snapshot, task), folder, deep=deep)
    else:
        raise CtxlsError("A task is trimmed as a whole. Give either --task or --to.")
    is_refused = not (plan.fits or best_effort)
    saved = None
    if plan.chosen and not (is_refused or dry_run):
        with progress("Moving  ", len(plan.chosen)) as advance:
            write_outputs(plan.moves, advance)
        saved = save_repair(live, snapshot, plan.after.document)
    if output is Output.JSON:
        console.print_json(_as_json(plan, saved))
    if is_refused:
        console.refuse(f"{plan.message} Nothing was changed. {_advice(plan, deep, best_effort)}")
    if saved and not saved.succeeded:
        report_save(saved)
    if output is Output.TEXT:
        _list_moves(plan, len(plan.chosen) if dry_run else _MOST_LISTED_MOVES)
        console.show(f"{plan.message} {_advice(plan, deep, best_effort)}".rstrip())
        if saved:
            report_save(saved)
        elif plan.chosen:
            console.show("This was a dry run, so nothing was changed.")


def _as_json(plan: TrimPlan, saved: SaveResult | None) -> dict[str, object]:
    return {
        "before": plan.before.tokens,
        "after": plan.after.tokens,
        "target": plan.target,
        "fits": plan.fits,
        "message": plan.message,
        "moves": list(map(plan.describe, plan.chosen)),
        "save": saved and save_as_json(saved),
    }


def _list_moves(plan: TrimPlan, most: int) -> None:
    largest = nlargest(most, plan.chosen, key=lambda each: each.move.saved_size)
    for move in map(plan.describe, largest):
        fate = f"to {move['path']}" if move["path"] else "dropped"
        what = f"{move['label']} ({move['about']}), {move['kind']}"
        console.show(f"{what}: about {move['tokens']:,} tokens {fate}")
    if len(plan.chosen) > most:
        console.show(f"… and {len(plan.chosen) - most:,} more")


def _advice(plan: TrimPlan, deep: bool, best_effort: bool) -> str:
    if plan.fits:
        return ""
    ways = [] if deep else ["--deep takes more than tool outputs."]
    if plan.chosen and not best_effort:
        ways.append("--best-effort saves what can be done.")
    if deep and plan.before.format.name == "structured":
        ways.append("This format lets arguments, thinking and images go only with their unit.")
    return " ".join([*ways, f"`ctxls cut` deletes whole {plan.before.format.noun}s."])
