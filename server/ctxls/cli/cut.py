"""`ctxls cut`."""

from typing import Annotated

import typer

from ctxls.analysis import cuts
from ctxls.analysis.checker import check
from ctxls.analysis.tasks import find_tasks
from ctxls.cli import console
from ctxls.cli.files import report_save, save_as_json, save_repair
from ctxls.cli.options import Output, OutputOption, Reference, TaskOption, changed_file, shifted
from ctxls.core.encoding import well_formed
from ctxls.core.errors import CtxlsError
from ctxls.core.inert import counted, excerpt
from ctxls.formats.shared_rules import LOST_INSTRUCTION
from ctxls.workspace.live_file import LiveFile

_LABELS = r"(turns? ?|units? ?|u)?\d+(\W+u?\d+)?"
Labels = Annotated[
    str | None,
    typer.Argument(metavar="[A-B]", help="Labels as in `ctxls map`: 3-7, u3-u7, or just one."),
]
Note = Annotated[
    str | None, typer.Option(metavar="TEXT", help="What the model will read in their place.")
]


def cut(
    context: typer.Context,
    reference: Reference = None,
    labels: Labels = None,
    task: TaskOption = None,
    note: Note = None,
    output: OutputOption = Output.TEXT,
) -> None:
    """Delete turns or units, widened to whole tool exchanges, and leave a note."""
    if task is None:
        reference, labels = shifted(reference, labels, _LABELS)
    if (labels is None) == (task is None):
        raise CtxlsError("Say what to cut: either labels, as in 3-7, or a task, as in --task 5.")
    live = LiveFile(changed_file(context, reference))
    before = live.snapshot(live.inspect())
    note = well_formed(note) if note and note.strip() else None
    blocks = cuts.find_range(before, labels or "") if task is None else find_tasks(before, task)
    document, indexes = cuts.cut(before, blocks, note)
    after, saved = before.of(document), save_repair(live, before, document)
    entries = [entry for index in indexes if (entry := before.document.blocks[index].entry)]
    if output is Output.JSON:
        deleted = [excerpt(entry.label) for entry in entries]
        sizes = {"before": before.tokens, "after": after.tokens}
        console.print_json({"deleted": deleted, **sizes, "save": save_as_json(saved)})
    elif saved.succeeded:
        first, last = (excerpt(cuts.short_label(entries[end])) for end in (0, -1))
        what = excerpt(entries[0].label)
        if len(entries) > 1:
            what = f"{counted(len(entries), before.format.noun)} ({first}-{last})"
        console.show(
            f"Cut {what}{', and left the note' if note else ''}. The request goes from about "
            f"{before.tokens:,} to {after.tokens:,} tokens."
        )
    if output is Output.TEXT or not saved.succeeded:
        report_save(saved)
    for finding in check(after).findings:
        if finding.rule == LOST_INSTRUCTION.name:
            console.tell(f"warning: {finding.message}")
