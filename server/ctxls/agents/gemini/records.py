"""Replays a transcript's rows into its records, as Gemini CLI 0.72.0 does when it resumes.

A record is a prompt, a reply, a set of results or a notice for the screen. A row with a known `id`
replaces that record. `$rewindTo`, `$patch` and `$set` rows change the others.
"""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ctxls.agents import jsonl
from ctxls.agents.jsonl import Row
from ctxls.agents.members import member_at, objects_at, text_at
from ctxls.agents.saved import Progress, TranscriptError
from ctxls.core.limits import MAX_ROW_BYTES


@dataclass
class Records:
    header: Row = field(default_factory=dict)
    by_id: dict[str, Row] = field(default_factory=dict)
    are_counts_stale: bool = False
    """The agent has shortened old results since the latest reply."""

    def take(self, row: Row) -> None:
        if isinstance(target := row.get("$rewindTo"), str):
            # An ID that is not there takes everything with it.
            while self.by_id and self.by_id.popitem()[0] != target:
                pass
        elif isinstance(row.get("$patch"), dict):
            self._patch(row["$patch"])
        elif isinstance(row.get("id"), str):
            self.by_id[row["id"]] = row
            self.are_counts_stale &= not row.get("tokens")
        elif isinstance(row.get("$set"), dict):
            if isinstance(row["$set"].get("messages"), list):
                self.by_id.clear()
            self._take_header(row["$set"])
        elif "sessionId" in row:
            self._take_header(row)

    def _take_header(self, fields: Row) -> None:
        self.header |= {name: value for name, value in fields.items() if name != "messages"}
        records = objects_at(fields, "messages")
        self.by_id |= {each["id"]: each for each in records if isinstance(each.get("id"), str)}

    def _patch(self, patch: Row) -> None:
        for update in (patch, *objects_at(patch, "updates")):
            record = self.by_id.get(text_at(update, "id"), {})
            if "content" in update:
                record["content"] = update["content"]
                self.are_counts_stale |= any("functionResponse" in p for p in parts_of(record))
            calls = {text_at(call, "id"): call for call in objects_at(record, "toolCalls")}
            for change in objects_at(update, "toolCalls"):
                if "result" in change:
                    calls.get(text_at(change, "id"), {})["result"] = change["result"]
        for name in _names(patch.get("removeIds")):
            self.by_id.pop(name, None)
        for name in _names(patch.get("orderIds")):
            with suppress(KeyError):
                self.by_id[name] = self.by_id.pop(name)


def _names(value: object) -> list[str]:
    return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []


def parts_of(holder: Row, name: str = "content") -> list[Row]:
    """A text, one part or a list of both, as parts."""
    content = member_at(holder, name) or []
    listed = content if isinstance(content, list) else [content]
    parts = ({"text": each} if isinstance(each, str) else each for each in listed)
    return [each for each in parts if isinstance(each, dict)]


def replay(path: Path, end: int, progress: Progress | None = None) -> Records:
    """Of the rows that start before `end`. An older release wrote one indented object instead."""
    records = Records()
    with jsonl.opened(path) as file:
        if file.readline(8).strip(b"\xef\xbb\xbf \r\n") != b"{":
            for _, row in jsonl.rows(file, progress, end):
                records.take(row)
            return records
        if end > MAX_ROW_BYTES:
            raise TranscriptError(f"{path} is one JSON object of over {MAX_ROW_BYTES >> 20} MiB.")
        file.seek(0)
        if (whole := jsonl.decode(file.read())) is None:
            raise TranscriptError(f"{path} is not valid JSON. It may have been cut short.")
        records.take(whole)
    return records
