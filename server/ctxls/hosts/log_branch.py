"""The conversation that Pi or Prime Agent would resume from a log."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ctxls.core.errors import MalformedMessageError
from ctxls.dialects import pi_messages
from ctxls.dialects.pi_log_rows import message_of_row
from ctxls.dialects.pi_log_tree import Node, linked, path_to_last, split_at_compaction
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


@dataclass
class LogBranch:
    is_log: bool = False
    messages: list[Message] = field(default_factory=list)
    unreadable_lines: list[int] = field(default_factory=list)
    unknown_lines: list[int] = field(default_factory=list)
    """Rows of a type, or messages of a role, that a session cannot hold."""


def read_branch(path: Path) -> LogBranch:
    branch = LogBranch()
    rows = list(linked(_read_rows(path, branch)))
    branch.is_log = any(row.members.get("type") in ("session", "message") for row in rows)
    # A parent whose line is unreadable must not take the whole earlier conversation with it.
    _, kept = split_at_compaction(path_to_last(rows, bridges_gaps=True), rows)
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


def _read_rows(path: Path, branch: LogBranch) -> Iterator[tuple[int, dict[str, Any]]]:
    if not path.is_file():
        raise LogError(f"The log {path} is missing, or is not a regular file.")
    try:
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if (members := parse_row(line)) is not None:
                    yield number, members
                # A last line without its end is still being written.
                elif line.strip() and line.endswith(b"\n"):
                    branch.unreadable_lines.append(number)
    except OSError as error:
        raise LogError(f"Cannot read the log {path}: {disk.explain(error)}.") from error


def _take(branch: LogBranch, row: Node, edits: dict[str, Any]) -> None:
    message, kind = message_of_row(row.members), row.members.get("type")
    if row.id in edits and edits[row.id] is None:
        return
    if message is None:
        (branch.unreadable_lines if kind == "message" else branch.unknown_lines).append(row.place)
        return
    if message.get("role") not in pi_messages.ROLES:
        branch.unknown_lines.append(row.place)
        return
    if isinstance(edit := edits.get(row.id), dict) and "content" in message:
        message["content"] = edit.get("content")
    try:
        validate_message(message)
        branch.messages.append(message)
    except (MalformedMessageError, RecursionError):
        branch.unreadable_lines.append(row.place)
