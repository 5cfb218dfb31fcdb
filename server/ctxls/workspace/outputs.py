"""Writes and reads the files that parts of a context are moved to."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path

from ctxls.analysis.outputs import PartMove
from ctxls.core.errors import CtxlsError
from ctxls.core.moved_files import MovedFile
from ctxls.core.secrets import find_secrets, mask_secrets
from ctxls.store import disk, places
from ctxls.store.replacing import write_private

# Each write waits for the disk, and a file system commits those that wait together at once.
_PARALLEL_WRITES = 8
_HEAD_CHARACTERS = 1000
_REMEMBERED_FILES = 1 << 15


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


def read_output(path: str) -> str:
    return disk.read(Path(path))[0].decode(errors="replace")


def moved_file(name: str) -> MovedFile | None:
    path = places.all_moved_outputs() / name
    try:
        status = path.stat()
        return _describe(str(path), status.st_size, status.st_mtime_ns)
    except (OSError, disk.UnreadableFileError):
        return None


@lru_cache(_REMEMBERED_FILES)
def _describe(path: str, size: int, modified: int) -> MovedFile:
    """`modified` only tells the cache when to read the file again."""
    text = read_output(path) if path.endswith((".txt", ".json")) else ""
    secrets = find_secrets(text)
    head = (mask_secrets(text) if secrets else text)[:_HEAD_CHARACTERS]
    return MovedFile(path, size, head, secrets)
