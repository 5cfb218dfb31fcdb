"""The stored part for a call with its result. It repeats both for the screen."""

import secrets
from collections.abc import Sequence

from ctxls.agents import jsonl
from ctxls.agents.jsonl import Row
from ctxls.agents.members import count_at, member_at, object_at, text_at
from ctxls.agents.opencode.steps import StepPiece, outcome_of
from ctxls.agents.saved import WriteBackRefusedError
from ctxls.core.call_ids import number_in
from ctxls.core.parts import Call, Image, Opaque, Part, Result, Text
from ctxls.dialects.fields import data_url, without

_COPIES_OF_INPUT = ("description", "diff", "filediff", "files", "todos")
_COPIES_OF_OUTPUT = ("preview", "display", "diagnostics", "outputPath", "interrupted")


def tool_part(call: Call, piece: StepPiece | None, result: Sequence[Part] | None) -> Row:
    """`result` is None if it was not changed."""
    old = piece.parts[0] if piece else {}
    arguments = jsonl.decode(call.arguments.encode("utf-8", "backslashreplace"))
    state = object_at(old, "state")
    if arguments != (member_at(state, "input") or {}):
        if arguments is None:
            raise WriteBackRefusedError(
                "OpenCode stores a call's arguments only as a JSON object. Make them one."
            )
        metadata = without(object_at(state, "metadata"), _COPIES_OF_INPUT)
        title = {"title": ""} if "title" in state else {}
        state = without(state, ("raw",)) | {"input": arguments, "metadata": metadata, **title}
    if result is not None:
        state = _with_result(old | {"state": state}, result)
    elif state.get("status") not in ("completed", "error"):
        # It would show as running for ever.
        state = _with_result(old | {"state": state}, [Text(outcome_of(old).text)])
    names = {"type": "tool", "tool": call.name, "callID": _stored_id(call, piece)}
    return old | names | {"state": {"input": {}} | state}


def _stored_id(call: Call, piece: StepPiece | None) -> str:
    """Gemini's format does not send it, but another model's would, and needs it unique."""
    is_numbered = number_in(call.id) is not None
    if piece and (is_numbered or piece.sent["callID"] == call.id):
        return text_at(piece.parts[0], "callID")
    return secrets.token_hex(8) if is_numbered else call.id


def signed_as(call: Call, tool: Row) -> Row:
    """Gemini wants a signature on a reply's first call, which may now be another one."""
    if not (signature := text_at(call.source or {}, "thoughtSignature")):
        return tool
    metadata = object_at(tool, "metadata")
    signer = "vertex" if "vertex" in metadata else "google"
    signed = object_at(metadata, signer) | {"thoughtSignature": signature}
    return tool | {"metadata": metadata | {signer: signed}}


def with_attachments(tool: Row, attachments: Sequence[Row]) -> Row:
    state = without(tool["state"], ("attachments",))
    return tool | {"state": state | ({"attachments": list(attachments)} if attachments else {})}


def file_part(part: Part, stored: Sequence[Row]) -> Row:
    """`stored` are the files that it may be."""
    if isinstance(part, Image):
        url = data_url(part.media_type, part.data)
        same = next((file for file in stored if file.get("url") == url), {})
        return same | {"type": "file", "mime": part.media_type, "url": url}
    assert isinstance(part, Opaque)
    for file in stored:
        if (data := text_at(file, "url").rpartition(",")[2]) and data in part.content:
            return file
    raise WriteBackRefusedError(f"OpenCode cannot store a moved {part.kind} block. Delete it.")


def _with_result(old: Row, result: Sequence[Part]) -> Row:
    before, state = outcome_of(old), old["state"]
    text = "\n".join(part.text for part in result if isinstance(part, Text))
    others = (part for part in result if not isinstance(part, Text | Result))
    files = [file_part(part, before.attachments) for part in others]
    metadata = without(object_at(state, "metadata"), _COPIES_OF_OUTPUT)
    metadata |= {"output": text} if "output" in metadata or not state else {}
    start = count_at(state, "time", "start")
    time = {"start": start, "end": count_at(state, "time", "end") or start}
    kept = without(state, ("output", "error", "attachments", "raw")) | {
        "metadata": metadata,
        "time": time,
    }
    # Only Anthropic's format says whether a result is an error.
    is_error = any(isinstance(part, Result) and part.is_error for part in result)
    if not files and (is_error or ("status" in state and before.is_error)):
        return kept | {"status": "error", "error": text}
    attachments = {"attachments": files} if files else {}
    return {"title": ""} | kept | {"status": "completed", "output": text, **attachments}
