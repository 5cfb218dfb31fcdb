"""Checks the values that come out of a ledger, since SQLite lets any column hold anything."""

import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import Any

from ctxls.core.tokens import Calibration
from ctxls.store.fit_record import FitRecord

_CALIBRATION_MEMBERS = {field.name for field in fields(Calibration)}


def _is_count(value: object) -> bool:
    return isinstance(value, int) and abs(value) < 2**63


def _is_text(value: object) -> bool:
    return isinstance(value, str)


def _is_calibration(value: object) -> bool:
    return isinstance(value, dict) and all(
        name in _CALIBRATION_MEMBERS and (each is None if name == "previous" else _is_count(each))
        for name, each in value.items()
    )


def _is_limit(value: object) -> bool:
    return isinstance(value, list) and list(map(type, value)) == [int, int, str, bool]


def _is_list_of_objects(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(each, dict) for each in value)


def _is_request(value: object) -> bool:
    return isinstance(value, dict) and _is_count(value.get("size"))


def _is_thinking(value: object) -> bool:
    sizes = value.get("sizes") if isinstance(value, dict) else None
    return isinstance(sizes, dict) and all(map(_is_count, sizes.values()))


_SETTINGS: dict[str, Callable[[Any], bool]] = {
    "window": lambda value: value is None or (_is_count(value) and value > 0),
    "headroom": lambda value: value is None or _is_count(value),
    "limit": lambda value: value is None or _is_limit(value),
    "fit": lambda value: value is None or _is_text(value),
    "fit_record": lambda value: isinstance(value, list) and len(value) == len(FitRecord._fields),
    "fixed_size": _is_count,
    "transcripts": _is_list_of_objects,
    "write_backs": _is_list_of_objects,
    "written_edits": lambda value: isinstance(value, dict),
    "baseline": _is_count,
    "unshown_calls": _is_count,
    "document": _is_text,
    "project": lambda value: value is None or _is_text(value),
    "calibration": _is_calibration,
    "previous_calibration": lambda value: value is None or _is_calibration(value),
    "last_request": _is_request,
    "thinking_sizes": _is_thinking,
    "dialect": lambda value: value is None or _is_text(value),
    "discarded": lambda value: isinstance(value, list),
}


def checked_setting(name: str, value: Any) -> Any:
    if name in _SETTINGS and not _SETTINGS[name](value):
        raise sqlite3.DatabaseError(f"its setting `{name}` has an impossible value")
    return value


def check_row(row: Sequence[object], kinds: Sequence[Any], table: str) -> None:
    if len(row) != len(kinds) or not all(map(isinstance, row, kinds)):
        raise sqlite3.DatabaseError(f"a row of `{table}` has a value of the wrong type")
