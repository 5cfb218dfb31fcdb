"""Reads a Codex thread into the items of its next request."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from ctxls.agents.codex import events, items
from ctxls.agents.codex.segments import RolloutPosition, Segments, kind_of
from ctxls.agents.jsonl import Row
from ctxls.agents.members import count_at, member_at, object_at, objects_at, text_at
from ctxls.agents.other_rows import RowPlace
from ctxls.agents.saved import (
    Progress,
    SavedConversation,
    StoredMessage,
    StoredRefusal,
    Transcript,
    Usage,
)

_STATUS = re.compile(r"unexpected status (\d{3})[^:]*: (.*?)(?:, url: .*)?", re.DOTALL)
_REFUSED_CONTENT = ("context_window_exceeded", "bad_request")


@dataclass
class Rollout:
    segments: Segments
    summarised: list[RolloutPosition] = field(default_factory=list)
    """The rows before the last compaction."""
    compaction: Row | None = None
    others: list[Row] = field(default_factory=list)
    """The later rows that belong to no item, such as the starts and ends of turns."""


class RolloutEntry(NamedTuple):
    row: Row
    place: RowPlace[Row]
    rollout: Rollout
    events: list[Row]
    """What the screen shows of it. Those of a call lie with its output."""
    is_retained: bool = False
    """It lies inside the compaction's row."""


def read_rollout(
    saved: SavedConversation, segments: Segments, end: int | None, progress: Progress | None = None
) -> Transcript:
    with segments:
        positions, end = segments.positions(end, progress)
        last = {position.kind: index for index, position in enumerate(positions)}
        settings, started = (
            object_at(segments.row(positions[last[kind]]), "payload") if kind in last else {}
            for kind in ("turn_context", "task_started")
        )
        reader = _RolloutReader(Rollout(segments), text_at(settings, "model"))
        reader.window = count_at(started, "model_context_window")
        if (start := last.get("compacted", -1)) >= 0:
            reader.take_compaction(segments.row(positions[start]), positions[:start])
        for position in positions[start + 1 :]:
            reader.take(segments.row(position))
    return Transcript(
        saved,
        items.DIALECT,
        _paired(reader.messages),
        {"path": str(segments.paths[-1]), "end": end},
        reader.model or None,
        reader.window or None,
        reader.usage,
        reader.refusal,
        reader.rollout,
        reader.first_usage,
    )


class _RolloutReader:
    def __init__(self, rollout: Rollout, model: str) -> None:
        self.rollout, self.model, self.window = rollout, model, 0
        self.messages: list[StoredMessage] = []
        self.usage: Usage | None = None
        self.first_usage: Usage | None = None
        self.refusal: StoredRefusal | None = None
        self._events = events.Attribution()
        self._request_length = 0

    def take_compaction(self, row: Row, summarised: list[RolloutPosition]) -> None:
        rollout = self.rollout
        rollout.compaction, rollout.summarised = row, summarised
        history = objects_at(row, "payload", "replacement_history")
        if member_at(row, "payload", "replacement_history") is None:
            prompts = (rollout.segments.row(each) for each in summarised if each.kind == "prompt")
            summary = text_at(row, "payload", "message")
            history = items.rebuilt_history((each["payload"] for each in prompts), summary)
        metadata = objects_at(row, "payload", "replacement_history_metadata")
        for index, item in enumerate(history):
            own = {"metadata": metadata[index]} if len(metadata) == len(history) else {}
            if items.is_sent(item):
                made = {"type": "response_item", "payload": item, **own}
                entry = RolloutEntry(
                    made, RowPlace(rollout.others, 0), rollout, [], is_retained=True
                )
                self.messages.append(StoredMessage(items.wire_of(item), entry))

    def take(self, row: Row) -> None:
        kind, payload, others = kind_of(row), object_at(row, "payload"), self.rollout.others
        if row.get("type") == "response_item" and items.is_sent(payload):
            self._take_item(row, payload)
        elif not self._events.take(row):
            others.append(row)
        if kind == "turn_context":
            self._request_length = len(self.messages)
        elif kind == "token_count":
            self._take_usage(object_at(payload, "info"))
        elif kind in ("task_complete", "error"):
            error = payload if kind == "error" else object_at(payload, "error")
            self.refusal = _refusal(error) or self.refusal

    def _take_item(self, row: Row, item: Row) -> None:
        if items.is_from_model(item):
            self.refusal = None
            if not (self.messages and items.is_from_model(self.messages[-1].wire)):
                self._request_length = len(self.messages)
        place = RowPlace(self.rollout.others, len(self.rollout.others))
        entry = RolloutEntry(row, place, self.rollout, self._events.of(item))
        self.messages.append(StoredMessage(items.with_cut_output(row, self.model), entry))

    def _take_usage(self, info: Row) -> None:
        """News of the rate limit repeats a figure, and Codex's own estimate has no input."""
        self.window = count_at(info, "model_context_window") or self.window
        tokens = count_at(info, "last_token_usage", "input_tokens")
        if tokens and not (self.usage and self.usage.input_tokens == tokens):
            self.usage = Usage(tokens, self._request_length)
            self.first_usage = self.first_usage or self.usage


def _refusal(error: Row) -> StoredRefusal | None:
    """Codex keeps the body of a 400 as it is, and wraps that of any other status."""
    message = text_at(error, "message")
    if found := _STATUS.fullmatch(message):
        return StoredRefusal(int(found[1]), found[2])
    is_refusal = message.startswith("{") or error.get("codex_error_info") in _REFUSED_CONTENT
    return StoredRefusal(400, message) if is_refusal else None


def _paired(messages: list[StoredMessage]) -> list[StoredMessage]:
    """Codex answers a call that has no output, and leaves out an output that has no call."""
    calls = {
        text_at(each.wire, "call_id") for each in messages if each.wire["type"] in items.OUTPUT_OF
    }
    answered = {text_at(each.wire, "call_id") for each in messages if items.is_output(each.wire)}
    paired = []
    for message in messages:
        item, call = message.wire, text_at(message.wire, "call_id")
        if call and items.is_output(item) and call not in calls:
            continue
        paired.append(message)
        if call and item["type"] in items.OUTPUT_OF and call not in answered:
            output = {"type": items.OUTPUT_OF[item["type"]], "call_id": call, "output": "aborted"}
            row = {"type": "response_item", "payload": output}
            paired.append(StoredMessage(output, message.rows._replace(row=row, events=[])))
    return paired
