"""Where each host's live files lie. It loads no host, so a listing with none starts quickly."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ctxls.hosts import prime_files
from ctxls.store import places

CLEARHEAD_PATTERNS = ("clearhead-*/CONTEXT.json", "pi-context-tidy-*/CONTEXT.json")


def possible_live_files() -> Iterator[Path]:
    for note in places.session_notes().glob("[!.]*"):
        with suppress(OSError, ValueError):
            yield Path(json.loads(note.read_bytes()))
    yield from prime_files.find_live_files()
    for pattern in CLEARHEAD_PATTERNS:
        yield from Path(tempfile.gettempdir()).glob(pattern)
