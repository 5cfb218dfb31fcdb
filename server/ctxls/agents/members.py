"""Reads nested members of untrusted rows. One that is absent, or of another type, reads as empty.

Rows stay plain dictionaries, so that the members which ctxls does not know are written back too.
"""

from typing import Any


def member_at(value: object, *names: str) -> Any:
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def object_at(value: object, *names: str) -> dict[str, Any]:
    found = member_at(value, *names)
    return found if isinstance(found, dict) else {}


def objects_at(value: object, *names: str) -> list[dict[str, Any]]:
    found = member_at(value, *names)
    return [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []


def text_at(value: object, *names: str) -> str:
    found = member_at(value, *names)
    return found if isinstance(found, str) else ""


def count_at(value: object, *names: str) -> int:
    found = member_at(value, *names)
    return found if type(found) is int and 0 <= found < 1 << 53 else 0
