"""`ctxls edit`: any editor works on a private copy, and the guarded save does the rest."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from ctxls.agents.programs import for_subprocess
from ctxls.cli import console
from ctxls.cli.files import read_version, report_save
from ctxls.cli.options import EditedPath
from ctxls.core.document import AnyDocument
from ctxls.core.errors import CtxlsError
from ctxls.core.format import Side
from ctxls.core.shell import command_line
from ctxls.store import disk, places
from ctxls.store.atomic_file import write_private
from ctxls.workspace.guarded_save import SaveResult, SaveStatus, save
from ctxls.workspace.live_file import LiveFile


def edit(path: EditedPath) -> None:
    """Edit a private copy in $VISUAL or $EDITOR, then save it guarded."""
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if not editor:
        raise CtxlsError("Set $VISUAL or $EDITOR to the editor that you want.")
    live = LiveFile(path)
    file_state = live.inspect()
    original = file_state.document
    disk.make_private_directory(places.drafts())
    folder = Path(tempfile.mkdtemp(prefix=places.draft_prefix(live.path), dir=places.drafts()))
    # Editors know a live file by its folder and name.
    draft, base = folder / "clm" / live.path.name, folder / "base"
    for copy in (draft, base):
        write_private(copy, file_state.data)
    finish = command_line(["ctxls", "save", path, "--from", draft, "--base", base])
    kept = f"The draft is kept at {draft}\nTo finish: {finish}"
    try:
        result = _edit_until_saved(editor, live, original, draft)
    except (CtxlsError, OSError, ValueError) as error:
        raise CtxlsError(f"{error}\n{kept}") from error
    if result is None:
        console.refuse(kept)
    shutil.rmtree(folder)
    report_save(result)


def editor_command(editor: str) -> list[str]:
    if sys.platform != "win32":
        return shlex.split(editor)
    # A backslash is part of a path here, and only double quotes group words.
    lexer = shlex.shlex(editor, posix=True)
    lexer.whitespace_split, lexer.escape, lexer.commenters, lexer.quotes = True, "", "", '"'
    program, *arguments = lexer
    # Windows starts a script such as `code.cmd` only by its full name.
    return [shutil.which(program) or program, *arguments]


def _edit_until_saved(
    editor: str, live: LiveFile, base: AnyDocument, draft: Path
) -> SaveResult | None:
    while True:
        command = for_subprocess([*editor_command(editor), str(draft)])
        if status := subprocess.run(command, check=False).returncode:
            console.tell(f"The editor ended with status {status}, so nothing was saved.")
            return None
        result = save(live, base, read_version(live, draft))
        if result.succeeded:
            return result
        console.tell(result.message)
        if result.status is SaveStatus.CONFLICT:
            console.tell(
                f"Add --prefer {Side.MINE} or --prefer {Side.THEIRS} to `ctxls save` to settle it."
            )
        if not console.confirm("Open the draft again?"):
            return None
