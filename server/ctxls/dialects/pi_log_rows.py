"""The message that a row of Pi's log stands for."""

from contextlib import suppress
from datetime import datetime
from typing import Any

from ctxls.dialects.pi_messages import Message

# For each type of row that stands for a message: its role, and the members that it takes along.
_MESSAGE_ROWS = {
    "compaction": ("compactionSummary", ("summary", "tokensBefore")),
    "branch_summary": ("branchSummary", ("summary", "fromId")),
    "custom_message": ("custom", ("customType", "content", "display", "details")),
}


def message_of_row(row: dict[str, Any]) -> Message | None:
    kind, message = str(row.get("type")), row.get("message")
    if kind == "message" and isinstance(message, dict):
        # Logs before version 3 have another name for this role.
        return {**message, "role": "custom"} if message.get("role") == "hookMessage" else message
    if kind not in _MESSAGE_ROWS:
        return None
    role, names = _MESSAGE_ROWS[kind]
    made = {"role": role, **{name: row[name] for name in names if name in row}}
    with suppress(ValueError, OverflowError):
        written = datetime.fromisoformat(str(row.get("timestamp")))
        made["timestamp"] = round(written.timestamp() * 1000)
    return made
