"""The command line."""

import gc
import sys

# A large context is many long-lived objects, which the collector would visit again and again.
_ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000


def main() -> None:
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    # An editor waits for the server, so it does not load the other commands first.
    if sys.argv[1:] in (["serve"], ["serve", "--stdio"]):
        from ctxls.lsp import serve

        sys.exit(serve())
    from ctxls.cli.app import run

    run()
