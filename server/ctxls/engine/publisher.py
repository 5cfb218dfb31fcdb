"""Moves a revision from the ledger to the live file, so that a crash at any step is recoverable.

The text is first written beside the live file, then the revision is committed, then the text is
renamed into place. The unrenamed file is therefore the only sign needed of an unfinished job.
"""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Generic, NamedTuple

from ctxls.core.document import AnyDocument
from ctxls.core.encoding import decode, encode
from ctxls.core.facts import Facts
from ctxls.core.format import DocumentT, Format, Merge, Side
from ctxls.core.limits import MAX_FILE_BYTES
from ctxls.core.succession import Author, Succession
from ctxls.engine.errors import InvalidContextError, StorageError
from ctxls.hosts.session_files import SessionFiles
from ctxls.store import atomic_file, disk, writers
from ctxls.store.displaced import DisplacedFile, displaced_files, rename_over
from ctxls.store.ledger import Ledger
from ctxls.store.records import Revision, RevisionKind
from ctxls.store.transaction import Transaction


class _Published(NamedTuple, Generic[DocumentT]):
    revision: Revision
    document: DocumentT
    replaced: bytes | None = None


class Publisher(Generic[DocumentT]):
    """Every method is called under the session's lock.

    It remembers the file's last bytes and the last revision, so that an append parses only what
    it adds. Both are compared with the disk at each use, since other processes write too.
    """

    def __init__(self, files: SessionFiles, ledger: Ledger, format: Format[DocumentT]) -> None:
        self._files = files
        self._ledger = ledger
        self.format = format
        self.path: Path = files.live(format.name)
        self._data, self._document = b"", format.parse("")
        self._published: _Published[DocumentT] | None = None

    def parse(self, text: str) -> DocumentT:
        return self._document.with_text(text)

    def read(self) -> DocumentT:
        data = writers.read_whole(self.path)[0]
        if data != self._data:
            self._data, self._document = data, self.parse(decode(data))
        return self._document

    def load(self, transaction: Transaction, revision: Revision) -> DocumentT:
        if self._published is None or self._published.revision != revision:
            text = transaction.text(revision.blocks)
            if not self._data:
                # The file most likely holds this text, and then needs no parse of its own.
                self._data, self._document = encode(text), self.parse(text)
            self._published = _Published(revision, self.parse(text))
        return self._published.document

    def publish(
        self,
        transaction: Transaction,
        number: int,
        kind: RevisionKind,
        document: DocumentT,
        *,
        messages: Sequence[str] | None,
        replaces: DocumentT | None,
        details: Mapping[str, Any],
        unwritten_size: int = 0,
    ) -> None:
        """Adds a revision. Call `finish` once the transaction has committed."""
        is_in_place = replaces is document and document is self._document
        data = self._data if is_in_place else self._bytes_of(document)
        if not is_in_place:
            disk.write_new(self._files.unpublished(number), data)
            disk.sync_directory(self._files.folder)
        revision = transaction.add_revision(
            number,
            kind,
            document,
            messages=messages,
            replaces=None if is_in_place else replaces,
            details=details,
            unwritten_size=unwritten_size,
        )
        replaced = self._data if replaces is self._document else None
        self._published = _Published(revision, document, replaced)
        self._data, self._document = data, document

    def write_draft(self, document: DocumentT) -> None:
        """Changes the live file as an editor would, without a revision."""
        self._write_over(document, *writers.read_whole(self.path))

    def _write_over(self, document: DocumentT, live: bytes, seen: os.stat_result) -> None:
        data = self._bytes_of(document)
        atomic_file.clear_leftovers(self.path)
        atomic_file.write_private(self.path, data, partial(rename_over, base=live, seen=seen))

    def finish(self) -> None:
        """Completes the latest publication if it is unfinished, whichever process began it."""
        if self._files.has_unpublished():
            self._finish_publication()
        for old in displaced_files(self._files.folder):
            with suppress(writers.BeingWrittenError, disk.MissingFileError):
                self._take_late_save(old)

    def _finish_publication(self) -> None:
        with self._ledger.reading() as transaction:
            latest = transaction.latest()
            number = latest.number if latest else 0
            staged = self._files.unpublished(number)
            is_unfinished = latest is not None and staged.exists()
            replaced = self._replaced_by(transaction, latest) if latest and is_unfinished else None
        # One transaction may add an edit, what the agent appended, a fitting and a reminder.
        for uncommitted in map(self._files.unpublished, range(number + 1, number + 5)):
            if uncommitted.exists():
                disk.remove(uncommitted)
        if is_unfinished:
            self._put_in_place(number, replaced)
            disk.sync_directory(self._files.folder)

    def _replaced_by(self, transaction: Transaction, revision: Revision) -> bytes | None:
        known = self._published
        if known and known.revision == revision and known.replaced is not None:
            return known.replaced
        return encode(transaction.text(revision.replaces)) if revision.replaces else None

    def _put_in_place(self, number: int, replaced: bytes | None) -> None:
        staged = self._files.unpublished(number)
        if self.path.exists() and replaced is None:
            # The ledger has no copy of it: it could not be read, or was not expected.
            disk.rename(self.path, self._files.set_aside(self.format.name, number))
        elif self.path.exists() and replaced is not None:
            try:
                live, seen = writers.read_whole(self.path)
            except writers.BeingWrittenError:
                rename_over(staged, self.path, replaced, None)
                return
            if live == replaced:
                rename_over(staged, self.path, replaced, seen)
            else:
                self._publish_over_edit(staged, replaced, live, seen)
            return
        disk.rename(staged, self.path)

    def _publish_over_edit(
        self, staged: Path, replaced: bytes, live: bytes, seen: os.stat_result
    ) -> None:
        """Someone changed the file meanwhile. That change stays in it, as a pending edit."""
        merge = self._merge(replaced, live, disk.read(staged)[0])
        if merge.conflicts:
            raise StorageError(
                f"An unfinished write conflicts with a later edit of {self.path}: "
                f"{merge.conflicts[0]}. Both files were kept. Bring what you want from the live "
                f"file into {staged}, and then move that file over the live one."
            )
        self._write_over(merge.document, live, seen)
        disk.remove(staged)

    def _take_late_save(self, old: DisplacedFile) -> None:
        """What an editor wrote into a file that had been replaced becomes a pending edit."""
        if not old.base.exists() or (self.path.exists() and old.path.samefile(self.path)):
            # A kill left this second name.
            old.remove()
            return
        is_open = writers.is_open(old.path, was_moved=True)
        saved, base = writers.read_whole(old.path, was_moved=True)[0], disk.read(old.base)[0]
        if saved != base:
            live, seen = writers.read_whole(self.path)
            merge = self._merge(base, saved, live)
            if merge.conflicts:
                raise StorageError(
                    f"{self.path} was replaced while an editor was saving it, and the two "
                    f"conflict: {merge.conflicts[0]}. Bring what you want from {old.path} into "
                    "the live file, and then delete that file."
                )
            self._write_over(merge.document, live, seen)
        if not is_open:
            old.remove()
        elif saved != base:
            atomic_file.write_private(old.base, saved)

    def _merge(self, replaced: bytes, edited: bytes, published: bytes) -> Merge[DocumentT]:
        base, mine, theirs = (self.parse(decode(each)) for each in (replaced, edited, published))
        facts = Facts(accepted=theirs, succession=partial(self._succession, base, theirs))
        return self.format.merge(base, mine, theirs, facts, Side.MINE)

    def _succession(
        self, replaced: DocumentT, staged: DocumentT, old: AnyDocument, new: AnyDocument
    ) -> Succession | None:
        """Pairs the turns of two versions, and counts none as appended.

        An interrupted recovery may have merged the new turns in already, and they must not be
        doubled.
        """
        before, after = map(self.format.tracker.items, (replaced, staged))
        if old is not replaced or new is not staged or before is None or after is None:
            return None
        found = self.format.tracker.follow(before, after, Author.UNKNOWN)
        return found._replace(appended=frozenset())

    def _bytes_of(self, document: DocumentT) -> bytes:
        data = encode(document.text)
        if len(data) > MAX_FILE_BYTES:
            raise InvalidContextError(
                f"{self.path} would grow past its limit of {MAX_FILE_BYTES >> 20} MiB. Shorten it."
            )
        return data
