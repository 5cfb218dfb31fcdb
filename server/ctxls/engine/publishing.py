"""Moves a revision from the ledger to the live file, so that a crash at any step is recoverable.

The text is first written beside the live file, then the revision is committed, then the text is
renamed into place. The unrenamed file is therefore the only sign needed of an unfinished job.
"""

from pathlib import Path
from typing import Generic

from ctxls.core.encoding import decode, encode
from ctxls.core.facts import Facts
from ctxls.core.format import DocumentT, Format, Side
from ctxls.core.limits import MAX_FILE_BYTES
from ctxls.engine.errors import InvalidContextError, StorageError
from ctxls.hosts.session_files import SessionFiles
from ctxls.store import disk, replacing
from ctxls.store.ledger import Ledger


class Publisher(Generic[DocumentT]):
    """Every method is called under the session's lock."""

    def __init__(self, files: SessionFiles, ledger: Ledger, format: Format[DocumentT]) -> None:
        self._files = files
        self._ledger = ledger
        self.format = format
        self.path: Path = files.live(format.name)
        self._recent = format.parse("")

    def parse(self, text: str) -> DocumentT:
        self._recent = self._recent.with_text(text)
        return self._recent

    def read(self) -> DocumentT:
        return self.parse(_text_of(self.path))

    def stage(self, revision: int, document: DocumentT) -> None:
        """Call it inside the transaction that adds the revision, and `finish` after that."""
        disk.write_new(self._files.unpublished(revision), self._bytes_of(document))
        disk.sync_directory(self._files.folder)
        self._recent = document

    def write_draft(self, document: DocumentT) -> None:
        """Changes the live file as an editor would, without a revision."""
        data = self._bytes_of(document)
        replacing.clear_leftovers(self.path)
        replacing.write_private(self.path, data)

    def finish(self) -> None:
        """Completes the latest publication if it is unfinished, whichever process began it."""
        with self._ledger.reading() as ledger:
            latest = ledger.latest()
            number = latest.number if latest else 0
            staged = self._files.unpublished(number)
            is_unfinished = latest is not None and staged.exists()
            manifest = latest.replaces if latest and is_unfinished else None
            replaced = ledger.text(manifest) if manifest else None
        if (uncommitted := self._files.unpublished(number + 1)).exists():
            disk.remove(uncommitted)
        if is_unfinished:
            self._put_in_place(number, replaced)
            disk.sync_directory(self._files.folder)

    def _put_in_place(self, number: int, replaced: str | None) -> None:
        staged = self._files.unpublished(number)
        if self.path.exists() and replaced is None:
            # The ledger has no copy of it: it could not be read, or was not expected.
            disk.rename(self.path, self._files.set_aside(self.format.name, number))
        elif self.path.exists() and replaced is not None:
            live = _text_of(self.path)
            if live != replaced:
                self._publish_over_edit(staged, replaced, live)
                return
        disk.rename(staged, self.path)

    def _publish_over_edit(self, staged: Path, replaced: str, live: str) -> None:
        """Someone changed the file meanwhile. That change stays in it, as a pending edit."""
        base, mine, theirs = map(self.parse, (replaced, live, _text_of(staged)))
        merge = self.format.merge(base, mine, theirs, Facts(accepted=theirs), Side.MINE)
        if merge.conflicts:
            raise StorageError(
                f"An unfinished write conflicts with a later edit of {self.path}: "
                f"{merge.conflicts[0]}. Both files were kept. Bring what you want from the live "
                f"file into {staged}, and then move that file over the live one."
            )
        self.write_draft(merge.document)
        disk.remove(staged)

    def _bytes_of(self, document: DocumentT) -> bytes:
        data = encode(document.text)
        if len(data) > MAX_FILE_BYTES:
            raise InvalidContextError(
                f"{self.path} would grow past its limit of {MAX_FILE_BYTES >> 20} MiB. Shorten it."
            )
        return data


def _text_of(path: Path) -> str:
    return decode(disk.read(path)[0])
