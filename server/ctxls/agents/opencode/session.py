"""The messages of an OpenCode session, and which of them it would send."""

import sqlite3
from dataclasses import dataclass, field
from pathlib import Path

from ctxls.agents import database, jsonl
from ctxls.agents.jsonl import Row
from ctxls.agents.members import count_at, object_at, text_at
from ctxls.agents.saved import TranscriptError


@dataclass(eq=False)
class SessionMessage:
    id: str
    created: int
    info: Row
    parts: list[Row] = field(default_factory=list)

    @property
    def role(self) -> str:
        return text_at(self.info, "role")

    @property
    def is_summary(self) -> bool:
        is_whole = self.info.get("finish") and not self.info.get("error")
        return self.role == "assistant" and bool(self.info.get("summary") and is_whole)

    @property
    def compaction(self) -> Row | None:
        return next((part for part in self.parts if part.get("type") == "compaction"), None)


@dataclass
class StoredSession:
    file: Path
    row: Row
    summarised: list[SessionMessage]
    """Those that the last compaction replaced. Their parts are not loaded."""
    messages: list[SessionMessage]
    """In the order of sending: a compaction comes before the messages that it kept."""
    mark: Row

    @property
    def chosen_model(self) -> Row:
        chosen = decoded(self.row.get("model"))
        if text_at(chosen, "id"):
            return {"providerID": text_at(chosen, "providerID"), "modelID": chosen["id"]}
        return object_at(self.last_prompt, "model")

    @property
    def last_prompt(self) -> Row:
        prompts = (message for message in self.messages if message.role == "user")
        return max(prompts, key=lambda each: each.created, default=SessionMessage("", 0, {})).info


def load_session(
    connection: sqlite3.Connection, file: Path, session: str, mark: Row | None
) -> StoredSession:
    row = session_row(connection, session)
    query = "SELECT id, time_created, data FROM message WHERE session_id = ? ORDER BY 2, 1"
    messages = [
        SessionMessage(str(each["id"]), count_at(each, "time_created"), decoded(each["data"]))
        for each in map(dict, connection.execute(query, [session]))
    ]
    if mark is None:
        revert = decoded(row.get("revert"))
        mark = {name: text_at(revert, name) for name in ("messageID", "partID")}
        mark |= {"session": session, "until": messages[-1].created if messages else 0}
    messages = [message for message in messages if message.created <= mark["until"]]
    # After a rewind, the next prompt deletes all from this message or part on.
    for index, message in enumerate(messages):
        if message.id == mark["messageID"]:
            messages = messages[: index + bool(mark["partID"])]
    summarised, sent = _split_at_compaction(connection, messages, mark["partID"])
    return StoredSession(file, row, summarised, sent, mark)


def session_row(connection: sqlite3.Connection, session: str) -> Row:
    if not (rows := database.select(connection, "SELECT * FROM session WHERE id = ?", session)):
        raise TranscriptError(f"OpenCode no longer has the conversation {session}.")
    return rows[0]


def parts_of(
    connection: sqlite3.Connection, message: SessionMessage, reverted: str = ""
) -> list[Row]:
    parts = []
    query = "SELECT id, data FROM part WHERE message_id = ? ORDER BY id"
    for part, data in connection.execute(query, [message.id]):
        if part == reverted:
            break
        parts.append(decoded(data))
    return list(filter(None, parts))


def decoded(data: object) -> Row:
    text = data.encode() if isinstance(data, str) else data
    return (jsonl.decode(text) if isinstance(text, bytes) else None) or {}


def _split_at_compaction(
    connection: sqlite3.Connection, messages: list[SessionMessage], reverted: str
) -> tuple[list[SessionMessage], list[SessionMessage]]:
    """Goes backwards, so that no part of a summarised message is read."""
    summaries: dict[str, int] = {}
    compaction, first_kept, start = None, None, 0
    for start in reversed(range(len(messages))):
        message = messages[start]
        message.parts = parts_of(connection, message, reverted)
        if message.is_summary:
            summaries[text_at(message.info, "parentID")] = start
        if compaction is None and message.id in summaries and message.compaction:
            compaction, first_kept = start, message.compaction.get("tail_start_id") or message.id
        if message.id == first_kept:
            break
    else:
        return [], messages
    assert compaction is not None
    end = summaries[messages[compaction].id] + 1
    return messages[:start], messages[compaction:end] + messages[start:compaction] + messages[end:]
