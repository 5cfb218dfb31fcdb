"""Writes the files that tool outputs are moved to."""

from collections.abc import Iterable
from pathlib import Path

from ctxls.analysis.outputs import Move
from ctxls.core.errors import CtxlsError
from ctxls.store import disk
from ctxls.store.replacing import write_private


def write_outputs(moves: Iterable[Move]) -> None:
    for move in moves:
        try:
            write_private(Path(move.path), move.text.encode())
        except OSError as error:
            raise CtxlsError(f"Cannot write {move.path}: {disk.explain(error)}.") from error
