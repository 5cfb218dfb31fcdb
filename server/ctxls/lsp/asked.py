"""What a request about an open document has to work with."""

from dataclasses import dataclass
from typing import Any

from lsprotocol import types

from ctxls.analysis.snapshot import Snapshot
from ctxls.lsp.capabilities import capability
from ctxls.lsp.parameters import Settings
from ctxls.lsp.pictures import Pictures
from ctxls.lsp.positions import Positions


@dataclass(frozen=True)
class Asked:
    """A snapshot, and what is known of the client that asks about it."""

    uri: str
    version: int
    snapshot: Snapshot
    positions: Positions
    pictures: Pictures
    capabilities: types.ClientCapabilities
    settings: Settings
    can_reapply: bool

    def supports(self, path: str) -> Any:
        return capability(self.capabilities, path)
