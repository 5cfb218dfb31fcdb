"""The one place where a failure becomes an exit status."""

import io
import os
import sys
from collections.abc import Callable

from ctxls.cli import console
from ctxls.core.errors import CtxlsError, describe_bug
from ctxls.store import disk


def run_command(command: Callable[[], object]) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # On Windows a pipe or a file would get CRLF, and a code page that lacks most letters.
            if sys.platform == "win32" and not stream.isatty():
                stream.reconfigure(encoding="utf-8", newline="\n")
            stream.reconfigure(errors="backslashreplace")
    try:
        command()
        sys.stdout.flush()
        sys.exit(0)
    except BrokenPipeError:
        # The reader has had enough. Python would try to flush again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(console.REFUSED)
    except CtxlsError as error:
        message = str(error)
    except OSError as error:
        message = f"{error.filename or 'I/O'}: {disk.explain(error)}."
    except MemoryError:
        message = "There is not enough memory for this file."
    except Exception as error:
        message = f"ctxls has a bug: {describe_bug(error)}"
    console.tell(f"error: {message}")
    sys.exit(console.COULD_NOT_RUN)
