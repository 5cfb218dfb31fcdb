"""The conversations that gateways have stored, and how long they are kept."""

import json
import shutil
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ctxls.store import disk, places
from ctxls.store.pausing import FlowFile
from ctxls.store.replacing import write_private

UNEDITED_DAYS = 30


@dataclass(frozen=True)
class Summary:
    """What is known of a conversation without its ledger, which may be large or damaged."""

    dialect: str = ""
    agent: str | None = None
    agent_id: str | None = None
    parent: str | None = None
    is_subagent: bool = False
    has_edits: bool = False
    stamp: str = ""
    """Of the live file, at the time of `has_edits`."""
    setup: str = ""
    """A digest of the model and the instructions of its last turn."""
    has_tools: bool = False
    project: str | None = None
    marks: str = ""
    """One short digest for each message of its last request: see `gateway.marks`."""
    reply_marks: str = ""
    branches: list[tuple[int, str]] = field(default_factory=list)
    """The length and the digest of the marks of each history that it has left."""
    reply_id: str | None = None


@dataclass(frozen=True)
class StoredConversation:
    directory: Path

    @property
    def live_file(self) -> Path:
        return self.directory / "clm" / "context.txt"

    @property
    def summary_file(self) -> Path:
        return self.directory / "conversation.json"

    @property
    def flow(self) -> FlowFile:
        return FlowFile(self.live_file)

    def read(self) -> Summary | None:
        try:
            return Summary(**json.loads(self.summary_file.read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def write(self, summary: Summary) -> None:
        write_private(self.summary_file, json.dumps(asdict(summary)).encode())

    def stamp(self) -> str:
        try:
            status = self.live_file.stat()
        except OSError:
            return ""
        return f"{status.st_size} {status.st_mtime_ns}"

    def modified(self) -> float:
        try:
            return self.summary_file.stat().st_mtime
        except OSError:
            return time.time()

    def may_have_edits(self, summary: Summary | None) -> bool:
        """A file that changed since the summary may hold a save. In doubt, the answer is yes."""
        if summary is None:
            return self.live_file.exists()
        return summary.has_edits or self.stamp() not in ("", summary.stamp)

    def tombstone(self, gateway: Path) -> Path:
        """Tells a running gateway that the conversation was forgotten on purpose, not lost."""
        return gateway / f"forgot-{self.directory.name}"

    def forget(self) -> None:
        if gateway := self.flow.current().gateway:
            write_private(self.tombstone(Path(gateway)), b"")
        # Renamed first, so that a gateway never finds half of it.
        doomed = self.directory.with_name(f".{self.directory.name}")
        shutil.rmtree(doomed, ignore_errors=True)
        disk.rename(self.directory, doomed)
        shutil.rmtree(doomed)
        disk.remove(places.session_note(self.live_file))


def conversations_folder() -> Path:
    return places.conversations().resolve()


def stored_conversations() -> list[StoredConversation]:
    return [StoredConversation(each) for each in conversations_folder().glob("[!.]*/")]


def conversation_at(path: Path) -> StoredConversation | None:
    """`path` is a live file or a session's directory."""
    path = path.resolve()
    stored = StoredConversation(path.parent.parent if path.name == "context.txt" else path)
    is_ours = stored.directory.parent == conversations_folder() and stored.directory.is_dir()
    return stored if is_ours else None


def forget_stale_conversations() -> None:
    """One with an edit, accepted or only saved, stays until a person forgets it."""
    oldest = time.time() - UNEDITED_DAYS * 24 * 60 * 60
    for stored in stored_conversations():
        with suppress(OSError):
            if stored.modified() < oldest and not stored.may_have_edits(stored.read()):
                stored.forget()
