"""Commands on earlier versions: `log`, `diff`, `restore`, `reapply` and `bring-back`."""

import re
import sys
import time
from typing import Annotated

import typer

from ctxls.analysis import recovery
from ctxls.analysis.differences import unified_diff
from ctxls.cli import console
from ctxls.cli.files import report_save
from ctxls.cli.options import (
    Force,
    LivePath,
    LivePathOrNewest,
    Output,
    OutputOption,
    Prefer,
    Reference,
    changed_file,
    shifted,
)
from ctxls.cli.references import live_file_for
from ctxls.core.document import AnyDocument
from ctxls.core.errors import CtxlsError
from ctxls.core.inert import counted
from ctxls.workspace import history, lost_changes, restore_plan
from ctxls.workspace.deleted import find_deleted
from ctxls.workspace.guarded_save import save
from ctxls.workspace.live_file import LiveFile
from ctxls.workspace.revision_subjects import revision_subjects

_DIFF_COLOURS = {"-": "red", "+": "green", "@": "cyan"}
# A short ID is longer than any draft's name.
_REVISION = r"\d+|d\d{1,6}|accepted"
_DELETED_TURN = r"[a-z][\w-]*\.\d+|a\d{1,6}"
Version = Annotated[str | None, typer.Argument(help="A revision's number, or `accepted`.")]


def revision_number(text: str) -> int | None:
    """None for `accepted`. `d7` is a draft that a restore replaced."""
    if text.lower() == "accepted":
        return None
    try:
        return -int(text[1:]) if re.fullmatch(r"d\d+", text) else int(text)
    except ValueError:
        raise CtxlsError(f"A revision is a number or `accepted`, not {text}.") from None


def log(path: LivePathOrNewest, output: OutputOption = Output.TEXT) -> None:
    """List the file's revisions, newest first, and say how the file stands."""
    live = LiveFile(path)
    file_state = live.inspect()
    revisions, sync_status = history.list_revisions(live, file_state), file_state.sync_status
    if file_state.problem and not revisions:
        raise file_state.problem
    subjects = revision_subjects(live)
    if output is Output.JSON:
        rows = [each._asdict() | {"about": subjects.get(each.revision, "")} for each in revisions]
        console.print_json(
            {"state": sync_status.state, "busy": sync_status.busy, "revisions": rows}
        )
        return
    console.show(f"{sync_status.state}: {sync_status.detail}", bold=True)
    if sync_status.busy:
        console.show("The agent seems to be in mid-turn.")
    if sync_status.lost_draft:
        console.show("`ctxls reapply` saves the lost edit again.")
    for each in revisions:
        when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(each.time))
        size = f"≈ {each.tokens:>9,} tokens {each.change:>+10,}"
        doubt = "" if each.accepted else "  (unconfirmed)"
        name = each.revision if each.revision >= 0 else f"d{-each.revision}"
        about = subjects.get(each.revision, "")
        console.show(f"{name:>5}  {when}  {each.kind:<10}  {size}{doubt}  {about}".rstrip())


def diff(
    reference: Reference = None,
    old: Version = None,
    new: Version = None,
    output: OutputOption = Output.TEXT,
) -> None:
    """Compare two revisions. By default, the accepted one and the file."""
    if new is None and (first := shifted(reference, None, _REVISION)[1]):
        reference, old, new = None, first, old
    path = live_file_for(reference)
    live = LiveFile(path)
    file_state = live.inspect()

    def version(name: str | None) -> tuple[str, AnyDocument]:
        if name is None:
            return str(path), file_state.document
        revision, document = history.load_revision(live, revision_number(name))
        return history.name_of(revision.number), document

    before, after = version(old or "accepted"), version(new)
    if output is Output.JSON:
        lines = list(unified_diff(before[1].text, after[1].text))
        console.print_json({"old": before[0], "new": after[0], "lines": lines})
    else:
        _show_diff(before, after)


def _show_diff(old: tuple[str, AnyDocument], new: tuple[str, AnyDocument]) -> None:
    if lines := list(unified_diff(old[1].text, new[1].text)):
        console.show(f"--- {old[0]}\n+++ {new[0]}", bold=True)
        for line in lines:
            console.show(line, _DIFF_COLOURS.get(line[0]))


def restore(
    context: typer.Context,
    reference: Reference = None,
    revision: Annotated[
        str | None, typer.Argument(metavar="N", help="A number from `ctxls log`.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    keep_new: Annotated[
        bool, typer.Option("--keep-new", help="Keep the turns that the agent has added since.")
    ] = False,
    force: Force = False,
) -> None:
    """Save a revision over the file, and show what goes."""
    reference, revision = shifted(reference, revision, _REVISION)
    if revision is None:
        raise CtxlsError("Say which revision to restore: `ctxls log` lists them.")
    path = changed_file(context, reference)
    live = LiveFile(path)
    file_state = live.inspect()
    number = history.load_revision(live, revision_number(revision))[0].number
    plan = restore_plan.plan_restore(live, file_state, number, keep_new=True)
    newer = counted(plan.kept, f"newer {live.format.noun}")
    if not keep_new and plan.kept:
        plan = restore_plan.plan_restore(live, file_state, number, keep_new=False)
        console.tell(f"This removes {newer} of the agent's, which --keep-new would keep.")
    versions = (str(path), plan.replaces), (history.name_of(number), plan.draft)
    if asks := not yes and sys.stdin.isatty():
        _show_diff(*versions)
        if not console.confirm("Restore it?"):
            console.refuse("Nothing was changed.")
    result = restore_plan.restore(live, number, keep_new=keep_new, shown=plan.replaces, force=force)
    if not asks:
        # After the save, since a reader that stops early, such as `head`, ends this process.
        _show_diff(*versions)
    report_save(result)


def reapply(path: LivePath, prefer: Prefer = None) -> None:
    """Save again the edits that the host overwrote, or dropped at a rejection or a compaction."""
    report_save(lost_changes.reapply(LiveFile(path), prefer))


def bring_back(
    context: typer.Context,
    reference: Reference = None,
    wanted: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="From the list. Without it, list them.")
    ] = None,
    force: Force = False,
    output: OutputOption = Output.TEXT,
) -> None:
    """List deleted turns, or put one back where it stood."""
    reference, wanted = shifted(reference, wanted, _DELETED_TURN)
    live = LiveFile(changed_file(context, reference) if wanted else live_file_for(reference))
    snapshot = live.snapshot(live.inspect())
    deleted = find_deleted(live, snapshot)
    if wanted is None:
        _list_deleted([recovery.describe(snapshot, each) for each in deleted], output)
        return
    chosen = next((each for each in deleted if each.id == wanted), None)
    if chosen is None:
        raise CtxlsError(
            f"Nothing deleted has the ID {wanted}. `ctxls bring-back PATH` lists them."
        )
    draft = snapshot.document.with_edits(recovery.bring_back(snapshot, chosen))
    report_save(save(live, snapshot.document, draft, force=force), output)


def _list_deleted(rows: list[dict[str, object]], output: Output) -> None:
    if output is Output.JSON:
        console.print_json({"deleted": rows})
        return
    if not rows:
        console.tell("Nothing in the history or the audit log is missing from this context.")
    for row in rows:
        about = " · ".join(str(row[key]) for key in ("label", "about") if row[key])
        console.show("{id:<10}  {role:<10}  ≈ {tokens:>7,} tokens  ".format_map(row) + about)
