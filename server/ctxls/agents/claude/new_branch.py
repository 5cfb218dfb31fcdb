"""Makes rows into a new branch of a transcript, and that branch the active one."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any
from uuid import uuid4

from ctxls.agents.claude.branch import WRITER
from ctxls.agents.copies import timestamp
from ctxls.agents.jsonl import Row
from ctxls.agents.members import object_at, text_at

_SURROUNDINGS = ("isSidechain", "userType", "entrypoint", "cwd", "version", "gitBranch", "slug")


def new_branch(
    rows: Sequence[Row], latest: Row, file_history: Iterable[Row], session: str
) -> list[Row]:
    """`latest` is the old branch's last row. `file_history` is what a rewind restores from."""
    surroundings = {name: latest[name] for name in _SURROUNDINGS if name in latest}
    new_ids: dict[str, str] = {}
    line = linked(rows, surroundings, session, new_ids)
    snapshots = (_renamed_snapshot(row, new_ids) for row in file_history)
    leaf = {"type": "last-prompt", "leafUuid": line[-1]["uuid"], "explicit": True}
    return [*line, *filter(None, snapshots), leaf | {"sessionId": session} | WRITER]


def linked(
    rows: Sequence[Row], surroundings: Row, session: str, new_ids: dict[str, str]
) -> list[Row]:
    """Copies in one line of parents. `new_ids` gets each row's new ID, by its old one."""
    line: list[Row] = []
    parent, time = None, timestamp()
    for row in rows:
        uuid, time = str(uuid4()), row.get("timestamp", time)
        own = {"parentUuid": parent, "uuid": uuid, "timestamp": time, "sessionId": session}
        line.append({"parentUuid": parent} | surroundings | _renamed(row, new_ids) | own)
        new_ids.setdefault(text_at(row, "uuid") or uuid, uuid)
        parent = uuid
    # Older versions resume from the leaf with the latest time.
    line[-1]["timestamp"] = timestamp()
    return line


def _renamed(row: Row, new_ids: Mapping[str, str]) -> Row:
    def renamed(value: Any) -> Any:
        return new_ids.get(value, value) if isinstance(value, str) else value

    return {name: renamed(value) for name, value in row.items()}


def _renamed_snapshot(row: Row, new_ids: Mapping[str, str]) -> Row | None:
    """None for one that is about no row of the new branch."""
    renamed = _renamed(row, new_ids)
    if snapshot := object_at(row, "snapshot"):
        renamed["snapshot"] = _renamed(snapshot, new_ids)
    return None if renamed == row else renamed
