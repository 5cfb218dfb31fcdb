"""OpenCode's saved conversations, which all lie in one database."""

import json
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ctxls.agents import database, jsonl
from ctxls.agents.jsonl import Row
from ctxls.agents.members import count_at, member_at, text_at
from ctxls.agents.opencode.session import decoded, load_session, session_row
from ctxls.agents.saved import (
    NewMessage,
    Presence,
    Progress,
    SavedConversation,
    Store,
    Transcript,
    TranscriptError,
    WriteBackRefusedError,
    is_plain_id,
)

_SQLITE = b"SQLite format 3\0"
_LISTING = "SELECT id, parent_id, directory, title, time_updated FROM session"
_STAMP = """
    SELECT count(*), max(time_updated) FROM message WHERE session_id = ?1
    UNION ALL SELECT count(*), max(time_updated) FROM part WHERE session_id = ?1
    UNION ALL SELECT 0, revert FROM session WHERE id = ?1
"""
_LAST_MESSAGE = """
    SELECT time_created, data FROM message WHERE session_id = ?
    ORDER BY time_created DESC, id DESC LIMIT 1
"""


class OpenCodeStore(Store):
    def conversations(self, project: Path | None) -> Iterator[SavedConversation]:
        if self._database.exists():
            yield from _listed(self._database)

    def recognise(self, path: Path) -> SavedConversation | None:
        """A database stands for its newest conversation."""
        with jsonl.opened(path) as file:
            if file.read(len(_SQLITE)) != _SQLITE:
                return None
        with database.reading(path) as connection:
            has_sessions = database.select(connection, "PRAGMA table_info(session)")
        if not (listed := _listed(path) if has_sessions else []):
            raise TranscriptError(f"{path} holds no conversation of OpenCode's.")
        return max(listed, key=lambda each: (not each.parent, each.modified))

    def stamp(self, saved: SavedConversation) -> str:
        with database.reading(saved.transcript) as connection:
            return _stamp(connection, saved.agent_id)

    def read(
        self, saved: SavedConversation, mark: Any = None, progress: Progress | None = None
    ) -> Transcript:
        with database.reading(saved.transcript) as connection:
            return self._read(connection, saved, mark)

    def presence(self, saved: SavedConversation) -> Presence | None:
        if (started := self.started_in(saved.project, "opencode")) is None:
            return None
        with database.reading(saved.transcript) as connection:
            last = next(iter(database.select(connection, _LAST_MESSAGE, saved.agent_id)), {})
        is_recent = count_at(last, "time_created") / 1000 > started
        info = decoded(last.get("data"))
        if is_recent and not member_at(info, "time", "completed"):
            return Presence(
                True, "OpenCode is at work on it. Let it finish, or interrupt it there."
            )
        return Presence(
            False,
            "OpenCode is running in this project. Quit it and resume with the command below, or "
            "it will go on without the repair.",
            is_recent,
        )

    def write(
        self,
        transcript: Transcript,
        messages: Sequence[NewMessage],
        tokens: int,
        verify: Callable[[Transcript], None],
    ) -> SavedConversation:
        from ctxls.agents.opencode.new_session import add_session

        old = transcript.saved
        if old.parent:
            raise WriteBackRefusedError(
                "This is a sub-agent's conversation. Its parent would not find the new session "
                "that a write-back makes. Repair the parent's conversation instead."
            )
        if old.transcript.resolve() != self._database.resolve():
            raise WriteBackRefusedError(
                f"{old.transcript} is not the database that OpenCode uses. "
                "Set OPENCODE_DB to it, for ctxls and for OpenCode."
            )
        with database.writing(self._database) as connection:
            session = add_session(connection, transcript.source, messages)
            saved = _conversation(self._database, session_row(connection, session))
            verify(self._read(connection, saved, None))
        return saved

    def resume_command(self, saved: SavedConversation) -> list[str]:
        return ["opencode", "--session", saved.agent_id]

    def files(self, saved: SavedConversation) -> Iterator[Path]:
        yield from (saved.transcript, *database.journals_of(saved.transcript))
        yield from (self._data / "tool-output").glob("*")
        yield self.folder("XDG_STATE_HOME", ".local/state") / "opencode" / "prompt-history.jsonl"

    @property
    def _data(self) -> Path:
        return self.folder("XDG_DATA_HOME", ".local/share") / "opencode"

    @property
    def _database(self) -> Path:
        return self._data / (self.environment.get("OPENCODE_DB") or "opencode.db")

    def _read(
        self, connection: sqlite3.Connection, saved: SavedConversation, mark: Any
    ) -> Transcript:
        from ctxls.agents.opencode.transcript import transcript_of

        session = mark["session"] if mark else saved.agent_id
        return transcript_of(
            saved, load_session(connection, saved.transcript, session, mark), self.environment
        )


def _listed(path: Path) -> list[SavedConversation]:
    with database.reading(path) as connection:
        rows = database.select(connection, _LISTING)
    return [_conversation(path, row) for row in rows if is_plain_id(row["id"])]


def _conversation(path: Path, row: Row) -> SavedConversation:
    project, title, parent = (text_at(row, name) for name in ("directory", "title", "parent_id"))
    modified = count_at(row, "time_updated") / 1000
    return SavedConversation(
        "opencode", row["id"], path, project or None, title, modified, parent or None
    )


def _stamp(connection: sqlite3.Connection, session: str) -> str:
    return json.dumps([tuple(row) for row in connection.execute(_STAMP, [session])], default=repr)
