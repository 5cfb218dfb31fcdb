"""An editor's open text, and which version of the file it descends from.

The base moves only when the buffer comes to equal a newer version of the file, or is saved.
Taking a merged text as base before the buffer holds it would delete the agent's turns at the
next save.
"""

from typing import NamedTuple

from ctxls.core.document import AnyDocument

_MOST_REMEMBERED = 8


class _Reload(NamedTuple):
    before: AnyDocument
    base_before: AnyDocument
    after: AnyDocument


class Buffer:
    def __init__(self, document: AnyDocument, base: AnyDocument | None) -> None:
        self.document = document
        self.base = base or document
        self._unknown_base = None if base else document
        self._newer: list[AnyDocument] = []
        """Versions of the file that the editor may yet load."""
        self._reloads: list[_Reload] = []
        self._undone: AnyDocument | None = None

    @property
    def known_base(self) -> AnyDocument | None:
        """None while the text descends from a version that is not on record."""
        return None if self.base is self._unknown_base else self.base

    def offer(self, on_disk: AnyDocument) -> None:
        version = on_disk if self.document.has_bom else on_disk.without_bom()
        if self.document.equals_but_for_line_ends(version):
            self.saved(version)
        elif not version.equals(self._newer[-1] if self._newer else self.base):
            self._newer = [*self._newer, version][-_MOST_REMEMBERED:]

    def saved(self, submitted: AnyDocument) -> None:
        self.base, self._newer, self._unknown_base = submitted, [], None

    def change(self, before: AnyDocument, after: AnyDocument) -> None:
        """`before` is the text at the start of the editor's batch of changes."""
        self.document = after
        for position, version in enumerate(self._newer):
            if after.equals_but_for_line_ends(version):
                # The protocol does not tell an undo from a deletion of exactly what was loaded.
                # The first time it counts as an undo, and a repeat as deliberate.
                if not (self._undone and self._undone.equals(before)):
                    reload = _Reload(before, self.base, version)
                    self._reloads = [*self._reloads, reload][-_MOST_REMEMBERED:]
                self.base, self._newer = version, self._newer[position + 1 :]
                return
        if self._reloads and self._undoes(self._reloads[-1], before, after):
            reload = self._reloads.pop()
            self.base, self._undone = reload.base_before, reload.before
            self._newer.insert(0, reload.after)

    @staticmethod
    def _undoes(reload: _Reload, before: AnyDocument, after: AnyDocument) -> bool:
        return after.equals_but_for_line_ends(reload.before) and before.equals_but_for_line_ends(
            reload.after
        )
