"""Gemini CLI stores a call's ID with the tool's name in front, and sends it without."""

from ctxls.agents.jsonl import Row
from ctxls.agents.members import object_at, text_at

_KINDS = ("functionCall", "functionResponse")


def sent_id(call_or_result: Row) -> str:
    return text_at(call_or_result, "id").removeprefix(f"{text_at(call_or_result, 'name')}__")


def as_sent(part: Row) -> Row:
    return part | {kind: each | {"id": sent_id(each)} for kind, each in _with_ids(part)}


def as_stored(part: Row) -> Row:
    return part | {
        kind: each | {"id": f"{text_at(each, 'name')}__{each['id']}"}
        for kind, each in _with_ids(part)
    }


def _with_ids(part: Row) -> list[tuple[str, Row]]:
    return [(kind, object_at(part, kind)) for kind in _KINDS if text_at(part, kind, "id")]
