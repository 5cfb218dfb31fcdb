"""What the head and the tail of a transcript say of its conversation."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from ctxls.agents import jsonl
from ctxls.agents.gemini.folders import hash_of, parent_of, project_of
from ctxls.agents.gemini.history import apart_from_opening, is_ignored
from ctxls.agents.gemini.records import parts_of
from ctxls.agents.jsonl import Row
from ctxls.agents.members import member_at, objects_at, text_at
from ctxls.agents.saved import SavedConversation, TranscriptError, is_plain_id

_HEAD_BYTES = 64 << 10
_MOST_ROWS_BEFORE_PROMPT = 50
_OPENING = re.compile(r'\s*\{\s*"sessionId"')
_MESSAGES = re.compile(r',\s*"messages":\s*\[\s*')


def described(path: Path, likely_project: Path) -> SavedConversation | None:
    """An older transcript has only a hash of its project, which may be that of `likely_project`."""
    with jsonl.opened(path) as file:
        rows = _first_rows(file)
        header = next(rows, {})
        if not text_at(header, "projectHash"):
            return None
        if not is_plain_id(header.get("sessionId")):
            raise TranscriptError(f"{path} has an ID that Gemini CLI would not give.")
        prompts = map(_prompt_in, islice(rows, _MOST_ROWS_BEFORE_PROMPT))
        prompt = next(filter(None, prompts), "")
        summaries = (text_at(row, "$set", "summary") for row in jsonl.tail(file, b'"summary"'))
        title = next(filter(None, summaries), "") or text_at(header, "summary") or prompt
        modified = last_updated(file)
    parent = parent_of(path)
    project = project_of(path.parent.parent.parent if parent else path.parent.parent)
    if project is None and header["projectHash"] == hash_of(likely_project):
        project = str(likely_project)
    return SavedConversation("gemini", header["sessionId"], path, project, title, modified, parent)


def last_updated(file: BinaryIO) -> float:
    """Each start adds a title to the previous session, which does not make that one newer."""
    modified = os.fstat(file.fileno()).st_mtime
    if member_at(next(jsonl.tail(file), None), "$set", "summary") is None:
        return modified
    times = (text_at(row, "$set", "lastUpdated") for row in jsonl.tail(file, b'"lastUpdated"'))
    with suppress(ValueError, OverflowError, OSError):
        return min(modified, datetime.fromisoformat(next(filter(None, times), "")).timestamp())
    return modified


def _first_rows(file: BinaryIO) -> Iterator[Row]:
    head = file.read(_HEAD_BYTES).decode("utf-8-sig", "replace")
    if not _OPENING.match(head):
        return
    if head.partition("\n")[0].strip() != "{":
        for row in jsonl.head(file):
            yield from (row, *objects_at(row, "messages"), *objects_at(row, "$set", "messages"))
    elif found := _MESSAGES.search(head):
        # One indented object, as an older release wrote it.
        with suppress(ValueError, RecursionError):
            yield json.loads(head[: found.start()] + "}")
            first = json.JSONDecoder().raw_decode(head, found.end())[0]
            yield first if isinstance(first, dict) else {}


def _prompt_in(row: Row) -> str:
    row = apart_from_opening(row)[-1]
    if row.get("type") != "user" or is_ignored(parts_of(row)):
        return ""
    parts = parts_of(row, "displayContent") or parts_of(row)
    return " ".join(text_at(part, "text") for part in parts).strip()
