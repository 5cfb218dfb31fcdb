"""Results go to standard output, and messages to standard error. Both stay inert.

typer is loaded only where it is needed, since a plain listing does without it.
"""

import sys
from typing import NoReturn

from ctxls.core import exact_json
from ctxls.core.inert import visible

REFUSED = 1
COULD_NOT_RUN = 2


def show(text: str, colour: str | None = None, *, bold: bool = False) -> None:
    if (colour or bold) and sys.stdout.isatty():
        import typer

        typer.secho(visible(text), fg=colour, bold=bold or None)
    else:
        print(visible(text), flush=True)


def print_json(value: object) -> None:
    print(exact_json.writer()(value))


def tell(message: str) -> None:
    print(visible(message), file=sys.stderr)


def refuse(message: str) -> NoReturn:
    tell(message)
    import typer

    raise typer.Exit(REFUSED)


def confirm(question: str) -> bool:
    """With nobody there to answer, the answer is no."""
    import typer

    try:
        return typer.confirm(question, default=True, err=True)
    except typer.Abort:
        return False
