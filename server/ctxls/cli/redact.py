"""`ctxls redact`."""

import sys
from functools import partial
from typing import Annotated

import typer

from ctxls.cli import console
from ctxls.cli.options import LivePath
from ctxls.cli.progress import progress
from ctxls.core.errors import CtxlsError
from ctxls.core.lines import split_lines
from ctxls.core.redaction import Redactions
from ctxls.workspace import context_redaction
from ctxls.workspace.live_file import LiveFile


def redact(
    path: LivePath,
    secrets: Annotated[
        bool, typer.Option("--secrets", help="Also every known kind of credential.")
    ] = False,
    purge: Annotated[
        bool, typer.Option("--purge", help="Also erase it from all that ctxls stores.")
    ] = False,
) -> None:
    """Keep the strings on standard input, one a line, out of every request."""
    live = LiveFile(path)
    rules = Redactions(_read_strings(may_ask=not secrets), covers_secrets=secrets)
    report = context_redaction.redact(
        live, rules, purge=purge, progress=partial(progress, "Purging")
    )
    console.show(report.message)
    raise typer.Exit(0 if report.is_complete else console.REFUSED)


def _read_strings(*, may_ask: bool) -> tuple[str, ...]:
    """They are no arguments, since other users and the shell's history can see those."""
    if sys.stdin is None or (sys.stdin.isatty() and not may_ask):
        return ()
    if sys.stdin.isatty():
        end = "Ctrl+Z and Enter" if sys.platform == "win32" else "Ctrl+D"
        console.tell(f"Type or paste one string a line, and end with {end}.")
    try:
        lines = split_lines(sys.stdin.buffer.read().decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise CtxlsError(f"The input is not UTF-8, from byte {error.start + 1}.") from None
    return tuple(filter(None, map(str.strip, lines)))
