"""Writes messages as records. A reply's record repeats its calls and results for the screen.

Each record keeps its ID. An agent that is still open rewinds by those IDs, and one that it could
not find would empty the conversation.
"""

import uuid
from collections.abc import Iterator, Sequence

from ctxls.agents.copies import timestamp
from ctxls.agents.gemini.call_ids import as_stored, sent_id
from ctxls.agents.gemini.history import HistoryTurn, is_ignored
from ctxls.agents.gemini.records import parts_of
from ctxls.agents.jsonl import Row
from ctxls.agents.members import member_at, object_at, objects_at, text_at
from ctxls.agents.other_rows import interleave
from ctxls.agents.saved import NewMessage
from ctxls.dialects.fields import without

_OF_OLD_CONTENT = ("content", "displayContent", "toolCalls", "tokens")
_OF_OLD_CALL = ("description", "result", "resultDisplay")


def records_of(messages: Sequence[NewMessage], others: Sequence[Row]) -> list[Row]:
    records: list[Row] = []
    following = iter([*messages[1:], None, None])
    for notices, message in interleave(messages, others, lambda row: row["id"]):
        # An error was about the conversation as it was.
        records += (each for each in notices if each.get("type") != "error")
        answer = next(following)
        if message and message.wire.get("role") == "model":
            records.append(_reply(message, answer))
        elif message:
            records += _prompts(message)
    return list(_with_unique_ids(records))


def _turns_of(message: NewMessage, role: str) -> list[HistoryTurn]:
    return [turn for each in message.origins for turn in each.rows.turns if turn.role == role]


def _prompts(message: NewMessage) -> Iterator[Row]:
    turns = _turns_of(message, "user")
    if message.is_unchanged:
        versions = [(turn.record, turn.parts) for turn in turns]
    else:
        old = without(turns[0].record, _OF_OLD_CONTENT) if turns else {}
        versions = [(old, message.wire.get("parts") or [])]
    for old, parts in versions:
        if parts and is_ignored(parts):
            # Gemini CLI would take a text that starts with `/` for a command, and leave it out.
            old, parts = (
                old | {"displayContent": parts},
                [parts[0] | {"thought": False}, *parts[1:]],
            )
        yield (
            {"timestamp": timestamp()} | old | {"type": "user", "content": [*map(as_stored, parts)]}
        )


def _reply(message: NewMessage, answer: NewMessage | None) -> Row:
    turns = _turns_of(message, "model")
    old = without(turns[0].record, _OF_OLD_CONTENT) if turns else {}
    record = {"timestamp": timestamp()} | (
        old if message.is_unchanged else without(old, ["thoughts"])
    )
    parts = list(map(as_stored, message.wire.get("parts") or []))
    calls = [part["functionCall"] for part in parts if object_at(part, "functionCall")]
    prose = [part for part in parts if not object_at(part, "functionCall")]
    # Calls at the end are added from `toolCalls`. In `content`, the screen would spell them out.
    is_plain = parts[: len(prose)] == prose
    record |= {"type": "gemini", "content": prose if is_plain else parts}
    known = {sent_id(call): call for turn in turns for call in objects_at(turn.record, "toolCalls")}
    results = list(map(as_stored, answer.wire.get("parts") or [])) if answer else []
    was = [part for turn in _turns_of(answer, "user") for part in turn.parts] if answer else []
    now, before = _results_by_id(results), _results_by_id(list(map(as_stored, was)))
    shown = (_tool_call(call, known.get(sent_id(call), {}), now, before) for call in calls)
    return record | ({"toolCalls": list(shown)} if calls else {})


def _results_by_id(parts: Sequence[Row]) -> dict[str, Row]:
    results = (part for part in parts if object_at(part, "functionResponse"))
    return {text_at(part, "functionResponse", "id"): part for part in results}


def _tool_call(call: Row, old: Row, results: dict[str, Row], before: dict[str, Row]) -> Row:
    name = text_at(call, "id")
    result = results.get(name)
    record = {"status": "success", "timestamp": timestamp()} | without(old, _OF_OLD_CALL) | call
    if "description" in old and old.get("args") == call.get("args"):
        record["description"] = old["description"]
    if result is None:
        return record
    if result != before.get(name):
        response = member_at(result, "functionResponse", "response")
        record["resultDisplay"] = text_at(response, "output") or text_at(response, "error")
    elif "resultDisplay" in old:
        record["resultDisplay"] = old["resultDisplay"]
    return record | {"result": [result]}


def _with_unique_ids(records: Sequence[Row]) -> Iterator[Row]:
    taken = {""}
    for record in records:
        if not (parts_of(record) or record.get("toolCalls") or "id" in record):
            continue
        name = str(uuid.uuid4()) if text_at(record, "id") in taken else record["id"]
        taken.add(name)
        yield {"id": name} | record | {"id": name}
