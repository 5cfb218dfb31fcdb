"""Codex's database of threads. Its picker shows only those that are in it."""

import json
import re
import time
from contextlib import suppress
from pathlib import Path

from ctxls.agents import database
from ctxls.agents.jsonl import Row
from ctxls.agents.members import text_at
from ctxls.agents.saved import TranscriptError

_NAME = re.compile(r"state_(\d{1,9})\.sqlite")
_LISTED = ("id", "rollout_path", "cwd", "source", "name", "title")
_LONGEST_TITLE = 1000


def index_in(folder: Path) -> Path | None:
    """The name holds the version, and older ones are left behind."""
    names = filter(None, (_NAME.fullmatch(path.name) for path in folder.glob("state_*.sqlite")))
    newest = max(names, key=lambda found: int(found[1]), default=None)
    return folder / newest[0] if newest else None


def threads(index: Path | None, thread: str | None = None) -> dict[str, Row]:
    """By ID. Empty if it cannot be read, since the rollouts say nearly as much."""
    if index:
        with suppress(TranscriptError), database.reading(index) as connection:
            known = {
                each["name"] for each in database.select(connection, "PRAGMA table_info(threads)")
            }
            columns = (f"substr({n}, 1, {_LONGEST_TITLE}) AS {n}" for n in _LISTED if n in known)
            query = f"SELECT {', '.join(columns)} FROM threads"
            query, values = (f"{query} WHERE threads.id = ?", [thread]) if thread else (query, [])
            return {text_at(row, "id"): row for row in database.select(connection, query, *values)}
    return {}


def register(index: Path, old: str, header: Row, path: Path, prompt: str, name: str) -> None:
    """Adds a thread with the settings of the old one."""
    milliseconds = time.time_ns() // 1_000_000
    row: Row = {"id": header["id"], "rollout_path": str(path), "name": name}
    row |= {"archived": 0, "archived_at": None}
    row |= dict.fromkeys(("title", "preview", "first_user_message"), prompt)
    for column in ("created_at", "updated_at", "recency_at"):
        row |= {column: milliseconds // 1000, f"{column}_ms": milliseconds}
    with database.writing(index) as connection:
        found = database.select(connection, "SELECT * FROM threads WHERE id = ?", old)
        database.insert(connection, "threads", (found[0] if found else _settings_in(header)) | row)


def _settings_in(header: Row) -> Row:
    return {
        "source": text_at(header, "source") or "cli",
        "model_provider": text_at(header, "model_provider") or "openai",
        "cwd": text_at(header, "cwd"),
        "history_mode": text_at(header, "history_mode") or "legacy",
        "sandbox_policy": json.dumps({"type": "read-only"}),
        "approval_mode": "on-request",
    }
