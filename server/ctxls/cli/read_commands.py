"""Commands that only read: `show`, `list` and `rule`."""

import sys
from difflib import get_close_matches
from enum import StrEnum
from typing import Annotated

import typer

from ctxls.analysis.checker import check
from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.analysis.tasks import find_tasks
from ctxls.analysis.transcript import ReadableText, changes_transcript, transcript, within
from ctxls.cli import console
from ctxls.cli.files import snapshot_with_baselines
from ctxls.cli.history import revision_number
from ctxls.cli.options import Baselines, LivePathOrNewest, Output, OutputOption, TaskOption, Window
from ctxls.core.encoding import encode
from ctxls.core.errors import CtxlsError
from ctxls.core.facts import Facts
from ctxls.core.findings import Verdict
from ctxls.workspace import history
from ctxls.workspace.live_file import LiveFile

_CALL_COLOURS = {"[": "cyan", "-": "red", "+": "green"}


class ShowOutput(StrEnum):
    TEXT = "text"
    JSON = "json"
    SOURCE = "source"


def show(
    path: LivePathOrNewest,
    revision: Annotated[
        str | None, typer.Option(metavar="N|accepted", help="Not the file.")
    ] = None,
    output: Annotated[
        ShowOutput, typer.Option("--format", help="`source` prints the file's own text.")
    ] = ShowOutput.TEXT,
    baselines: Baselines = None,
    task: TaskOption = None,
    changes: Annotated[
        bool, typer.Option("--changes", help="Only the prompts, the edits and the written files.")
    ] = False,
) -> None:
    """Print the messages that the model would get from the file, or from a revision."""
    live = LiveFile(path)
    file_state = live.inspect(record=not baselines)
    if revision is None:
        snapshot = snapshot_with_baselines(live, file_state, baselines)
        report, document = check(snapshot), snapshot.document
        if report.read_only:
            raise CtxlsError(report.skipped[-1])
        if errors := report.errors:
            line = document.line_at(errors[0].span.start) + 1
            console.refuse(f"{path}:{line}: {errors[0].rule}: {errors[0].message}")
        messages = history.model_messages(None if baselines else live, snapshot)
        number = file_state.sync_status.revision if report.verdict is Verdict.UNCHANGED else None
        size = snapshot.size
    else:
        found, document = history.load_revision(live, revision_number(revision))
        messages, number = history.revision_messages(live, found.number), found.number
        size = found.size
    tokens = file_state.sync_status.facts.budget.request_tokens(size)
    blocks = range(len(document.blocks))
    if task is not None:
        blocks = find_tasks(DocumentSnapshot(live.format, document, Facts()), task)
        messages = within(messages, blocks)
    if changes and output is not ShowOutput.TEXT:
        raise CtxlsError("--changes goes only with --format text.")
    text = "".join(document.texts()[blocks.start : blocks.stop])
    if output is ShowOutput.JSON:
        plain = [each.message.as_json() for each in messages]
        console.print_json({"revision": number, "tokens": tokens, "messages": plain})
    elif output is ShowOutput.TEXT:
        source = "The file as it stands" if number is None else f"Revision {number}"
        console.show(f"{source}: about {tokens:,} tokens\n", bold=True)
        _show_transcript(
            changes_transcript(document, messages) if changes else transcript(messages)
        )
    elif sys.stdout.isatty():
        console.show(text)
    else:
        sys.stdout.buffer.write(encode(text))


def _show_transcript(shown: ReadableText) -> None:
    if not sys.stdout.isatty():
        console.show(shown.text)
        return
    lines, is_in_call = shown.text.split("\n"), False
    for number, line in enumerate(lines):
        is_in_call = line.startswith("    [call] ") or (is_in_call and line.startswith(" " * 6))
        if number in shown.headings:
            lines[number] = typer.style(line, bold=True)
        elif is_in_call:
            lines[number] = typer.style(line, _CALL_COLOURS.get(line[4:].removeprefix("  ")[:1]))
    # A transcript is inert already, so only our own colours are active.
    typer.echo("\n".join(lines))


def list_(
    everywhere: Annotated[
        bool, typer.Option("--all", help="The saved conversations of every project.")
    ] = False,
    output: OutputOption = Output.TEXT,
    window: Window = None,
) -> None:
    """List the live contexts, and this project's saved conversations, newest first."""
    from ctxls.cli.list_output import show_listing

    show_listing(everywhere, output is Output.JSON, window)


def rule(
    name: Annotated[str | None, typer.Argument(help="Without it, list them all.")] = None,
) -> None:
    """Explain a rule."""
    from ctxls.formats.reference import RULES, describe_rule

    if name is None:
        for each in sorted(RULES):
            console.show(f"{each:26}{RULES[each].severity}")
    elif name.lower() in RULES:
        console.show(describe_rule(RULES[name.lower()], heading="#"))
    else:
        near = " or ".join(get_close_matches(name.lower(), RULES, 2))
        advice = f"Did you mean {near}?" if near else "`ctxls rule` lists them."
        raise CtxlsError(f"There is no rule named {name}. {advice}")
