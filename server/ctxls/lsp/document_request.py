"""What a request about an open document has to work with."""

from dataclasses import dataclass
from typing import Any

from lsprotocol import types
from pygls.capabilities import get_capability  # type: ignore[attr-defined]

from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.lsp.parameters import Settings
from ctxls.lsp.pictures import Pictures
from ctxls.lsp.positions import Positions


@dataclass(frozen=True)
class DocumentRequest:
    """A snapshot, and what is known of the client that asks about it."""

    uri: str
    version: int
    snapshot: DocumentSnapshot
    positions: Positions
    pictures: Pictures
    capabilities: types.ClientCapabilities
    settings: Settings
    can_reapply: bool
    keeps_redactions: bool
    """The file belongs to an engine session, which can store a lasting redaction."""

    def supports(self, path: str) -> Any:
        return get_capability(self.capabilities, path)

    @property
    def edit_version(self) -> int | None:
        """For a client that takes one, and so refuses an edit once the buffer has moved on."""
        return self.version if self.supports("workspace.workspace_edit.document_changes") else None
