"""Moves a revision from the ledger to the live file, so that a crash at any step is recoverable.

The text is first written beside the live file, then the revision is committed, then the text is
renamed into place. The unrenamed file is therefore the only sign needed of an unfinished job.
"""

from pathlib import Path

from ctxls.core.document import AnyDocument
from ctxls.core.encoding import decode, encode
from ctxls.core.facts import Facts
from ctxls.core.format import AnyFormat, Side
from ctxls.engine.errors import SessionError
from ctxls.hosts.session_files import SessionFiles
from ctxls.store import disk
from ctxls.store.ledger import Ledger
from ctxls.store.replacing import write_private


class Publisher:
    """Every method is called under the session's lock."""

    def __init__(self, files: SessionFiles, ledger: Ledger, format: AnyFormat) -> None:
        self._files = files
        self._ledger = ledger
        self._format = format
        self.path: Path = files.live(format.name)
        self._recent: AnyDocument = format.parse("")

    def parse(self, text: str) -> AnyDocument:
        self._recent = self._recent.with_text(text)
        return self._recent

    def read(self) -> AnyDocument:
        return self.parse(decode(disk.read(self.path)[0]))

    def stage(self, revision: int, document: AnyDocument) -> None:
        """Call it inside the transaction that adds the revision, and `finish` after that."""
        disk.write_new(self._files.unpublished(revision), encode(document.text))
        disk.sync_directory(self._files.folder)
        self._recent = document

    def finish(self) -> None:
        """Completes the latest publication if it is unfinished, whichever process began it."""
        with self._ledger.reading() as ledger:
            latest = ledger.latest()
            number = latest.number if latest else 0
            staged = self._files.unpublished(number)
            is_unfinished = latest is not None and staged.exists()
            replaced = (
                ledger.text(latest.replaces)
                if is_unfinished and latest and latest.replaces
                else None
            )
        disk.remove(self._files.unpublished(number + 1))
        if not is_unfinished:
            return
        try:
            live = decode(disk.read(self.path)[0])
        except disk.MissingFileError:
            live = None
        if live is None or replaced is None or live == replaced:
            disk.rename(staged, self.path)
        else:
            self._publish_over_edit(staged, replaced, live)
        disk.sync_directory(self._files.folder)

    def _publish_over_edit(self, staged: Path, replaced: str, live: str) -> None:
        """Someone changed the file meanwhile. That change stays in it, as a pending edit."""
        base, mine, theirs = map(self.parse, (replaced, live, decode(disk.read(staged)[0])))
        merge = self._format.merge(base, mine, theirs, Facts(accepted=theirs), Side.MINE)
        if merge.conflicts:
            raise SessionError(
                f"An interrupted write conflicts with a later edit of {self.path}: "
                f"{merge.conflicts[0]}. Both files were kept. Bring what you want from {staged} "
                "into the live file, and then delete that file."
            )
        write_private(self.path, encode(merge.document.text))
        disk.remove(staged)
