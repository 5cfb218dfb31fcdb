"""The command line."""

import gc
import os
import sys

# A large context is many long-lived objects, which the collector would visit again and again.
_ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000
_PLAIN_LISTINGS = {
    ("list", *scope, *output): (bool(scope), bool(output))
    for scope in ((), ("--all",))
    for output in ((), ("--format", "json"))
}


def main() -> None:
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    # An editor waits for the server, so it does not load the other commands first.
    if sys.argv[1:] in (["serve"], ["serve", "--stdio"]):
        from ctxls.lsp import serve

        sys.exit(serve())
    from ctxls.cli.failures import run_command

    # Loading the parser and every command would take longer than listing 500 conversations.
    if (wanted := _PLAIN_LISTINGS.get(tuple(sys.argv[1:]))) and "CTXLS_WINDOW" not in os.environ:
        from ctxls.cli.list_output import show_listing

        run_command(lambda: show_listing(*wanted, window=None))
    from ctxls.cli.app import app

    # On Windows typer expands `*`, `~` and `%NAME%` itself, which would change a prompt or a note.
    run_command(lambda: app(prog_name="ctxls", windows_expand_args=sys.argv[1:2] == ["check"]))
