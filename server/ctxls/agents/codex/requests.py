"""What Codex's requests say of themselves."""

from collections.abc import Mapping

import msgspec

from ctxls.agents.sender import Purpose, Sender

_PURPOSES = {"turn": Purpose.TURN, "compaction": Purpose.COMPACTION}


class _TurnMetadata(msgspec.Struct):
    request_kind: str | None = None
    thread_source: str | None = None
    forked_from_thread_id: str | None = None


def read_headers(headers: Mapping[str, str]) -> Sender | None:
    if not (thread := headers.get("thread-id")):
        return None
    try:
        turn = msgspec.json.decode(headers.get("x-codex-turn-metadata", "{}"), type=_TurnMetadata)
    except ValueError:
        turn = _TurnMetadata()
    purpose = _PURPOSES.get(turn.request_kind, Purpose.SIDE) if turn.request_kind else None
    if turn.thread_source == "thread_title":
        purpose = Purpose.SIDE
    parent = headers.get("x-codex-parent-thread-id")
    return Sender("codex", thread, parent, purpose, turn.forked_from_thread_id)
