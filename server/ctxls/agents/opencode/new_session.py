"""Adds the edited conversation to OpenCode's database as a new session.

OpenCode reads all the messages of a session, so nothing that is only added could take one away.
The messages before the last compaction are copied too, for the screen and for a rewind.
"""

import secrets
import sqlite3
import string
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ctxls.agents import database, jsonl
from ctxls.agents.copies import next_title
from ctxls.agents.jsonl import Row
from ctxls.agents.members import count_at, object_at, objects_at, text_at
from ctxls.agents.opencode.drafts import MessageDraft, drafts_of
from ctxls.agents.opencode.session import SessionMessage, parts_of
from ctxls.agents.opencode.steps import STAND_INS
from ctxls.agents.opencode.transcript import PartSource
from ctxls.agents.saved import NewMessage
from ctxls.dialects.fields import without

_NO_USAGE = {
    "cost": 0,
    "tokens": {"input": 0, "output": 0, "reasoning": 0, "cache": {"read": 0, "write": 0}},
}
_ID_CHARACTERS = string.digits + string.ascii_letters
_TIME_BITS = (1 << 48) - 1


def add_session(
    connection: sqlite3.Connection, source: PartSource, messages: Sequence[NewMessage]
) -> str:
    """Returns its ID."""
    written = list(_settled(drafts_of(messages, source), source))
    first = next((each.origins[0].rows.source for each in messages if each.origins), source)
    summarised = first.session.summarised if written and written[0].compaction else []
    writer = _Writer(connection, source.session.row)
    # Each reply is read as it is copied, since there may be more than fits in memory.
    writer.add(replace(each, parts=parts_of(connection, each)) for each in summarised)
    writer.add(written)
    return writer.session


def _settled(drafts: Sequence[MessageDraft], source: PartSource) -> Iterator[SessionMessage]:
    """With no usage, and with no task that OpenCode would take up at the next prompt."""
    summaries = [each.old for each in drafts[1:2] if each.old and each.old.is_summary]
    is_compacted = bool(summaries) and any(p.get("type") == "compaction" for p in drafts[0].parts)
    last_reply = max((at for at, each in enumerate(drafts) if each.role == "assistant"), default=-1)
    for index, draft in enumerate(drafts):
        info, parts = (
            draft.old.info if draft.old else _new_info(draft.role, source),
            draft.all_parts(),
        )
        is_compaction = is_compacted and index < 2
        if draft.role == "assistant":
            dropped = ("error",) if is_compaction else ("error", "summary")
            info = {"finish": "stop"} | without(info, dropped) | _NO_USAGE
        for at, part in enumerate(parts):
            kind = text_at(part, "type")
            if kind == "compaction" and is_compaction:
                # The messages that it kept now follow it.
                parts[at] = without(part, ("tail_start_id",))
            elif kind == "compaction" or (kind == "subtask" and index > last_reply):
                parts[at] = {"type": "text", "text": STAND_INS[kind], "synthetic": True}
        yield SessionMessage("", draft.old.created if draft.old else 0, info, parts)


def _new_info(role: str, source: PartSource) -> Row:
    model = {"providerID": source.model.provider, "modelID": source.model.id}
    agent = text_at(source.session.last_prompt, "agent") or "build"
    if role == "user":
        return {
            "role": role,
            "agent": agent,
            "model": source.session.last_prompt.get("model", model),
        }
    folder = text_at(source.session.row, "directory")
    return {
        "role": role,
        "agent": agent,
        "mode": agent,
        "path": {"cwd": folder, "root": folder},
    } | model


class _Writer:
    def __init__(self, connection: sqlite3.Connection, old: Row) -> None:
        self._connection, self._now = connection, time.time_ns() // 1_000_000
        self.session = _new_id("ses", ~(self._now << 12))
        # An ID is a time with a counter. These sort before any that OpenCode makes from now on.
        self._count = (self._now - 1000) << 12
        self._created, self._prompt = 0, self._next_id("msg")
        self._new_ids: dict[str, str] = {}
        own = {"id": self.session, "title": next_title(text_at(old, "title"))}
        own |= dict.fromkeys((name for name in old if name.startswith(("cost", "tokens_"))), "0")
        kept = without(old, ("revert", "share_url", "time_archived", "time_compacting"))
        times = {"time_created": self._now, "time_updated": self._now}
        database.insert(connection, "session", kept | own | times)
        for todo in database.select(
            connection, "SELECT * FROM todo WHERE session_id = ?", old["id"]
        ):
            database.insert(connection, "todo", todo | {"session_id": self.session})

    def add(self, messages: Iterable[SessionMessage]) -> None:
        for message in messages:
            own = self._new_ids[message.id] = self._next_id("msg")
            # The time gives the order, so it must never go back.
            self._created = max(min(message.created, self._now), self._created) or self._now
            times = object_at(message.info, "time") | {"created": self._created}
            info = message.info | {"time": times}
            if message.role == "assistant":
                times["completed"] = max(count_at(times, "completed"), self._created)
                info["parentID"] = self._prompt
            elif message.role == "user":
                self._prompt = own
            self._insert("message", {"id": own}, info)
            for part in message.parts:
                self._insert(
                    "part", {"id": self._next_id("prt"), "message_id": own}, self._part(part, own)
                )

    def _part(self, part: Row, message: str) -> Row:
        part = without(part, ("id", "sessionID", "messageID"))
        if (tail := text_at(part, "tail_start_id")) in self._new_ids and tail:
            return part | {"tail_start_id": self._new_ids[tail]}
        place = {"sessionID": self.session, "messageID": message}
        files = [
            f | place | {"id": self._next_id("prt")}
            for f in objects_at(part, "state", "attachments")
        ]
        return part | {"state": part["state"] | {"attachments": files}} if files else part

    def _insert(self, table: str, ids: Row, data: Row) -> None:
        times = {"time_created": self._created, "time_updated": self._now}
        row = (
            ids
            | times
            | {"session_id": self.session, "data": jsonl.encode(data).decode().rstrip("\n")}
        )
        database.insert(self._connection, table, row)

    def _next_id(self, prefix: str) -> str:
        self._count += 1
        return _new_id(prefix, self._count)


def _new_id(prefix: str, number: int) -> str:
    random = "".join(secrets.choice(_ID_CHARACTERS) for _ in range(14))
    return f"{prefix}_{number & _TIME_BITS:012x}{random}"
