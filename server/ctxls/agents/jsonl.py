"""Reads and adds to transcripts that have one JSON object on each line.

A line that is torn, or is no object, is skipped, as the agents skip it. The standard library
decodes, since half a surrogate pair is among the faults that people come to repair.
"""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from ctxls.agents.saved import Progress, TranscriptError, WriteBackRefusedError, stamp_of
from ctxls.core import exact_json
from ctxls.core.limits import MAX_ROW_BYTES, MAX_TRANSCRIPT_BYTES
from ctxls.store import atomic_file, disk

Row = dict[str, Any]

_CHUNK_BYTES = 1 << 20
_END_BYTES = 64 << 10
_MOST_HEAD_BYTES = 16 << 20


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """Never waits on a FIFO. Any failure to read becomes a `TranscriptError`."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise TranscriptError(f"{path} is not a regular file.")
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise TranscriptError(f"Cannot read {path}: {disk.explain(error)}.") from error


def decode(line: bytes) -> Row | None:
    try:
        row = exact_json.loads(line.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        return None
    return row if isinstance(row, dict) else None


def encode(row: Row) -> bytes:
    text = exact_json.compact_text(row)
    # For half a surrogate pair, this handler writes the very escape that JSON has.
    return text.encode("utf-8", "backslashreplace") + b"\n"


def head(file: BinaryIO) -> Iterator[Row]:
    """The first rows, read only as far as they are asked for."""
    file.seek(0)
    left = _MOST_HEAD_BYTES
    while left and (line := file.readline(left)):
        left -= len(line)
        if row := decode(line):
            yield row


def tail(file: BinaryIO, holding: bytes = b"") -> Iterator[Row]:
    """The rows of the last 64 KiB, last first. Only lines `holding` these bytes are decoded."""
    file.seek(max(0, file.seek(0, os.SEEK_END) - _END_BYTES))
    data = file.read(_END_BYTES)
    lines = reversed(data.split(b"\n") if holding in data else [])
    return filter(None, (decode(line) for line in lines if holding in line))


def rows(
    file: BinaryIO, progress: Progress | None = None, end: int | None = None
) -> Iterator[tuple[int, Row]]:
    """Each row that starts before `end`, with its offset. Keep offsets, and not every row."""
    size = os.fstat(file.fileno()).st_size
    if size > MAX_TRANSCRIPT_BYTES:
        raise TranscriptError(f"{file.name} is over the limit of {MAX_TRANSCRIPT_BYTES >> 30} GiB.")
    file.seek(0)
    offset, reported, end = 0, 0, size if end is None else end
    while offset < end and (line := file.readline(MAX_ROW_BYTES)):
        if len(line) == MAX_ROW_BYTES:
            raise TranscriptError(f"{file.name} has a line of over {MAX_ROW_BYTES >> 20} MiB.")
        if row := decode(line):
            yield offset, row
        offset += len(line)
        if progress and offset - reported >= _CHUNK_BYTES:
            progress(reported := offset, end)


def row_at(file: BinaryIO, offset: int) -> Row:
    file.seek(offset)
    if (row := decode(file.readline(MAX_ROW_BYTES))) is None:
        raise TranscriptError(f"{file.name} was rewritten while it was read. Try again.")
    return row


def lies_in(path: Path, root: Path) -> bool:
    """Whether it does so once every link is followed."""
    return path.resolve().is_relative_to(root.resolve())


def extend(
    path: Path, stamp: str, added: Iterable[Row], root: Path, verify: Callable[[Path], None]
) -> None:
    """Replaces a transcript by one with the same bytes and then these rows, all or nothing.

    `stamp` is `stamp_of` the file as it was read. `verify` gets the result while it is hidden.
    """
    path = _inside(path, root)
    status = path.stat()
    with atomic_file.staged(path, extended(path, added), status) as staged:
        verify(staged)
        if stamp_of(path.stat()) == stamp:
            if not disk.exchange(staged, path):
                return disk.rename(staged, path)
            if stamp_of(staged.stat()) == stamp:
                return None
            # The agent added a row at the last moment.
            disk.exchange(staged, path)
        raise WriteBackRefusedError(
            "The agent added to the conversation meanwhile. Try again when it is idle."
        )


def create(path: Path, data: Iterable[bytes], root: Path, verify: Callable[[Path], None]) -> None:
    """Makes a new transcript, all or nothing. `verify` gets it while it is hidden."""
    path = _inside(path, root)
    disk.make_private_directory(path.parent)
    with atomic_file.staged(path, data) as staged:
        verify(staged)
        if path.exists():
            raise WriteBackRefusedError(f"{path} exists already. Repair that transcript instead.")
        disk.rename(staged, path)


def extended(path: Path, added: Iterable[Row]) -> Iterator[bytes]:
    """A transcript's bytes, and then these rows."""
    return chain(_with_line_end(path), map(encode, added))


def _with_line_end(path: Path) -> Iterator[bytes]:
    chunk = b"\n"
    with opened(path) as file:
        while following := file.read(_CHUNK_BYTES):
            yield (chunk := following)
    if not chunk.endswith(b"\n"):
        yield b"\n"


def _inside(path: Path, root: Path) -> Path:
    if not lies_in(path, root):
        raise WriteBackRefusedError(
            f"{path} leads to {path.resolve()}, outside the agent's store. Put the file itself "
            "in the place of the link."
        )
    return path.resolve()
