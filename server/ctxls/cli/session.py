"""`ctxls session`: the engine, for agents in any language. It is loaded only when it is used."""

import json
import sys
from collections.abc import Callable
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ctxls.cli.console import print_json, refuse, show, tell
from ctxls.cli.options import Directory, DirectoryOrNewest, SelfEdit
from ctxls.core import exact_json
from ctxls.core.errors import CtxlsError, MalformedMessageError
from ctxls.core.inert import counted
from ctxls.store import disk

if TYPE_CHECKING:
    from ctxls.engine import Message, Request, Session

app = typer.Typer(help="Run a session: the host's side of a live file.", no_args_is_help=True)
_MOST_NAMED_LINES = 5


class DocumentChoice(StrEnum):
    TEXT = "text"
    STRUCTURED = "structured"


class OnInvalid(StrEnum):
    FALLBACK = "fallback"
    STOP = "stop"


@app.command()
def new(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="The session's directory.")],
    document: Annotated[
        DocumentChoice, typer.Option(help="The live file's format.")
    ] = DocumentChoice.TEXT,
    window: Annotated[int | None, typer.Option(min=1, help="The model's window in tokens.")] = None,
    headroom: Annotated[int | None, typer.Option(min=0, help="Tokens kept for output.")] = None,
    on_invalid: Annotated[
        OnInvalid | None, typer.Option(help="What a structured session does with an invalid file.")
    ] = None,
    from_log: Annotated[Path | None, typer.Option(help="A Prime Agent or Pi log.")] = None,
    settings: Annotated[
        list[Path] | None,
        typer.Option(help="Enable editing only if this file does. Repeat it, global first."),
    ] = None,
    dialect: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="For an agent that owns its history and calls `sync`: anthropic, gemini, "
            "openai-chat, openai-responses, pi or pydantic-ai.",
        ),
    ] = None,
    self_edit: SelfEdit = False,
) -> None:
    """Make a session, and print its live file's path."""
    from ctxls.engine import Session, is_enabled

    session = Session.create(
        directory,
        document=document.value,
        enabled=is_enabled(*settings) if settings else True,
        window=window,
        headroom=headroom,
        on_invalid=on_invalid.value if on_invalid else None,
        messages=_read_log(from_log) if from_log else (),
        dialect=dialect and dialect.strip().lower(),
        self_edit=self_edit,
    )
    if session.enabled:
        show(str(session.path))
    else:
        tell("The settings do not enable editing, so this session has no live file.")


@app.command()
def append(directory: Directory) -> None:
    """Append the messages on standard input, one JSON object a line."""
    from ctxls.dialects.pi_schema import validate_message

    session, messages = _open(directory), []
    for number, line in enumerate(_read_input().splitlines(), 1):
        place = f"Line {number} of the input"
        if text := _decode(line, place).strip():
            messages.append(_parse(text, place))
            try:
                validate_message(messages[-1])
            except MalformedMessageError as error:
                raise CtxlsError(f"{place}: {error} Nothing was appended.") from error
    appended = session.append(*messages)
    if problem := appended.problem:
        tell(f"warning: the messages are stored, but the live file needs repair: {problem}")


Instructions = Annotated[
    Path | None, typer.Option(help="The fixed instructions, to count in the budget.")
]
Tools = Annotated[
    Path | None, typer.Option(help="A JSON array of tool schemas, to count in the budget.")
]


@app.command()
def sync(
    directory: Directory,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="The model's name.")] = None,
    instructions: Instructions = None,
    tools: Tools = None,
) -> None:
    """Read the whole history as one JSON array, and print the request to send."""
    session, fixed = _open(directory), _read_fixed_input(instructions, tools)
    history = _parse(_decode(_read_input(), "The input"), "The input")
    _print_request(lambda: session.sync(history, model=model, **fixed))


@app.command("next")
def next_request(
    directory: Directory, instructions: Instructions = None, tools: Tools = None
) -> None:
    """A request boundary: print the revision, tokens and messages of the next request."""
    fixed = _read_fixed_input(instructions, tools)
    _print_request(lambda: _open(directory).next_request(**fixed))


