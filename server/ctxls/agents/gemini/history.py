"""The history that Gemini CLI 0.72.0 makes of its records when it resumes.

It leaves out thoughts and its own opening message, which it writes afresh. It joins neighbours of
one role, and answers a call from that call's own record if no later record does.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from ctxls.agents.gemini.call_ids import as_sent
from ctxls.agents.gemini.records import parts_of
from ctxls.agents.jsonl import Row
from ctxls.agents.members import object_at, objects_at, text_at
from ctxls.agents.other_rows import RowPlace
from ctxls.agents.saved import StoredMessage

NO_SIGNATURE = "skip_thought_signature_validator"
_OPENING = "<session_context>"
_IGNORED_STARTS = ("/", "?", _OPENING, "<hook_context>")
_TEXT_MEMBERS = {"text", "thought", "thoughtSignature", "callIndex"}
_NO_REPLY = "[The previous response was interrupted before it completed.]"
_NO_RESULT = {
    "output": "Command execution was interrupted or cancelled before completion. It may have "
    "executed partially or completed \u2014 check system state before running again.",
    "error": "Operation interrupted or cancelled.",
}


class HistoryTurn(NamedTuple):
    role: str
    record: Row
    """Empty for results that were taken from their calls' record."""
    parts: list[Row]
    others_before: int


class RecordOrigin(NamedTuple):
    """What a stored message is made of."""

    turns: Sequence[HistoryTurn]
    place: RowPlace[Row]


def is_ignored(parts: Sequence[Row]) -> bool:
    """Whether it takes a user's record for a command or for its own opening."""
    text = "".join(
        text_at(part, "text") if part.keys() == {"text"} else "[part]" for part in parts
    ).strip()
    return not text or text.startswith(_IGNORED_STARTS)


def apart_from_opening(record: Row) -> list[Row]:
    """It may merge the first prompt into its opening, and then loses both when it resumes.

    They are kept apart here, so that a write-back gives the prompt a record of its own again.
    """
    parts = parts_of(record) if record.get("type") == "user" else []
    if len(parts) < 2 or not text_at(parts[0], "text").startswith(_OPENING):
        return [record]
    return [record | {"content": parts[:1]}, record | {"content": parts[1:]}]


def history_of(records: Sequence[Row]) -> tuple[list[StoredMessage], list[Row]]:
    """Also returns the records that are only for the screen."""
    others: list[Row] = []
    messages = []
    records = [each for record in records for each in apart_from_opening(record)]
    for role, run in groupby(_with_sent_parts(_turns(records, others)), lambda turn: turn.role):
        turns = list(run)
        parts = [part for turn in turns for part in turn.parts]
        origin = RecordOrigin(turns, RowPlace(others, turns[0].others_before))
        messages.append(StoredMessage({"role": role, "parts": _signed(parts)}, origin))
    return messages, others


def _turns(records: Sequence[Row], others: list[Row]) -> Iterator[HistoryTurn]:
    starts = [at for at, record in enumerate(records) if record.get("type") == "gemini"]
    for start, end in zip([0, *starts], [*starts, len(records)], strict=True):
        exchange = records[start:end]
        reply = exchange[0] if exchange and exchange[0].get("type") == "gemini" else {}
        prompts = [each for each in exchange if each.get("type") == "user"]
        first_answer = next((each for each in prompts if _result_ids(parts_of(each))), None)
        missing, seen = _missing_results(reply, prompts), set[str]()
        for record in exchange:
            parts = parts_of(record) + (missing if record is first_answer else [])
            if record is reply:
                yield HistoryTurn("model", record, _with_calls(parts, record), len(others))
                if first_answer is None:
                    yield HistoryTurn("user", {}, list(_once_each(missing, seen)), len(others))
            elif record.get("type") == "user" and not is_ignored(parts):
                yield HistoryTurn("user", record, list(_once_each(parts, seen)), len(others))
            else:
                others.append(record)


def _result_ids(parts: Sequence[Row]) -> set[str]:
    return {text_at(part, "functionResponse", "id") for part in parts if "functionResponse" in part}


def _with_calls(parts: list[Row], record: Row) -> list[Row]:
    if any(part.get("functionCall") or part.get("thought") for part in parts):
        return parts
    calls = objects_at(record, "toolCalls")
    fields = (
        {name: each[name] for name in ("id", "name", "args") if name in each} for each in calls
    )
    return [*parts, *({"functionCall": each} for each in fields)]


def _missing_results(reply: Row, prompts: Sequence[Row]) -> list[Row]:
    recorded = _result_ids([part for record in prompts for part in parts_of(record)])
    missing = []
    for call in objects_at(reply, "toolCalls"):
        names, result = (
            {"id": text_at(call, "id"), "name": text_at(call, "name")},
            call.get("result"),
        )
        if names["id"] in recorded:
            continue
        if result and not isinstance(result, str):
            missing += parts_of(call, "result")
        else:
            response = {"output": result} if result else _NO_RESULT
            missing.append({"functionResponse": names | {"response": response}})
    return missing


def _once_each(parts: Sequence[Row], seen: set[str]) -> Iterator[Row]:
    for part in parts:
        name = text_at(part, "functionResponse", "id")
        if not (name and name in seen):
            yield part
        seen.add(name)


def _with_sent_parts(turns: Iterator[HistoryTurn]) -> Iterator[HistoryTurn]:
    is_after_results = False
    for turn in turns:
        kept = (part for part in turn.parts if part.get("text") or part.keys() - _TEXT_MEMBERS)
        parts = [as_sent(part) for part in kept if not part.get("thought")]
        # The thought with which it acknowledges a sound or a video is signed, and no reply.
        is_reply = not any(part.get("thoughtSignature") == NO_SIGNATURE for part in turn.parts)
        is_recorded = turn.parts or turn.record.get("thoughts")
        if not parts and turn.role == "model" and is_after_results and is_reply and is_recorded:
            parts = [{"text": _NO_REPLY}]
        if parts:
            has_results = is_after_results or bool(_result_ids(parts))
            is_after_results = turn.role == "user" and has_results
            yield turn._replace(parts=parts)


def _signed(parts: list[Row]) -> list[Row]:
    first = next((at for at, part in enumerate(parts) if object_at(part, "functionCall")), None)
    if first is not None and not parts[first].get("thoughtSignature"):
        parts[first] = parts[first] | {"thoughtSignature": NO_SIGNATURE}
    return parts
