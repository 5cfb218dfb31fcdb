"""Writes the files that tool outputs are moved to."""

import os
from collections.abc import Iterable
from pathlib import Path

from ctxls.analysis.outputs import Move
from ctxls.core.errors import CtxlsError
from ctxls.store import disk, places
from ctxls.store.replacing import write_private


def outputs_folder(live_file: Path | None) -> str:
    return f"{places.moved_outputs(live_file or Path('untitled'))}{os.sep}"


def write_outputs(moves: Iterable[Move]) -> None:
    for move in moves:
        try:
            write_private(Path(move.path), move.text.encode())
        except OSError as error:
            raise CtxlsError(f"Cannot write {move.path}: {disk.explain(error)}.") from error
