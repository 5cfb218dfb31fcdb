"""The conversation that Pi or Prime Agent would resume from a log.

The rows form a tree, and the branch that counts is the path to the last row. On that branch, the
latest compaction stands for all that came before the rows which it keeps.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ctxls.core.errors import InvalidMessageError
from ctxls.dialects import pi_messages
from ctxls.dialects.pi_log_rows import message_of_row
from ctxls.dialects.pi_messages import Message
from ctxls.dialects.pi_schema import validate_message
from ctxls.hosts.agent_log import LogError, parse_row
from ctxls.store import disk

_ROWS_WITHOUT_MESSAGE = (
    "context_edit",
    "custom",
    "label",
    "model_change",
    "session",
    "session_info",
    "thinking_level_change",
    "usage",
)


class _Row(NamedTuple):
    line: int
    id: str
    parent: str | None
    members: dict[str, Any]


@dataclass
class Branch:
    is_log: bool = False
    messages: list[Message] = field(default_factory=list)
    unreadable_lines: list[int] = field(default_factory=list)
    unknown_lines: list[int] = field(default_factory=list)
    """Rows of a type, or messages of a role, that a session cannot hold."""


def read_branch(path: Path) -> Branch:
    branch = Branch()
    rows = _read_rows(path, branch)
    branch.is_log = any(row.members.get("type") in ("session", "message") for row in rows)
    kept = _after_compaction(_path_to_last(rows), rows)
    edits = {
        str(row.members.get("targetId")): row.members.get("replacement")
        for row in kept
        if row.members.get("type") == "context_edit"
    }
    for row in kept:
        if row.members.get("type") not in _ROWS_WITHOUT_MESSAGE:
            _take(branch, row, edits)
    branch.unreadable_lines.sort()
    return branch


def _read_rows(path: Path, branch: Branch) -> list[_Row]:
    if not path.is_file():
        raise LogError(f"The log {path} is missing, or is not a regular file.")
    rows: list[_Row] = []
    last: str | None = None
    try:
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if (members := parse_row(line)) is None:
                    # A last line without its end is still being written.
                    if line.strip() and line.endswith(b"\n"):
                        branch.unreadable_lines.append(number)
                    continue
                # An old log has no IDs, and is linear.
                parent = members.get("parentId", last)
                last = str(members.get("id", f"line {number}"))
                rows.append(_Row(number, last, None if parent is None else str(parent), members))
    except OSError as error:
        raise LogError(f"Cannot read the log {path}: {disk.explain(error)}.") from error
    return rows


def _path_to_last(rows: list[_Row]) -> list[_Row]:
    unvisited = {row.id: index for index, row in enumerate(rows)}
    known, path = set(unvisited), []
    index = unvisited.pop(rows[-1].id) if rows else None
    while index is not None:
        path.append(row := rows[index])
        # A parent whose line is unreadable must not take the whole earlier conversation with it.
        is_orphan = row.parent is not None and row.parent not in known and index > 0
        index = unvisited.pop(rows[index - 1].id if is_orphan else row.parent or "", None)
    return path[::-1]


def _after_compaction(path: list[_Row], rows: list[_Row]) -> list[_Row]:
    compactions = [at for at, row in enumerate(path) if row.members.get("type") == "compaction"]
    if not compactions:
        return path
    latest = compactions[-1]
    members = path[latest].members
    first_kept, index = members.get("firstKeptEntryId"), members.get("firstKeptEntryIndex")
    if type(index) is int and 0 <= index < len(rows):
        first_kept = rows[index].id
    start = next((at for at in range(latest) if path[at].id == first_kept), latest)
    kept = [path[at] for at in range(start, latest) if at not in compactions]
    return [path[latest], *kept, *path[latest + 1 :]]


def _take(branch: Branch, row: _Row, edits: dict[str, Any]) -> None:
    message, kind = message_of_row(row.members), row.members.get("type")
    if row.id in edits and edits[row.id] is None:
        return
    if message is None:
        (branch.unreadable_lines if kind == "message" else branch.unknown_lines).append(row.line)
        return
    if message.get("role") not in pi_messages.ROLES:
        branch.unknown_lines.append(row.line)
        return
    if isinstance(edit := edits.get(row.id), dict) and "content" in message:
        message["content"] = edit.get("content")
    try:
        validate_message(message)
        branch.messages.append(message)
    except (InvalidMessageError, RecursionError):
        branch.unreadable_lines.append(row.line)
