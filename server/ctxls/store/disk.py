"""Every system call that a save or a publication makes. Tests fail each of them in turn."""

import ctypes
import errno
import os
import stat
import sys
from pathlib import Path

from ctxls.core.errors import CtxlsError
from ctxls.core.limits import MAX_FILE_BYTES

PRIVATE_FILE = 0o600
PRIVATE_DIRECTORY = 0o700
_AT_FDCWD = -100
_RENAME_EXCHANGE = 2


class UnreadableFileError(CtxlsError):
    pass


class MissingFileError(UnreadableFileError):
    pass


def explain(error: OSError) -> str:
    """The cause, in words that tell a person what to do."""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "the disk is full"
    if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
        return "permission was denied, or the folder is read-only"
    return (error.strerror or str(error)).lower()


def read(path: Path) -> tuple[bytes, os.stat_result]:
    """Reads a regular file within the size limit, and never waits on a FIFO."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise UnreadableFileError(f"{path} is not a regular file.")
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
            if status.st_size > MAX_FILE_BYTES:
                raise UnreadableFileError(
                    f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MiB."
                )
            return file.read(), status
    except (FileNotFoundError, NotADirectoryError) as error:
        raise MissingFileError(f"{path} does not exist.") from error
    except OSError as error:
        raise UnreadableFileError(f"Cannot read {path}: {explain(error)}.") from error


def write_new(path: Path, data: bytes, mode: int = PRIVATE_FILE) -> None:
    """Creates a file and syncs it. It is private until it is whole."""
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, PRIVATE_FILE)) as file:
        file.write(data)
        file.flush()
        path.chmod(mode)
        os.fsync(file.fileno())


def rename(source: Path, target: Path) -> None:
    source.replace(target)


def exchange(first: Path, second: Path) -> bool:
    """Swaps two existing files atomically. False where the system or file system cannot."""
    libc = ctypes.CDLL(None, use_errno=True) if sys.platform == "linux" else None
    if libc is None or not hasattr(libc, "renameat2"):
        return False
    if not libc.renameat2(_AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _RENAME_EXCHANGE):
        return True
    code = ctypes.get_errno()
    if code in (errno.EINVAL, errno.ENOSYS, errno.EOPNOTSUPP):
        return False
    raise OSError(code, os.strerror(code), str(second))


def remove(path: Path) -> None:
    path.unlink(missing_ok=True)


def sync_directory(directory: Path) -> None:
    if sys.platform != "win32":
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def make_private_directory(directory: Path) -> None:
    """Unlike `mkdir(parents=True)`, this makes the parents that it creates private too."""
    if not directory.parent.exists():
        make_private_directory(directory.parent)
    directory.mkdir(PRIVATE_DIRECTORY, exist_ok=True)
