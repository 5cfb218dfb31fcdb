"""What the index knows of one conversation, so that its ledger need not be opened."""

from dataclasses import dataclass

from ctxls.registry.evidence import End, Kind, key_of
from ctxls.store.conversations import Owner, StoredConversation, conversations_folder


@dataclass(frozen=True)
class IndexEntry:
    folder: str
    dialect: str
    owner: Owner
    project: str | None = None
    has_edits: bool = False
    has_bindings: bool = False
    """Some of its thinking was produced under edits or redactions, which a fork must know."""
    stamp: str = ""
    """Of the live file, at the time of `has_edits`. Empty until the file has been written."""
    gateway: str = ""
    """The name of the folder of the gateway that served it last."""
    setup: str = ""
    """A digest of the model and the instructions of its last turn."""
    has_tools: bool = False
    first_mark: str = ""
    end: End | None = None
    left: tuple[End, ...] = ()
    """The ends of the histories that it has parted from, one of which may yet go on."""

    @property
    def stored(self) -> StoredConversation:
        return StoredConversation(conversations_folder() / self.folder)

    @property
    def id(self) -> str:
        return self.owner.short_id(self.folder)

    @property
    def is_named(self) -> bool:
        return self.owner.is_named

    @property
    def may_have_edits(self) -> bool:
        """A file that has changed or gone since the stamp may have been saved."""
        return self.has_edits or self.stored.stamp() != self.stamp

    @property
    def lasting_keys(self) -> list[int]:
        """Those that follow from the entry itself."""
        scope = self.folder.rpartition("-")[0]
        names = [key_of(Kind.NAME, scope, name) for name in self.owner.agent_ids]
        return names + list(self.end.keys if self.end and not self.is_named else ())
