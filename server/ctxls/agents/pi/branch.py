"""Writes messages as a new branch of Pi's log. Pi resumes from the last row, whatever it is."""

import secrets
from collections.abc import Iterator, Sequence

from ctxls.agents.copies import timestamp
from ctxls.agents.jsonl import Row
from ctxls.agents.members import object_at, text_at
from ctxls.agents.other_rows import interleave
from ctxls.agents.pi.log import Log
from ctxls.agents.saved import NewMessage
from ctxls.core.parts import WireMessage
from ctxls.dialects.fields import without
from ctxls.dialects.pi_log_rows import message_of_row

# After a last reply that ended in one of these ways, Pi may compact whatever the size.
_HARMLESS_ENDINGS = {"error": "aborted", "length": "stop"}
_OF_OLD_BRANCH = ("usage", "systemMessage", "firstKeptEntryIndex", "firstKeptEntryId")


def branch_rows(log: Log, messages: Sequence[NewMessage], *, is_new_file: bool) -> list[Row]:
    """A branch that still opens with its summary hangs from the rows that were summarised."""
    compaction, messages = _leading_compaction(_cured(messages))
    first = next((each.origins[0].rows.log for each in messages if each.origins), log)
    is_attached = compaction is not None and not is_new_file and first.header == log.header
    rows = [] if is_attached else list(first.summarised_others)
    rows += [compaction] if compaction else []
    for others, message in interleave(messages, log.others, _key):
        rows += [*others, *([_row_of(message)] if message else [])]
    # The name comes last, where a listing looks for it.
    rows.append(log.name or {"type": "session_info", "timestamp": timestamp()})
    return list(_linked(rows, first.last_summarised if is_attached else None))


def _key(row: Row) -> tuple[str, str]:
    return text_at(row, "type"), text_at(row, "timestamp")


def _cured(messages: Sequence[NewMessage]) -> list[NewMessage]:
    """Pi goes by the latest usage that is not zero, and counts for itself if there is none."""
    cured = list(messages)
    replies = [index for index, each in enumerate(cured) if each.wire["role"] == "assistant"]
    for index in replies:
        wire = cured[index].wire | {"usage": _zeroed(object_at(cured[index].wire, "usage"))}
        if index == replies[-1] and text_at(wire, "stopReason") in _HARMLESS_ENDINGS:
            wire["stopReason"] = _HARMLESS_ENDINGS[text_at(wire, "stopReason")]
        cured[index] = cured[index]._replace(wire=wire)
    return cured


def _zeroed(usage: Row) -> Row:
    return {
        name: _zeroed(value) if type(value) is dict else 0 if type(value) in (int, float) else value
        for name, value in usage.items()
    }


def _leading_compaction(messages: list[NewMessage]) -> tuple[Row | None, list[NewMessage]]:
    """Only a summary at the start can be a compaction's row. It holds the system message too."""
    has_system = bool(messages) and messages[0].wire["role"] == "system"
    for summary in messages[has_system : has_system + 1]:
        old = summary.origins[0].rows.row if summary.origins else {}
        if old.get("type") == "compaction" and summary.wire["role"] == "compactionSummary":
            row = without(old, _OF_OLD_BRANCH) | {"summary": summary.wire["summary"]}
            system = {"systemMessage": messages[0].wire} if has_system else {}
            return row | system, messages[has_system + 1 :]
    return None, messages


def _row_of(message: NewMessage) -> Row:
    wire = message.wire
    if not message.origins:
        return {"type": "message", "timestamp": timestamp(), "message": wire}
    origin = message.origins[0]
    old: Row = origin.rows.row
    if wire["role"] == "toolResult" and wire.get("content") != origin.wire.get("content"):
        wire = _without_copy_of_output(wire)
    if old["type"] == "message":
        return old | {"message": wire}
    own = without(old, _OF_OLD_BRANCH) | without(wire, ("role", "timestamp"))
    if old["type"] != "compaction" and message_of_row(own) == wire:
        return own
    return {"type": "message", "timestamp": old.get("timestamp"), "message": wire}


def _without_copy_of_output(result: WireMessage) -> WireMessage:
    details = object_at(result, "details")
    if "truncation" not in details:
        return result
    return result | {"details": without(details, ("truncation", "fullOutputPath"))}


def _linked(rows: list[Row], parent: str | None) -> Iterator[Row]:
    new_ids: dict[str, str] = {}
    for row in rows:
        # Longer than Pi's own, so that none can be in the log already.
        own = new_ids[text_at(row, "id")] = secrets.token_hex(8)
        links = {"id": own, "parentId": parent}
        if row.get("type") == "compaction":
            links["firstKeptEntryId"] = own
        if row.get("type") == "label":
            if text_at(row, "targetId") not in new_ids:
                continue
            links["targetId"] = new_ids[text_at(row, "targetId")]
        yield row | links
        parent = own
