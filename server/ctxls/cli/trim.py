"""`ctxls trim`."""

from typing import Annotated

import typer

from ctxls.analysis.trimming import plan_trim
from ctxls.cli import console
from ctxls.cli.files import report_save, save_repair
from ctxls.cli.options import LivePath, Window
from ctxls.workspace.live_file import LiveFile
from ctxls.workspace.outputs import outputs_folder, write_outputs


def trim(
    path: LivePath,
    to: Annotated[
        int | None, typer.Option(min=1, metavar="TOKENS", help="By default, the budget.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would move.")] = False,
    window: Window = None,
) -> None:
    """Move the largest old tool outputs to files until the context fits."""
    live = LiveFile(path, window)
    snapshot = live.snapshot(live.look())
    plan = plan_trim(snapshot, to, outputs_folder(live.path))
    if not plan.fits:
        console.refuse(f"{plan.message} Nothing was changed.")
    for move in plan.moves:
        tokens = snapshot.facts.budget.tokens_of(move.saved_size)
        console.show(f"{move.label}: about {tokens:,} tokens to {move.path}")
    console.show(plan.message)
    if plan.moves and not dry_run:
        write_outputs(plan.moves)
        report_save(save_repair(live, snapshot, plan.after.document))
