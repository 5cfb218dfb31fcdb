"""Makes rows into a new branch of a transcript, and that branch the active one."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

from ctxls.agents.claude.branch import WRITER, object_at, text_at
from ctxls.agents.jsonl import Row

_SURROUNDINGS = ("isSidechain", "userType", "entrypoint", "cwd", "version", "gitBranch", "slug")


def new_branch(
    rows: Sequence[Row], latest: Row, file_history: Iterable[Row], session: str
) -> list[Row]:
    """`latest` is the old branch's last row. `file_history` is what a rewind restores from."""
    surroundings = {name: latest[name] for name in _SURROUNDINGS if name in latest}
    now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    new_ids: dict[str, str] = {}
    linked: list[Row] = []
    parent, timestamp = None, now
    for row in rows:
        uuid, timestamp = str(uuid4()), row.get("timestamp", timestamp)
        own = {"parentUuid": parent, "uuid": uuid, "timestamp": timestamp, "sessionId": session}
        linked.append({"parentUuid": parent} | surroundings | _renamed(row, new_ids) | own)
        new_ids.setdefault(text_at(row, "uuid") or uuid, uuid)
        parent = uuid
    # Older versions resume from the leaf with the latest time.
    linked[-1]["timestamp"] = now
    snapshots = (_renamed_snapshot(row, new_ids) for row in file_history)
    leaf = {"type": "last-prompt", "leafUuid": parent, "explicit": True, "sessionId": session}
    return [*linked, *filter(None, snapshots), leaf | WRITER]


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
