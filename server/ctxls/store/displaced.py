"""Keeps a live file that was replaced while a plain editor had it open.

That editor goes on writing into the old file. A second name keeps it from vanishing, and its base
is stored beside it, so that the save can be merged into the new file once it is complete.
"""

import os
import time
from pathlib import Path
from typing import NamedTuple

from ctxls.store import atomic_file, disk, writers

_PREFIX = ".displaced-"
_BASE_SUFFIX = ".base"


class DisplacedFile(NamedTuple):
    path: Path

    @property
    def base(self) -> Path:
        return self.path.with_suffix(_BASE_SUFFIX)

    def remove(self) -> None:
        disk.remove(self.base)
        disk.remove(self.path)


def displaced_files(folder: Path) -> list[DisplacedFile]:
    """Oldest first."""
    names = sorted(name for name in os.listdir(folder) if name.startswith(_PREFIX))  # noqa: PTH208
    return [DisplacedFile(folder / name) for name in names if not name.endswith(_BASE_SUFFIX)]


def rename_over(source: Path, live: Path, base: bytes, seen: os.stat_result | None) -> None:
    """`seen` is the live file's status when it held `base`, or None if it is being written."""
    old = DisplacedFile(live.with_name(f"{_PREFIX}{time.time_ns()}"))
    if not disk.link(live, old.path):
        if seen is None:
            raise writers.BeingWrittenError(live)
        disk.rename(source, live)
        return
    if seen is None:
        atomic_file.write_private(old.base, base)
    disk.rename(source, live)
    if seen and (writers.is_open(old.path) or not writers.is_unchanged(old.path, seen)):
        atomic_file.write_private(old.base, base)
    elif seen:
        disk.remove(old.path)
