"""What OpenCode sends of each stored part, before any provider's format is applied."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ctxls.agents.jsonl import Row
from ctxls.agents.members import member_at, object_at, objects_at, text_at
from ctxls.agents.opencode.model import Model
from ctxls.agents.opencode.session import SessionMessage

STAND_INS = {
    "compaction": "What did we do so far?",
    "subtask": "The following tool was executed by the user",
}
_MEDIA_HEADING = "Attached media from tool result:"
_QUOTED_FILES = ("text/plain", "application/x-directory")
_HALF_PAIR = re.compile("[\ud800-\udfff]")
_MISTRAL = re.compile("mistral|devstral|codestral|pixtral|mixtral", re.IGNORECASE)


@dataclass(eq=False)
class Step:
    """A prompt or one reply. An older version put all the replies of a turn into one message."""

    message: SessionMessage
    pieces: list["StepPiece"] = field(default_factory=list)


class StepPiece(NamedTuple):
    step: Step
    parts: tuple[Row, ...]
    """The stored parts behind it."""
    sent: Row
    """In the shape of a stored part of type `text`, `reasoning`, `file` or `tool`."""


class ToolOutcome(NamedTuple):
    text: str
    is_error: bool = False
    attachments: tuple[Row, ...] = ()


def steps_of(message: SessionMessage, model: Model) -> Iterator[Step]:
    if has_failed(message):
        return
    starts = [at for at, part in enumerate(message.parts) if part.get("type") == "step-start"][1:]
    is_signed = any(member_at(part, "metadata", "anthropic", "signature") for part in message.parts)
    for start, end in zip([0, *starts], [*starts, None], strict=True):
        step = Step(replace(message, parts=message.parts[start:end]))
        for part in step.message.parts:
            sent = None
            if message.role == "user":
                sent = _of_prompt(part, model)
            elif message.role == "assistant":
                sent = _of_reply(part, message, model, is_signed=is_signed)
            step.pieces += [StepPiece(step, (part,), sent)] if sent else []
        yield step


def has_failed(message: SessionMessage) -> bool:
    """A reply that the person interrupted is sent, if it had got beyond thinking."""
    has_begun = any(part.get("type") not in ("step-start", "reasoning") for part in message.parts)
    is_kept = has_begun and member_at(message.info, "error", "name") == "MessageAbortedError"
    return bool(message.info.get("error")) and not is_kept


def outcome_of(tool: Row) -> ToolOutcome:
    state = object_at(tool, "state")
    if state.get("status") == "error":
        partial = member_at(state, "metadata", "output")
        if member_at(state, "metadata", "interrupted") is True and isinstance(partial, str):
            return ToolOutcome(_whole(partial))
        return ToolOutcome(_whole(text_at(state, "error")), is_error=True)
    if state.get("status") != "completed":
        return ToolOutcome("[Tool execution was interrupted]", is_error=True)
    if member_at(state, "time", "compacted"):
        return ToolOutcome("[Old tool result content cleared]")
    attachments = (each for each in objects_at(state, "attachments") if "," in text_at(each, "url"))
    return ToolOutcome(_whole(text_at(state, "output")), attachments=tuple(attachments))


def arguments_of(tool: Row) -> str:
    given = member_at(tool, "state", "input")
    return json.dumps({} if given is None else given, ensure_ascii=False, separators=(",", ":"))


def media_of(step: Step, model: Model) -> list[StepPiece]:
    """For a format whose results hold only text, the files follow in a message from the user."""
    files = [each for piece in step.pieces for each in outcome_of(piece.sent).attachments]
    pieces = [StepPiece(step, (each,), _file(each, model)) for each in files]
    return [StepPiece(step, (), _text(_MEDIA_HEADING)), *pieces] if pieces else []


def _of_prompt(part: Row, model: Model) -> Row | None:
    kind = text_at(part, "type")
    if kind == "text" and text_at(part, "text") and not part.get("ignored"):
        return _text(part["text"])
    if kind == "file" and part.get("mime") not in _QUOTED_FILES:
        return _file(part, model)
    return _text(STAND_INS[kind]) if kind in STAND_INS else None


def _of_reply(part: Row, message: SessionMessage, model: Model, *, is_signed: bool) -> Row | None:
    """What another model wrote loses its signatures, and its thinking becomes text."""
    kind, text, is_own = part.get("type"), text_at(part, "text"), model.wrote(message.info)
    own = {"metadata": object_at(part, "metadata") if is_own else {}}
    if kind == "tool":
        return part | own | {"callID": _call_id(text_at(part, "callID"), model)}
    if kind == "reasoning" and is_own:
        return {"type": "reasoning", "text": _whole(text)} | own
    if kind == "text" and (text or is_signed):
        return _text(text or " ") | own
    return _text(text) if kind == "reasoning" and text.strip() else None


def _text(text: str) -> Row:
    return {"type": "text", "text": _whole(text)}


def _whole(text: str) -> str:
    return text if text.isascii() else _HALF_PAIR.sub("\ufffd", text)


def _file(part: Row, model: Model) -> Row:
    mime, name = text_at(part, "mime"), text_at(part, "filename")
    kind = "pdf" if mime == "application/pdf" else mime.partition("/")[0]
    if kind not in model.refused_media:
        return part | {"type": "file"}
    what = f'"{name}"' if name else kind
    return _text(
        f"ERROR: Cannot read {what} (this model does not support {kind} input). Inform the user."
    )


def _call_id(stored: str, model: Model) -> str:
    if _MISTRAL.search(f"{model.provider} {model.name}"):
        return re.sub("[^a-zA-Z0-9]", "", stored)[:9].ljust(9, "0")
    return re.sub("[^a-zA-Z0-9_-]", "_", stored) if "claude" in model.name else stored
