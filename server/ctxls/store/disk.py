"""Every system call that a save or a publication makes. Tests fail each of them in turn."""

import ctypes
import errno
import os
import stat
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from ctxls.core.errors import CtxlsError
from ctxls.core.limits import MAX_FILE_BYTES

T = TypeVar("T")
PRIVATE_FILE = 0o600
PRIVATE_DIRECTORY = 0o700
_NEW_FILE_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
_AT_FDCWD = -100
_RENAME_EXCHANGE = 2
_F_FULLFSYNC = 51
_SHARING_PAUSES_SECONDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.8)


class UnreadableFileError(CtxlsError):
    pass


class MissingFileError(UnreadableFileError):
    pass


class ForeignOwnerError(CtxlsError):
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
        if not stat.S_ISREG(_once_shared(path.stat).st_mode):
            raise UnreadableFileError(f"{path} is not a regular file.")
        with _once_shared(lambda: path.open("rb")) as file:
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


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, PRIVATE_FILE)


def write_new(
    path: Path,
    data: bytes | Iterable[bytes],
    mode: int = PRIVATE_FILE,
    replaces: os.stat_result | None = None,
) -> None:
    """Creates a file and syncs it. It is private until it is whole.

    It gets the owner and group of the file that it `replaces`.
    """
    with open(path, "xb", opener=_open_private) as file:
        if replaces:
            _keep_owner(file.fileno(), replaces)
        elif _is_root():
            _give_to_owner_of(path.parent, file.fileno())
        file.writelines([data] if isinstance(data, bytes) else data)
        file.flush()
        os.chmod(file.fileno() if os.chmod in os.supports_fd else path, mode)  # noqa: PTH101
        _sync(file.fileno())


def write_unsynced(path: str, data: bytes) -> None:
    """Creates a private file, which `sync_file` can make durable and give its owner later.

    A request waits for thousands of these, so it makes no object and no call that it can spare.
    """
    descriptor = os.open(path, _NEW_FILE_FLAGS, PRIVATE_FILE)
    try:
        while data:
            data = data[os.write(descriptor, data) :]
    finally:
        os.close(descriptor)


def append_unsynced(path: Path, data: bytes) -> None:
    with open(path, "ab", opener=_open_private) as file:
        if _is_root():
            _give_to_owner_of(path.parent, file.fileno())
        file.write(data)


def sync_file(path: Path) -> None:
    # Windows syncs only a file that is open for writing.
    with path.open("r+b") as file:
        _sync(file.fileno())
    give_to_owner_of_folder(path)


def _keep_owner(descriptor: int, wanted: os.stat_result) -> None:
    made = os.fstat(descriptor)
    if sys.platform == "win32" or (made.st_uid, made.st_gid) == (wanted.st_uid, wanted.st_gid):
        return
    try:
        os.fchown(descriptor, wanted.st_uid, wanted.st_gid)
    except OSError as error:
        if made.st_uid != wanted.st_uid:
            raise ForeignOwnerError(
                f"The file belongs to user {wanted.st_uid}, and a save would take it from that "
                "user's agent. Save it as its owner."
            ) from error


def _is_root() -> bool:
    return sys.platform != "win32" and os.geteuid() == 0


def give_to_owner_of_folder(path: Path) -> None:
    """A private file that root makes in another user's folder would lock that user out."""
    if sys.platform != "win32" and _is_root():
        with suppress(OSError):
            descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            try:
                _give_to_owner_of(path.parent, descriptor)
            finally:
                os.close(descriptor)


def _give_to_owner_of(folder: Path, descriptor: int) -> None:
    owner, status = folder.stat(), os.fstat(descriptor)
    # A hard link may be any file of the system, and must not change hands.
    is_linked = status.st_nlink > 1 and not stat.S_ISDIR(status.st_mode)
    if sys.platform != "win32" and status.st_uid == 0 and owner.st_uid != 0 and not is_linked:
        # Some mounts have fixed owners.
        with suppress(OSError):
            os.fchown(descriptor, owner.st_uid, owner.st_gid)


def _sync(descriptor: int) -> None:
    if sys.platform == "darwin":
        import fcntl

        # Here `fsync` leaves the data in the drive's cache. Some file systems offer nothing better.
        with suppress(OSError):
            fcntl.fcntl(descriptor, _F_FULLFSYNC)
            return
    os.fsync(descriptor)


def rename(source: Path, target: Path) -> None:
    _once_shared(lambda: source.replace(target))


def _once_shared(call: Callable[[], T]) -> T:
    """Windows refuses to replace a file that is open, and to open one that is being replaced."""
    for pause in _SHARING_PAUSES_SECONDS if sys.platform == "win32" else ():
        with suppress(PermissionError):
            return call()
        time.sleep(pause)
    return call()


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


def link(source: Path, name: Path) -> bool:
    """Gives a file a second name. False where that cannot be done, or is of no use."""
    # Windows does not replace a file that is open, so there is never one to keep.
    if sys.platform != "win32":
        with suppress(OSError):
            name.hardlink_to(source)
            return True
    return False


def remove(path: Path) -> None:
    path.unlink(missing_ok=True)


def sync_directory(directory: Path) -> None:
    if sys.platform != "win32":
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            _sync(descriptor)
        finally:
            os.close(descriptor)


def make_private_directory(directory: Path) -> None:
    """Unlike `mkdir(parents=True)`, this makes the parents that it creates private too."""
    if not directory.parent.exists():
        make_private_directory(directory.parent)
    is_new = not directory.exists()
    directory.mkdir(PRIVATE_DIRECTORY, exist_ok=True)
    if is_new:
        give_to_owner_of_folder(directory)
