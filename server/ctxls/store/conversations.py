"""Where the conversations of agents are kept, and whose each is. `ctxls.registry` indexes them."""

import hashlib
import os
import secrets
import shutil
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ctxls.store import disk, places

if TYPE_CHECKING:
    from ctxls.store.flow_file import FlowFile
    from ctxls.store.transaction import Transaction

ANY_AGENT = "agent"
"""Stands for the agent where a request does not say which it is from."""


@dataclass(frozen=True)
class Owner:
    """A conversation's ledger holds this."""

    agent: str | None = None
    agent_ids: tuple[str, ...] = ()
    """The agent's own, the latest last. A write-back may add one."""
    is_named: bool = True
    """False if only its messages tell it from other conversations."""
    parent: str | None = None
    """The live file of the conversation that started it as a sub-agent."""
    source: str | None = None
    """The name of the folder of the conversation that it is a fork of."""

    def short_id(self, folder: str) -> str:
        return short_id(self.agent, next(iter(self.agent_ids), folder))


def owner_in(transaction: "Transaction") -> Owner | None:
    stored = transaction.state.owner
    return replace(Owner(**stored), agent_ids=tuple(stored["agent_ids"])) if stored else None


def store_owner(transaction: "Transaction", owner: Owner) -> None:
    transaction.state.owner = asdict(owner)


def short_id(agent: str | None, agent_id: str) -> str:
    """It starts with a letter, since a bare number names a revision."""
    digest = hashlib.sha256(f"{agent} {agent_id}".encode(errors="surrogatepass")).digest()
    return "abcdef"[digest[0] % 6] + digest[1:].hex()[:7]


@dataclass(frozen=True)
class StoredConversation:
    directory: Path

    @classmethod
    def named(cls, agent: str | None, agent_id: str, dialect: str) -> Self:
        digest = hashlib.sha256(f"{dialect} {agent_id}".encode(errors="surrogatepass")).hexdigest()
        return cls(conversations_folder() / f"{agent or ANY_AGENT}-{digest[:16]}")

    @classmethod
    def unnamed(cls) -> Self:
        return cls(conversations_folder() / f"{ANY_AGENT}-{secrets.token_hex(8)}")

    @property
    def live_file(self) -> Path:
        return self.directory / "clm" / "context.txt"

    @property
    def flow(self) -> "FlowFile":
        from ctxls.store.flow_file import FlowFile  # A listing starts sooner without the locks.

        return FlowFile(self.live_file)

    @property
    def hidden(self) -> Self:
        """The hidden folder in which it is created and deleted, so that nobody finds half of it."""
        return type(self)(self.directory.with_name(f".{self.directory.name}"))

    def exists(self) -> bool:
        return self.live_file.parent.is_dir()

    def stamp(self) -> str:
        return stamp_of(self.live_file)

    def remove(self) -> None:
        doomed = self.hidden.directory
        shutil.rmtree(doomed, ignore_errors=True)
        if self.directory.exists():
            disk.rename(self.directory, doomed)
            shutil.rmtree(doomed)


def stamp_of(path: Path | str) -> str:
    """Changes whenever the file does. Empty if there is none."""
    try:
        status = os.stat(path)  # noqa: PTH116 (a listing takes thousands, and `Path` is slow)
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns}"


def conversations_folder() -> Path:
    return places.conversations().resolve()


def stored_folders() -> set[str]:
    folder = conversations_folder()
    names = (each.name for each in os.scandir(folder) if each.is_dir()) if folder.is_dir() else ()
    return {name for name in names if not name.startswith(".")}


def stored_conversations() -> list[StoredConversation]:
    folder = conversations_folder()
    return [StoredConversation(folder / name) for name in sorted(stored_folders())]


def conversation_at(path: Path) -> StoredConversation | None:
    """`path` is a live file or a session's directory. It need not exist."""
    path = Path(os.path.realpath(path))  # Unlike `resolve`, it bears a loop of links.
    stored = StoredConversation(path.parent.parent if path.name == "context.txt" else path)
    return stored if stored.directory.parent == conversations_folder() else None
