"""What the ends of a Claude Code transcript say of it, and which folders hold a project's."""

import os
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ctxls.agents import jsonl
from ctxls.agents.jsonl import Row
from ctxls.agents.members import object_at, text_at
from ctxls.agents.saved import SavedConversation, TranscriptError, is_plain_id

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_COMMAND = re.compile(r"<command-name>(.*?)</command-name>")
_MOST_HEAD_ROWS = 100
_LONGEST_FOLDER_NAME = 200


def folder_name(project: str) -> str:
    """Claude Code adds a hash to a name that it cuts. It counts in UTF-16, as JavaScript does."""
    name = unicodedata.normalize("NFC", project)
    dashed = re.sub(r"[^A-Za-z0-9]", lambda found: "-" * (1 + (found[0] > "\uffff")), name)
    return dashed[:_LONGEST_FOLDER_NAME]


def transcripts_in(folder: Path) -> Iterator[Path]:
    with suppress(OSError):
        for name in os.listdir(folder):  # noqa: PTH208
            if name.endswith(".jsonl"):
                yield folder / name
            elif _UUID.fullmatch(name):
                yield from (folder / name / "subagents").rglob("agent-*.jsonl")


def describe(path: Path) -> SavedConversation | None:
    """None for a file with no message of Claude Code's."""
    with jsonl.opened(path) as file:
        rows = filter(_is_message, islice(jsonl.head(file), _MOST_HEAD_ROWS))
        if (first := next(rows, None)) is None:
            return None
        prompt = _prompt(first) or next(filter(None, map(_prompt, rows)), None)
        titles = list(jsonl.tail(file, b'-title"'))
        modified = os.fstat(file.fileno()).st_mtime
    named = (text_at(row, name) for name in ("customTitle", "aiTitle") for row in titles)
    title = next(filter(None, named), None) or prompt or _command(first)
    session = path.stem if _UUID.fullmatch(path.stem) else first["sessionId"]
    subagent = first.get("agentId") if first.get("isSidechain") else None
    if not is_plain_id(session) or not (subagent is None or is_plain_id(subagent)):
        raise TranscriptError(f"{path} has an ID that Claude Code would not give.")
    agent_id, parent = (f"{session}/{subagent}", session) if subagent else (session, None)
    project = text_at(first, "cwd")
    return SavedConversation(
        "claude",
        agent_id,
        path,
        project if Path(project).is_absolute() else None,
        title,
        modified,
        parent,
    )


def _is_message(row: Row) -> bool:
    return row.get("type") in ("user", "assistant") and {"uuid", "sessionId"} <= row.keys()


def _prompt(row: Row) -> str | None:
    """What a person typed. Commands and their output come in tags."""
    is_typed = row["type"] == "user" and not row.get("isMeta")
    return next((t for t in _texts(row) if is_typed and not t.lstrip().startswith("<")), None)


def _command(row: Row) -> str:
    return found[1] if (found := _COMMAND.search("".join(_texts(row)))) else ""


def _texts(row: Row) -> list[str]:
    content = object_at(row, "message").get("content")
    if isinstance(content, list):
        return [text_at(each, "text") for each in content if isinstance(each, dict)]
    return [content] if isinstance(content, str) else []
