"""The language server: the only code that knows pygls, lsprotocol or position encodings."""

import gc
import logging
import sys

# Work on other threads must hand the interpreter back quickly when a keystroke arrives.
_THREAD_SWITCH_SECONDS = 0.0003


def serve() -> int:
    """Serves over standard input and output, and returns the exit status."""
    # Loading lsprotocol makes many objects and no garbage, so collecting would only slow the start.
    gc.disable()
    from ctxls.lsp.handlers import create_server

    # pygls logs whole messages, and a context is private.
    logging.getLogger("pygls").setLevel(logging.CRITICAL + 1)
    logging.basicConfig(format="%(levelname)s %(name)s: %(message)s")
    sys.setswitchinterval(_THREAD_SWITCH_SECONDS)
    server = create_server()
    gc.freeze()
    gc.enable()
    return server.run()
