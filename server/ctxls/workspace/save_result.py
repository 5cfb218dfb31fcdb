"""How a guarded save ends."""

from dataclasses import dataclass, replace
from enum import StrEnum

from ctxls.workspace.conflicts import Conflict
from ctxls.workspace.live_file import FileState


class SaveStatus(StrEnum):
    SAVED = "saved"
    MERGED = "merged"
    UNCHANGED = "unchanged"
    REFUSED = "refused"
    CONFLICT = "conflict"


@dataclass(frozen=True)
class SaveResult:
    status: SaveStatus
    message: str
    file_state: FileState | None = None
    """The file after the save."""
    conflict: Conflict | None = None
    error_offset: int | None = None
    """Where the draft has the error that refused it."""
    can_force: bool = False
    """`force` would override this refusal."""
    gave_way: bool = False
    """Part of the draft was discarded in favour of theirs."""

    @property
    def succeeded(self) -> bool:
        return self.status not in (SaveStatus.REFUSED, SaveStatus.CONFLICT)


class SaveRefusedError(Exception):
    def __init__(self, reason: str, offset: int | None = None, *, can_force: bool = False) -> None:
        message = f"Not saved: {reason} Your draft is kept."
        self.result = SaveResult(
            SaveStatus.REFUSED, message, error_offset=offset, can_force=can_force
        )


class ConflictError(SaveRefusedError):
    def __init__(self, reason: str, conflict: Conflict) -> None:
        super().__init__(reason)
        self.result = replace(self.result, status=SaveStatus.CONFLICT, conflict=conflict)
