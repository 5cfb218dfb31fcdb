"""The command line."""

import sys


def main() -> None:
    # An editor waits for the server, so it does not load the other commands first.
    if sys.argv[1:] in (["serve"], ["serve", "--stdio"]):
        from ctxls.lsp import serve

        sys.exit(serve())
    from ctxls.cli.app import run

    run()
