"""Reads a transcript: its history, its usage, and the error that it ends with."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ctxls.agents import jsonl
from ctxls.agents.gemini.history import history_of
from ctxls.agents.gemini.records import parts_of, replay
from ctxls.agents.jsonl import Row
from ctxls.agents.members import count_at, text_at
from ctxls.agents.saved import (
    Progress,
    SavedConversation,
    StoredMessage,
    StoredRefusal,
    Transcript,
    Usage,
    stamp_of,
)
from ctxls.dialects.endpoints.error_texts import read_error


class RecordSource(NamedTuple):
    header: Row
    stamp: str
    first_id: str
    others: Sequence[Row]
    """The records that are only for the screen."""


def read_transcript(
    saved: SavedConversation, path: Path, end: int | None, progress: Progress | None = None
) -> Transcript:
    with jsonl.opened(path) as file:
        status = os.fstat(file.fileno())
    end = status.st_size if end is None else end
    replayed = replay(path, end, progress)
    records = list(replayed.by_id.values())
    messages, others = history_of(records)
    usages = [] if replayed.are_counts_stale else list(_usages(messages))
    return Transcript(
        saved,
        "gemini",
        messages,
        {"path": str(path), "end": end},
        next(filter(None, (text_at(each, "model") for each in reversed(records))), None),
        usage=usages[-1] if usages else None,
        refusal=_refusal(records),
        source=RecordSource(
            replayed.header, stamp_of(status), next(iter(replayed.by_id), ""), others
        ),
    )


def _usages(messages: Sequence[StoredMessage]) -> Iterator[Usage]:
    """Only the latest reply's counts, since the agent may have shortened what the others saw."""
    replies = [at for at, message in enumerate(messages) if message.wire["role"] == "model"]
    for at in replies[-1:]:
        if tokens := count_at(messages[at].rows.turns[0].record, "tokens", "input"):
            yield Usage(tokens, at)


def _refusal(records: Sequence[Row]) -> StoredRefusal | None:
    """Only its interactive screen records one."""
    for record in reversed(records):
        if record.get("type") == "gemini":
            break
        text = "".join(text_at(part, "text") for part in parts_of(record))
        if record.get("type") == "error" and text.startswith("[API Error: "):
            body = text.removeprefix("[API Error: ").removesuffix("]")
            return StoredRefusal(read_error(body).status or 0, body)
    return None
