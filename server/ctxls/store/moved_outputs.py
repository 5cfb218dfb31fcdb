"""Writes the files that parts of a context are moved to."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from ctxls.analysis.outputs import PartMove
from ctxls.core.errors import CtxlsError
from ctxls.store import disk, places
from ctxls.store.atomic_file import write_private

# Each sync waits for the disk, and a file system commits those that wait together at once.
_PARALLEL_SYNCS = 8


def outputs_folder(live_file: Path | None) -> str:
    return f"{places.moved_outputs(live_file or Path('untitled'))}{os.sep}"


def write_outputs(moves: Iterable[PartMove], advance: Callable[[], object] = lambda: None) -> None:
    """`advance` is called once for each move."""
    files: dict[str, bytes] = {}
    for move in moves:
        create_outputs(move.files)
        files |= move.files
        advance()
    sync_outputs(files)


def create_outputs(files: Mapping[str, bytes]) -> None:
    """They can be read at once. Call `sync_outputs` before storing anything that points to them."""
    for folder in _folders(files):
        with _explained(folder):
            disk.make_private_directory(folder)
    for path, data in files.items():
        try:
            _create(path, data)
        except OSError as error:
            raise _failure(path, error) from error


def sync_outputs(paths: Collection[str]) -> None:
    with ThreadPoolExecutor(_PARALLEL_SYNCS) as pool:
        list(pool.map(_sync, map(Path, paths)))
    for folder in _folders(paths):
        with _explained(folder):
            disk.sync_directory(folder)


def _create(path: str, data: bytes) -> None:
    try:
        disk.write_unsynced(path, data)
    except FileExistsError:
        write_private(Path(path), data)
    except OSError:
        with suppress(OSError):
            disk.remove(Path(path))
        raise


def _sync(path: Path) -> None:
    with _explained(path):
        disk.sync_file(path)


def _folders(paths: Iterable[str]) -> Iterator[Path]:
    return map(Path, set(map(os.path.dirname, paths)))


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _failure(path, error) from error


def _failure(path: Path | str, error: OSError) -> CtxlsError:
    return CtxlsError(f"Cannot write {path}: {disk.explain(error)}.")
