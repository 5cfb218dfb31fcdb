"""The rows of a new Codex thread that holds the edited items.

Codex remembers how far it has drawn a thread's file, so an edit shows only in a new thread. The
rows before the last compaction are copied too, for the screen and for a rewind.
"""

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ctxls.agents.codex import events, items
from ctxls.agents.codex.rollout import Rollout
from ctxls.agents.codex.segments import kind_of, thread_id
from ctxls.agents.copies import timestamp, uuid7
from ctxls.agents.jsonl import Row
from ctxls.agents.members import count_at, object_at, text_at
from ctxls.agents.other_rows import interleave
from ctxls.agents.saved import NewMessage
from ctxls.dialects.fields import without

_OF_OLD_THREAD = ("history_base", "forked_from_id", "forked_from_ordinal_exclusive")
_PER_BLOCK = ("content_item_kinds", "content_item_metadata")
_COUNTS = ("input_tokens", "cached_input_tokens", "output_tokens", "reasoning_output_tokens")


class NewThread:
    def __init__(self, current: Rollout, project: str, tokens: int, window: int | None) -> None:
        self.id, self._current, self._project = uuid7(), current, project
        self._usage = dict.fromkeys(_COUNTS, 0) | {"total_tokens": tokens}
        self._info: Row = {"total_token_usage": self._usage, "model_context_window": window}
        old, self._now = current.segments.headers[-1], timestamp()
        # The oldest headers lack members that Codex now requires.
        required = {"cwd": project, "originator": "codex_cli_rs", "cli_version": "0.0.0"}
        own = {"id": self.id, "timestamp": self._now}
        own |= {"session_id": self.id} if "session_id" in old["payload"] else {}
        payload = required | without(old["payload"], _OF_OLD_THREAD) | own
        self.header: Row = old | {"timestamp": self._now, "payload": payload}
        self._is_paginated = payload.get("history_mode") == "paginated"
        self._turn = ""
        self._last_reply: str | None = None
        self._calls: dict[str, NewMessage] = {}

    def rows(self, messages: Sequence[NewMessage]) -> Iterator[Row]:
        for ordinal, row in enumerate(self._rows(messages)):
            payload = object_at(row, "payload")
            if row.get("type") != "response_item":
                own = {name: self.id for name in ("thread_id", "session_id") if name in payload}
                row = row | {"payload": payload | own} if own else row
            if kind_of(row) == "task_started":
                self._turn, self._last_reply = text_at(payload, "turn_id"), None
            yield (
                {"timestamp": self._now}
                | row
                | ({"ordinal": ordinal} if self._is_paginated else {})
            )

    def _rows(self, messages: Sequence[NewMessage]) -> Iterator[Row]:
        yield self.header
        first: Rollout = next(
            (m.origins[0].rows.rollout for m in messages if m.origins), self._current
        )
        retained = messages[: _retained_count(messages)]
        if first.compaction:
            yield from self._summarised(first, first.compaction, retained)
        for others, message in interleave(messages[len(retained) :], self._current.others, _key):
            yield from filter(None, map(self._cured, others))
            yield from self._rows_of(message) if message else ()
        yield self._token_count(self._info)

    def _summarised(
        self, rollout: Rollout, compaction: Row, retained: Sequence[NewMessage]
    ) -> Iterator[Row]:
        changes = _changed_texts(retained)
        with rollout.segments as segments:
            for position in rollout.summarised:
                row = segments.row(position)
                shows_prompt = text_at(row, "payload", "item", "type") == "UserMessage"
                is_prompt = shows_prompt or position.kind in ("prompt", "user_message")
                yield _substituted(row, changes) if is_prompt else row
        changes |= {thread_id(header): self.id for header in segments.headers}
        rows = list(map(_item_row, retained))
        payload = _substituted(without(compaction["payload"], ("replacement_history",)), changes)
        payload["replacement_history"] = [row["payload"] for row in rows]
        # Codex ignores the whole row if the two lists differ in length.
        if "replacement_history_metadata" in payload:
            payload["replacement_history_metadata"] = [object_at(row, "metadata") for row in rows]
        yield compaction | {"payload": payload}
        yield self._token_count(self._info)

    def _cured(self, row: Row) -> Row | None:
        """Every count goes, since a rewind would bring an earlier one back. So do the refusals."""
        kind, payload = kind_of(row), object_at(row, "payload")
        if kind == "token_count" and (info := object_at(payload, "info")):
            self._info = info
            return row | {"payload": payload | self._token_count(info)["payload"]}
        if kind == "task_complete":
            own = {"last_agent_message": self._last_reply}
            return row | {"payload": without(payload, ("error",)) | own}
        return None if kind == "error" else row

    def _token_count(self, info: Row) -> Row:
        """In the form of Codex's own estimate after a compaction."""
        info = info | {"last_token_usage": self._usage, "last_usage_includes_reasoning": True}
        return {"type": "event_msg", "payload": {"type": "token_count", "info": info}}

    def _rows_of(self, message: NewMessage) -> list[Row]:
        item, row = message.wire, _item_row(message)
        if item.get("type") in items.OUTPUT_OF:
            self._calls[text_at(item, "call_id")] = message
        elif item.get("role") == "assistant":
            self._last_reply = items.text_of(item)
        call = self._calls.get(text_at(item, "call_id")) if items.is_output(item) else None
        old: list[Row] = message.origins[0].rows.events if message.origins else []
        if not _reads_the_same(message) or (call and not _reads_the_same(call)):
            old = self._events(row["payload"], call.wire if call else None, old)
        shown = [self._in_turn(event) for event in old]
        return [row, *shown] if items.is_prompt(item) else [*shown, row]

    def _events(self, item: Row, call: Row | None, old: list[Row]) -> list[Row]:
        if not self._is_paginated:
            payload = events.older_event(item)
        elif shown := events.shown_item(item, call, old, self._project):
            before = object_at(old[0], "payload") if old else {}
            ended = count_at(before, "completed_at_ms") or time.time_ns() // 1_000_000
            own = {"thread_id": self.id, "turn_id": "", "item": shown, "completed_at_ms": ended}
            payload = before | {"type": "item_completed", **own}
        else:
            payload = None
        return [{"type": "event_msg", "payload": payload}] if payload else []

    def _in_turn(self, event: Row) -> Row:
        """An item that was moved is shown in the turn where it now stands."""
        if self._turn and "turn_id" in event["payload"]:
            return event | {"payload": event["payload"] | {"turn_id": self._turn}}
        return event


