"""Writes the files that parts of a context are moved to."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ctxls.analysis.outputs import PartMove
from ctxls.core.errors import CtxlsError
from ctxls.store import disk, places
from ctxls.store.replacing import write_private

# Each write waits for the disk, and a file system commits those that wait together at once.
_PARALLEL_WRITES = 8


def outputs_folder(live_file: Path | None) -> str:
    return f"{places.moved_outputs(live_file or Path('untitled'))}{os.sep}"


def write_outputs(moves: Iterable[PartMove], advance: Callable[[], object] = lambda: None) -> None:
    """`advance` is called once for each move."""
    with ThreadPoolExecutor(_PARALLEL_WRITES) as pool:
        for _ in pool.map(_write, moves):
            advance()


def _write(move: PartMove) -> None:
    for path, data in move.files.items():
        try:
            write_private(Path(path), data)
        except OSError as error:
            raise CtxlsError(f"Cannot write {path}: {disk.explain(error)}.") from error
