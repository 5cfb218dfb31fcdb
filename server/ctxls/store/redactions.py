"""The one private file that holds a session's redactions, and so its literal secrets."""

import json
from dataclasses import asdict
from pathlib import Path

from ctxls.core.errors import CtxlsError
from ctxls.core.redaction import Redactions
from ctxls.store import disk
from ctxls.store.atomic_file import clear_leftovers, write_private

FILE_NAME = ".ctxls-redactions.json"


class RedactionsFile:
    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME
        self._last = (b"", Redactions())

    def read(self) -> Redactions:
        """A file that cannot be read stops every request, which might otherwise hold a secret."""
        try:
            data = disk.read(self.path)[0]
        except disk.MissingFileError:
            return Redactions()
        if not data or data != self._last[0]:
            self._last = data, self._parse(data)
        return self._last[1]

    def add(self, redactions: Redactions) -> None:
        from ctxls.store.lock import locked  # A listing starts sooner without it.

        disk.make_private_directory(self.path.parent)
        with locked(self.path.with_suffix(".lock")):
            clear_leftovers(self.path)
            write_private(self.path, json.dumps(asdict(self.read() | redactions)).encode())

    def _parse(self, data: bytes) -> Redactions:
        try:
            stored = json.loads(data)
            literals = tuple(stored["literals"])
            if all(isinstance(literal, str) and literal for literal in literals):
                return Redactions(literals, bool(stored["covers_secrets"]))
        except (ValueError, TypeError, KeyError):
            pass
        raise CtxlsError(f"The redactions in {self.path} are corrupt. Mend or delete that file.")