def _read_fixed_input(instructions: Path | None, tools: Path | None) -> dict[str, Any]:
    schemas = _parse(_read_text(tools), str(tools)) if tools else None
    if tools and not (isinstance(schemas, list) and all(type(s) is dict for s in schemas)):
        raise CtxlsError(f"{tools} must hold a JSON array of objects.")
    return {"instructions": _read_text(instructions) if instructions else None, "tools": schemas}


def _print_request(cross_boundary: "Callable[[], Request]") -> None:
    from ctxls.dialects.table import DIALECTS
    from ctxls.engine import InvalidContextError, OverBudgetError

    try:
        request = cross_boundary()
    except (InvalidContextError, OverBudgetError) as error:
        refuse(str(error))
    if request.notice:
        tell(f"warning: {request.notice}")
    # An edited message of this dialect comes back as the framework's own object.
    messages = DIALECTS["pydantic-ai"].to_wire(request.messages)
    print_json({"revision": request.revision, "tokens": request.tokens, "messages": messages})


@app.command()
def propose(directory: Directory) -> None:
    """Run the `context_edit` call whose arguments are on standard input, and print its result."""
    from ctxls.engine import UnsupportedOperationError

    session = _open(directory)
    try:
        proposed = session.context_edit(_parse(_decode(_read_input(), "The input"), "The input"))
    except UnsupportedOperationError as error:
        refuse(str(error))
    print_json(asdict(proposed))
    if not proposed.staged:
        refuse(proposed.text)


@app.command()
def prompt(directory: DirectoryOrNewest) -> None:
    """Print, as JSON, the prompt text and the tools to give the model."""
    session = _open(directory)
    print_json({"prompt": session.prompt, "tools": session.tools})


@app.command()
def reset(directory: Directory) -> None:
    """Drop every edit. A text session without a dialect cannot."""
    from ctxls.engine import UnsupportedOperationError

    try:
        _open(directory).reset()
    except UnsupportedOperationError as error:
        refuse(str(error))


@app.command()
def view(directory: DirectoryOrNewest) -> None:
    """Print the accepted context."""
    show(_open(directory).view().removesuffix("\n"))


@app.command()
def audit(directory: DirectoryOrNewest) -> None:
    """Print the original messages as JSON Lines."""
    for message in _open(directory).audit():
        print_json(message)


@app.command()
def status(directory: DirectoryOrNewest) -> None:
    """Print the session's state as JSON."""
    print_json(asdict(_open(directory).status()))


def _open(directory: Path) -> "Session":
    from ctxls.engine import Session

    return Session.open(directory)


def _read_log(path: Path) -> "list[Message]":
    from ctxls.hosts.log_branch import read_branch

    branch = read_branch(path)
    if not branch.is_log:
        raise CtxlsError(
            f"{path} is not a Prime Agent or Pi log: it has no `session` or `message` row in "
            "UTF-8. For bare messages, one a line, use `ctxls session append`."
        )
    _warn_of_skipped(branch.unreadable_lines, "unreadable line", f"of {path}")
    _warn_of_skipped(branch.unknown_lines, "line", f"of {path} with an unsupported type or role")
    if not branch.messages:
        tell(f"warning: {path} holds no message.")
    return branch.messages


def _warn_of_skipped(lines: list[int], noun: str, place: str) -> None:
    if lines:
        named = ", ".join(map(str, lines[:_MOST_NAMED_LINES]))
        more = " and more" if len(lines) > _MOST_NAMED_LINES else ""
        tell(f"warning: skipped {counted(len(lines), noun)} {place}: {named}{more}")


def _read_input() -> bytes:
    return sys.stdin.buffer.read()


def _read_text(path: Path) -> str:
    return _decode(disk.read(path)[0], str(path))


def _decode(data: bytes, place: str) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise CtxlsError(f"{place} is not UTF-8, from byte {error.start + 1}.") from error


def _parse(text: str, place: str) -> Any:
    try:
        return exact_json.loads(text)
    except json.JSONDecodeError as error:
        raise CtxlsError(
            f"{place} is not JSON: {error.msg}, at character {error.pos + 1}."
        ) from None
    except (ValueError, RecursionError) as error:
        raise CtxlsError(f"{place} is not JSON that can be read: {error}.") from error
