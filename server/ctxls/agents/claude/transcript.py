"""A transcript's active branch as messages, with the usage and the refusal that it stores."""

import os
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ctxls.agents import jsonl
from ctxls.agents.claude.branch import Branch, active_branch
from ctxls.agents.claude.messages import MergedMessage, blocks_in, messages_of, text_of
from ctxls.agents.jsonl import Row
from ctxls.agents.members import object_at, text_at
from ctxls.agents.saved import (
    Progress,
    SavedConversation,
    StoredMessage,
    StoredRefusal,
    Transcript,
    Usage,
    stamp_of,
)
from ctxls.dialects.endpoints.anthropic import input_tokens

_API_ERROR = re.compile(r"(?:API Error: )?(?:(\d{3}) )?(.*)", re.DOTALL)


class _Reading(NamedTuple):
    stamp: str
    branch: Branch


def read_transcript(
    saved: SavedConversation, mark: int | None, progress: Progress | None
) -> Transcript:
    with jsonl.opened(saved.transcript) as file:
        status = os.fstat(file.fileno())
        end = status.st_size if mark is None else mark
        branch = active_branch(file, saved.parent is not None, end, progress)
    model = next(filter(None, map(_model_of, reversed(branch.rows))), None)
    messages = messages_of(branch.rows, model)
    return Transcript(
        saved,
        "anthropic",
        [StoredMessage(message.wire, message) for message in messages],
        mark=end,
        model=model,
        usage=_usage(reversed(branch.recent), messages),
        first_usage=_usage(branch.recent, messages),
        refusal=_refusal(branch.recent),
        source=_Reading(stamp_of(status), branch),
    )


def _model_of(row: Row) -> str | None:
    """Claude Code resumes with the model of the last reply."""
    model = text_at(object_at(row, "message"), "model")
    return None if model == "<synthetic>" else model


def _usage(rows: Iterable[Row], messages: Sequence[MergedMessage]) -> Usage | None:
    """That of the first of these rows that has one."""
    places = {message.reply_id: index for index, message in enumerate(messages)}
    for row in rows:
        reply = object_at(row, "message")
        if (reply_id := text_at(reply, "id")) and reply_id in places:
            blocks = [block.sent for block in messages[places[reply_id]].blocks]
            if tokens := input_tokens(blocks, object_at(reply, "usage")):
                return Usage(tokens, places[reply_id])
    return None


def _refusal(recent: Sequence[Row]) -> StoredRefusal | None:
    replies = (row for row in reversed(recent) if _model_of(row) or row.get("isApiErrorMessage"))
    if not (row := next(replies, {})).get("isApiErrorMessage"):
        return None
    shown = "".join(filter(None, map(text_of, blocks_in(object_at(row, "message").get("content")))))
    exact = text_at(object_at(row, "apiErrorParams"), "server_message")
    found = _API_ERROR.match(exact or text_at(row, "errorDetails") or shown)
    assert found
    status = row.get("apiErrorStatus") or int(found[1] or 0)
    # Its own block at the context limit has no status.
    if not status and row.get("error") == "invalid_request":
        status = 400
    return StoredRefusal(status, found[2]) if status and isinstance(status, int) else None
