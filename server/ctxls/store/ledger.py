"""The SQLite file that holds a context's revisions, drafts, images and audit log.

Each transaction has its own connection, so a ledger may be deleted or replaced at any time.
"""

import json
import secrets
import sqlite3
import struct
import threading
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path, PurePath

from ctxls.core.errors import CtxlsError
from ctxls.store import disk, lock_wait, schema
from ctxls.store.blobs import BlobCache
from ctxls.store.transaction import Transaction
from ctxls.store.upgrade import upgrade

_BUSY_SECONDS = 30
_WRITING = "BEGIN IMMEDIATE"
_DAMAGE = (
    sqlite3.DatabaseError,
    zlib.error,
    struct.error,
    json.JSONDecodeError,
    UnicodeDecodeError,
)


class LedgerError(CtxlsError):
    """The ledger is missing, corrupt, too new or cannot be written. It was left as it is."""


def commit(connection: sqlite3.Connection) -> None:
    """The one step that makes a change durable; tests fail it like those in `disk`."""
    connection.execute("COMMIT")


class Ledger:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.patience_seconds: float = _BUSY_SECONDS
        """How long to wait while another process has the ledger locked."""
        self._caches: defaultdict[str, BlobCache] = defaultdict(BlobCache)
        self._epoch: str | None = None
        self._mutex = threading.RLock()

    def exists(self) -> bool:
        return self.path.exists()

    def copy_to(self, path: Path) -> None:
        """The copy appears whole or not at all."""
        unfinished = Ledger(path.with_name(path.name + ".new"))
        with self.reading() as transaction:
            disk.remove(unfinished.path)
            disk.write_new(unfinished.path, b"")
            with closing(unfinished._connect()) as connection:
                transaction.connection.backup(connection)
            disk.rename(unfinished.path, path)

    @contextmanager
    def creating(self) -> Iterator[Transaction]:
        """Builds the ledger under another name, so that it appears whole or not at all."""
        unfinished = Ledger(self.path.with_name(self.path.name + ".new"))
        with self._explained():
            disk.make_private_directory(self.path.parent)
            for leftover in (unfinished.path, Path(f"{unfinished.path}-journal")):
                disk.remove(leftover)
            disk.write_new(unfinished.path, b"")
            with closing(unfinished._connect()) as connection:
                connection.executescript(schema.SCRIPT)
            with unfinished.writing() as transaction:
                renew_epoch(transaction)
                yield transaction
            disk.rename(unfinished.path, self.path)
            disk.sync_directory(self.path.parent)

    def vacuum(self) -> None:
        """Builds the file anew, so that no page keeps a trace of what was changed or deleted."""
        with self._mutex, self._explained(), closing(self._connect()) as connection:
            connection.execute("VACUUM")

    def reading(self) -> AbstractContextManager[Transaction]:
        return self._transaction("BEGIN")

    def writing(self) -> AbstractContextManager[Transaction]:
        return self._transaction(_WRITING)

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Transaction]:
        if not self.path.is_file():
            raise LedgerError(f"The ledger {self.path} is missing.")
        with self._mutex, self._explained(), closing(self._connect()) as connection:
            transaction = Transaction(connection, self._caches)
            self._patiently(connection, lambda: self._begin(connection, begin))
            epoch = transaction.setting("epoch")
            if epoch != self._epoch:
                self._caches.clear()
            # A transaction that does not commit may leave IDs in the caches that were never kept.
            self._epoch = None
            if begin == _WRITING and (version := _version(connection)) < schema.VERSION:
                upgrade(transaction, version)
            # An upgrade alone is not kept, so that looking at a ledger never changes it.
            changes = connection.total_changes
            yield transaction
            if connection.total_changes > changes:
                self._patiently(connection, lambda: commit(connection))
                lock_wait.note_free(self.path)
            self._epoch = epoch

    def _connect(self) -> sqlite3.Connection:
        uri = sqlite_uri(self.path.absolute())
        return sqlite3.connect(uri, timeout=_BUSY_SECONDS, isolation_level=None, uri=True)

    def _begin(self, connection: sqlite3.Connection, begin: str) -> None:
        if not connection.in_transaction:
            connection.execute("PRAGMA secure_delete = ON")
            # Only macOS heeds this. Its plain `fsync` leaves the data in the drive's cache.
            connection.execute("PRAGMA fullfsync = ON")
            connection.execute(begin)
        # A reading transaction takes its lock here, at its first read.
        self._check_version(connection)

    def _patiently(self, connection: sqlite3.Connection, step: Callable[[], None]) -> None:
        def attempt(seconds: float) -> bool:
            connection.execute(f"PRAGMA busy_timeout = {round(seconds * 1000)}")
            try:
                step()
            except sqlite3.OperationalError as error:
                if getattr(error, "sqlite_errorcode", 0) & 0xFF != sqlite3.SQLITE_BUSY:
                    raise
                return False
            return True

        if not lock_wait.wait_for(self.path, attempt, self.patience_seconds):
            raise LedgerError(f"Another process keeps the ledger {self.path} locked.")

    def _check_version(self, connection: sqlite3.Connection) -> None:
        if connection.execute("PRAGMA application_id").fetchone()[0] != schema.APPLICATION_ID:
            raise sqlite3.DatabaseError("it is not a ctxls ledger")
        if (version := _version(connection)) > schema.VERSION:
            raise LedgerError(
                f"The ledger {self.path} has format {version}, and this ctxls reads up to "
                f"{schema.VERSION}. It is newer than this release: upgrade ctxls."
            )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise LedgerError(f"Cannot use the ledger {self.path}: {error}.") from error
        except _DAMAGE as error:
            message = f"The ledger {self.path} is corrupt ({error}). It was left as it is."
            raise LedgerError(message) from error
        except OSError as error:
            raise LedgerError(
                f"Cannot write in {self.path.parent}: {disk.explain(error)}."
            ) from error


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def sqlite_uri(path: PurePath) -> str:
    """SQLite refuses a URI that names a host, so a UNC path goes whole into the URI's path."""
    location = path.as_uri().removeprefix("file://")
    return f"file://{location if location.startswith('/') else '//' + location}?mode=rw"


def renew_epoch(transaction: Transaction) -> None:
    """Tells every process that the blob IDs which it remembers may be gone."""
    transaction.set(epoch=secrets.token_hex(8))
