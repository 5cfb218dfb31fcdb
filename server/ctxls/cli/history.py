"""Commands on earlier versions: `log`, `diff`, `restore` and `reapply`."""

import re
import sys
import time
from typing import Annotated

import typer

from ctxls.analysis.differences import unified_diff
from ctxls.cli import console
from ctxls.cli.files import report_save
from ctxls.cli.locating import newest_live_file
from ctxls.cli.options import Force, LivePath, LivePathOrNewest, Output, OutputOption, Prefer
from ctxls.core.document import AnyDocument
from ctxls.core.errors import CtxlsError
from ctxls.workspace import history
from ctxls.workspace.live_file import LiveFile
from ctxls.workspace.saving import save

_DIFF_COLOURS = {"-": "red", "+": "green", "@": "cyan"}
Version = Annotated[str | None, typer.Argument(help="A revision's number, or `accepted`.")]


def revision_number(text: str) -> int | None:
    """None for `accepted`."""
    if text.lower() == "accepted":
        return None
    try:
        return int(text)
    except ValueError:
        raise CtxlsError(f"A revision is a number or `accepted`, not {text}.") from None


def log(path: LivePathOrNewest, output: OutputOption = Output.TEXT) -> None:
    """List the file's revisions, newest first, and say how the file stands."""
    live = LiveFile(path)
    file_state = live.inspect()
    revisions, sync_status = history.list_revisions(live, file_state), file_state.sync_status
    if file_state.problem and not revisions:
        raise file_state.problem
    if output is Output.JSON:
        rows = [revision._asdict() for revision in revisions]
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
        console.show(f"{each.revision:>5}  {when}  {each.kind:<8}  {size}{doubt}")


def diff(
    path: LivePathOrNewest,
    old: Version = None,
    new: Version = None,
    output: OutputOption = Output.TEXT,
) -> None:
    """Compare two revisions. By default, the accepted one and the file."""
    if new is None and not path.exists() and re.fullmatch(r"\d+|accepted", str(path)):
        path, old, new = newest_live_file(), str(path), old
    live = LiveFile(path)
    file_state = live.inspect()

    def version(name: str | None) -> tuple[str, AnyDocument]:
        if name is None:
            return str(path), file_state.document
        revision, document = history.load_revision(live, revision_number(name))
        return f"revision {revision.number}", document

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
    path: LivePath,
    revision: Annotated[str, typer.Argument(metavar="N", help="A number from `ctxls log`.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    force: Force = False,
) -> None:
    """Save a revision over the file, after showing what goes."""
    live = LiveFile(path)
    file_state = live.inspect()
    number = history.load_revision(live, revision_number(revision))[0].number
    draft = history.restored(live, file_state, number)
    _show_diff((str(path), file_state.document), (f"revision {number}", draft))
    if not yes and sys.stdin.isatty() and not console.confirm("Restore it?"):
        console.refuse("Nothing was changed.")
    report_save(save(live, file_state.document, draft, force=force))


def reapply(path: LivePath, prefer: Prefer = None) -> None:
    """Save again the edits that the host overwrote, or dropped at a rejection."""
    report_save(history.reapply(LiveFile(path), prefer))
