"""Checks the values that come out of a ledger, since SQLite lets any column hold anything."""

import sqlite3
from typing import Annotated, Any, TypeVar

import msgspec

from ctxls.store.fit_record import FitRecord

T = TypeVar("T")
_LARGEST = 2**63 - 1
_Count = Annotated[int, msgspec.Meta(ge=-_LARGEST, le=_LARGEST)]


class _Calibration(msgspec.Struct, forbid_unknown_fields=True):
    grown_size: _Count = 0
    grown_tokens: _Count = 0
    last_size: _Count = 0
    last_tokens: _Count = 0
    hidden_size: _Count = 0
    is_doubting: bool = False
    previous: "_Calibration | None" = None


class _Request(msgspec.Struct):
    size: _Count


class _ThinkingSizes(msgspec.Struct):
    sizes: dict[str, _Count]


_SETTINGS: dict[str, Any] = {
    "window": Annotated[int, msgspec.Meta(gt=0, le=_LARGEST)] | None,
    "headroom": _Count | None,
    "limit": tuple[int, int, str, bool] | None,
    "fit": str | None,
    "fit_record": FitRecord,
    "fixed_size": _Count,
    "transcripts": list[dict[str, Any]],
    "write_backs": list[dict[str, Any]],
    "written_edits": dict[str, dict[str, str]],
    "baseline": _Count,
    "unshown_calls": _Count,
    "document": str,
    "project": str | None,
    "calibration": _Calibration,
    "last_request": _Request,
    "thinking_sizes": _ThinkingSizes,
    "dialect": str | None,
    "discarded": list[int],
}


def checked(value: object, kind: type[T], name: str) -> T:
    try:
        # With `bytes` built in, a text is not taken for base64.
        return msgspec.convert(value, kind, builtin_types=(bytes,))
    except msgspec.ValidationError:
        # Its message may quote the value, which may be a conversation's text.
        raise sqlite3.DatabaseError(f"{name} has an impossible value") from None


def checked_setting(name: str, value: Any) -> Any:
    if name in _SETTINGS:
        checked(value, _SETTINGS[name], f"its setting `{name}`")
    return value
