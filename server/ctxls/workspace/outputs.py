"""Reads the files that parts of a context are moved to."""

from functools import lru_cache
from pathlib import Path

from ctxls.core.moved_files import MovedFile
from ctxls.core.secrets import find_secrets, mask_secrets
from ctxls.store import disk, places

_HEAD_CHARACTERS = 1000
_REMEMBERED_FILES = 1 << 15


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
