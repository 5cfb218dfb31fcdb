"""Reads Pi's log into the messages that its `context` event would hold."""

import os
import re
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

from ctxls.agents import jsonl
from ctxls.agents.jsonl import Row
from ctxls.agents.members import member_at, object_at, text_at
from ctxls.agents.other_rows import RowPlace
from ctxls.agents.saved import (
    Progress,
    SavedConversation,
    StoredMessage,
    StoredRefusal,
    Transcript,
    Usage,
    stamp_of,
)
from ctxls.core.errors import MalformedMessageError
from ctxls.core.parts import WireMessage
from ctxls.dialects import pi_log_tree, pi_messages
from ctxls.dialects.pi_log_rows import message_of_row
from ctxls.dialects.table import DIALECTS

# These say what the messages are, or count for the whole log, so a new branch has no copy of them.
_NOT_CARRIED = (
    *("message", "custom_message", "branch_summary", "compaction", "context_edit"),
    *("session", "session_info", "usage"),
)
_HAVE_CONTENT = ("user", "assistant", "toolResult", "custom")
_STATUS = re.compile(r"(?:[^\n{]{0,60}?\b)?([45]\d\d)\b\)?:? *(.*)", re.DOTALL)


class LogEntry(NamedTuple):
    row: Row
    place: RowPlace[Row]
    log: "Log"


@dataclass
class Log:
    header: Row = field(default_factory=dict)
    stamp: str = ""
    name: Row | None = None
    """The row that names the conversation."""
    last_summarised: str | None = None
    """The ID of the last row that the compaction stands for."""
    summarised_others: list[Row] = field(default_factory=list)
    others: list[Row] = field(default_factory=list)
    """The rows that are no messages, such as a change of model or an extension's state."""


def read_log(
    saved: SavedConversation, path: Path, count: int | None, progress: Progress | None = None
) -> Transcript:
    """Only its first `count` rows. Offsets make no mark, since Pi rewrites an old log."""
    with jsonl.opened(path) as file:
        log = Log(stamp=stamp_of(os.fstat(file.fileno())))
        rows = islice(jsonl.rows(file, progress), count)
        nodes = list(pi_log_tree.linked((at, _tree_members(row)) for at, row in rows))
        for node in nodes:
            if node.members.get("type") == "session":
                log.header = log.header or jsonl.row_at(file, node.place)
            elif node.members.get("type") == "session_info":
                log.name = jsonl.row_at(file, node.place)
        branch = pi_log_tree.path_to_last(nodes, bridges_gaps=False)
        summarised, kept = pi_log_tree.split_at_compaction(branch, nodes)
        log.last_summarised = summarised[-1].id if summarised else None
        log.summarised_others = [
            jsonl.row_at(file, node.place)
            for node in summarised
            if node.members.get("type") not in _NOT_CARRIED
        ]
        messages, first_new = _messages(file, kept, log)
    wires = [message.wire for message in messages]
    mark = {"path": str(path), "rows": len(nodes)}
    new, refusal = range(first_new, len(wires)), _refusal(wires[first_new:])
    usage, first = _usage(wires, new[::-1]), _usage(wires, new)
    return Transcript(saved, "pi", messages, mark, _model(wires), None, usage, refusal, log, first)


def _tree_members(row: Row) -> Row:
    return {name: row[name] for name in pi_log_tree.TREE_MEMBERS if name in row}


def _messages(
    file: BinaryIO, nodes: list[pi_log_tree.Node], log: Log
) -> tuple[list[StoredMessage], int]:
    """Also tells how many of them date from before the compaction."""
    rows = [jsonl.row_at(file, node.place) for node in nodes]
    edits = {text_at(row, "targetId"): row for row in rows if row.get("type") == "context_edit"}
    messages: list[StoredMessage] = []
    older = 0
    for node, row in zip(nodes, rows, strict=True):
        is_kept = node.place < nodes[0].place and rows[0].get("type") == "compaction"
        if row.get("type") not in _NOT_CARRIED:
            log.others.append(row)
        elif not (is_kept and text_at(row, "message", "role") == "system"):
            entry = LogEntry(row, RowPlace(log.others, len(log.others)), log)
            messages += (StoredMessage(wire, entry) for wire in _wires(row, edits.get(node.id)))
        older = len(messages) if is_kept else older
    return messages, older


def _wires(row: Row, edit: Row | None) -> list[WireMessage]:
    message = message_of_row(row)
    is_deleted = edit is not None and edit.get("replacement") is None
    if (
        message is None
        or is_deleted
        or (row["type"] == "branch_summary" and not row.get("summary"))
    ):
        return []
    if message.get("role") in _HAVE_CONTENT:
        content = member_at(edit, "replacement", "content") if edit else message.get("content")
        if edit and isinstance(content, str) and message["role"] in ("assistant", "toolResult"):
            content = [pi_messages.text_block(content)]
        message = message | {"content": [] if content is None else content}
    system = object_at(row, "systemMessage") if row["type"] == "compaction" else None
    return list(filter(_is_readable, [system, message] if system else [message]))


def _is_readable(message: WireMessage) -> bool:
    try:
        DIALECTS["pi"].decode(message)
    except (MalformedMessageError, RecursionError):
        return False
    return True


def _model(messages: list[WireMessage]) -> str | None:
    replies = (each for each in reversed(messages) if each["role"] == "assistant")
    return next((text_at(each, "model") for each in replies if each.get("api") != "ctxls"), None)


def _usage(messages: list[WireMessage], places: range) -> Usage | None:
    for index in places:
        if messages[index]["role"] == "assistant" and not pi_messages.was_cut_short(
            messages[index]
        ):
            tokens = pi_messages.reported_tokens(messages[index])
            return Usage(tokens, index) if tokens else None
    return None


def _refusal(messages: list[WireMessage]) -> StoredRefusal | None:
    last = next((each for each in reversed(messages) if each["role"] == "assistant"), {})
    found = _STATUS.match(text_at(last, "errorMessage")) if pi_messages.has_error(last) else None
    return StoredRefusal(int(found[1]), found[2]) if found else None
