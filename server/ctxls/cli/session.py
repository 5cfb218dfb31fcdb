"""`ctxls session`: the engine, for agents in any language."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from ctxls.cli.console import print_json, refuse, tell
from ctxls.core.errors import CtxlsError
from ctxls.engine import Session, SessionError
from ctxls.hosts.agent_log import AgentLog

app = typer.Typer(help="Run a session: the host's side of a live file.", no_args_is_help=True)
Directory = Annotated[Path, typer.Argument(metavar="DIR", help="The session's directory.")]


@app.command()
def new(
    directory: Directory,
    window: Annotated[int | None, typer.Option(min=1, help="The model's window in tokens.")] = None,
    from_log: Annotated[Path | None, typer.Option(help="A Prime Agent or Pi log.")] = None,
) -> None:
    """Make a session, and print its live file's path."""
    messages = []
    if from_log:
        log = AgentLog(from_log)
        log.refresh()
        messages = list(log.messages())
    session = Session.create(directory, window=window)
    session.append(*messages)
    print(session.path)


@app.command()
def append(directory: Directory) -> None:
    """Append the messages on standard input, one JSON object a line."""
    session = Session.open(directory)
    messages = []
    for number, line in enumerate(sys.stdin.buffer, 1):
        try:
            messages += [json.loads(line.decode("utf-8-sig"))] if line.strip() else []
        except (ValueError, RecursionError) as error:
            raise CtxlsError(f"Line {number} of the input is not JSON: {error}.") from error
    if problem := session.append(*messages).problem:
        tell(f"warning: the messages are stored, and will appear after this is repaired: {problem}")


@app.command("next")
def next_request(directory: Directory) -> None:
    """A request boundary: print the revision, tokens and messages of the next request."""
    session = Session.open(directory)
    try:
        print_json(asdict(session.next_request()))
    except SessionError as error:
        refuse(str(error))


@app.command()
def audit(directory: Directory) -> None:
    """Print the original messages as JSON Lines."""
    for message in Session.open(directory).audit():
        print_json(message)


@app.command()
def status(directory: Directory) -> None:
    """Print the session's state as JSON."""
    print_json(asdict(Session.open(directory).status()))