def _key(row: Row) -> tuple[str, str]:
    return kind_of(row), text_at(row, "timestamp")


def _reads_the_same(message: NewMessage) -> bool:
    """An item loses its ID with the reasoning before it."""
    wires = [message.wire, *(origin.wire for origin in message.origins)]
    return len(wires) == 2 and without(wires[0], ("id",)) == without(wires[1], ("id",))


def _retained_count(messages: Sequence[NewMessage]) -> int:
    count = 0
    for index, message in enumerate(messages):
        if message.origins and not message.origins[0].rows.is_retained:
            break
        count = index + 1 if message.origins else count
    return count


def _item_row(message: NewMessage) -> Row:
    old: Row = message.origins[0].rows.row if message.origins else {"type": "response_item"}
    if message.is_unchanged:
        return old
    item = {"type": "message"} | message.wire
    if isinstance(text := item.get("content"), str) and item["type"] == "message":
        kind = "output_text" if item["role"] == "assistant" else "input_text"
        item["content"] = [{"type": kind, "text": text}] if text else []
    if private := object_at(old, "payload", items.PRIVATE_MEMBER):
        is_alike = len(item.get("content") or ()) == len(old["payload"].get("content") or ())
        item[items.PRIVATE_MEMBER] = private if is_alike else without(private, _PER_BLOCK)
    if not items.is_output(item):
        return old | {"payload": item}
    metadata = object_at(old, "metadata") | items.limit_that_keeps(item)
    return old | {"payload": item, "metadata": metadata}


def _changed_texts(retained: Sequence[NewMessage]) -> dict[str, str]:
    """A compaction keeps prompts word for word, and the screen shows them from their first rows."""
    pairs = [
        (items.text_of(m.origins[0].wire), items.text_of(m.wire)) for m in retained if m.origins
    ]
    counts = Counter(old for old, _ in pairs)
    return {old: new for old, new in pairs if old and old != new and counts[old] == 1}


def _substituted(value: Any, changes: Mapping[str, str], name: str = "") -> Any:
    if isinstance(value, dict):
        return {key: _substituted(each, changes, key) for key, each in value.items()}
    if isinstance(value, list):
        return [_substituted(each, changes) for each in value]
    is_replaced = isinstance(value, str) and name in ("text", "message", "thread_id", "session_id")
    return changes.get(value, value) if is_replaced else value
