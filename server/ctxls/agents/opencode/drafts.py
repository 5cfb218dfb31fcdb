"""Turns edited wire messages back into OpenCode's messages and parts.

A part that was not changed is the stored part itself, with all that ctxls does not know of it.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from ctxls.agents.jsonl import Row
from ctxls.agents.opencode.model import GEMINI, RESPONSES, Model
from ctxls.agents.opencode.session import SessionMessage
from ctxls.agents.opencode.steps import Step, StepPiece, outcome_of
from ctxls.agents.opencode.tool_parts import file_part, signed_as, tool_part, with_attachments
from ctxls.agents.opencode.transcript import PartSource
from ctxls.agents.other_rows import interleave
from ctxls.agents.saved import NewMessage, WriteBackRefusedError
from ctxls.core.call_ids import number_in
from ctxls.core.parts import Call, Part, Result, Segment, Text, Thinking
from ctxls.dialects.fields import without
from ctxls.dialects.table import DIALECTS

_OF_OLD_TEXT = ("source", "ignored")


@dataclass
class MessageDraft:
    role: str
    old: SessionMessage | None
    step: Step | None = None
    parts: list[Row] = field(default_factory=list)
    """Those that are sent."""

    def all_parts(self) -> list[Row]:
        """With those that are not sent, such as the snapshots that a rewind restores files from."""
        pieces = self.step.pieces if self.step else []
        sent = {id(part) for piece in pieces for part in piece.parts}
        old = self.old.parts if self.old else []
        first = next((index for index, part in enumerate(old) if id(part) in sent), len(old))
        return [*old[:first], *self.parts, *(part for part in old[first:] if id(part) not in sent)]


def drafts_of(messages: Sequence[NewMessage], source: PartSource) -> list[MessageDraft]:
    drafting = _Drafting(source.model)
    for others, message in interleave(messages, source.others, _key):
        drafting.drafts += (MessageDraft(other.role, other) for other in others)
        if message:
            drafting.take(message)
    return drafting.finished()


def _key(message: SessionMessage) -> str:
    return json.dumps(message.parts)


class _Drafting:
    def __init__(self, model: Model) -> None:
        self._model, self._dialect = model, DIALECTS[model.dialect]
        self.drafts: list[MessageDraft] = []
        self._open: MessageDraft | None = None
        self._calls: list[tuple[Call, Part | None, StepPiece | None, Row]] = []
        """Those that await a result, each with what it was and the part that is to be filled in."""
        self._answered: list[tuple[StepPiece | None, Row]] = []
        self._used: set[Step] = set()

    def take(self, message: NewMessage) -> None:
        old = [each for origin in message.origins for each in self._dialect.decode(origin.wire)]
        pieces = [piece for origin in message.origins for piece in origin.rows.pieces]
        if message.is_unchanged and self._restore_attachments(pieces):
            return
        parts = [part for segment in old if segment.role != "tool" for part in segment.parts]
        known = list(zip(parts, pieces, strict=True))
        if self._dialect.name != RESPONSES:
            self._open = None
        for segment in self._dialect.decode(message.wire):
            if segment.role == "system":
                raise WriteBackRefusedError("OpenCode stores no system message. Delete that turn.")
            if segment.role == "tool":
                self._take_result(segment, old)
            else:
                self._take_parts(segment, known)

    def finished(self) -> list[MessageDraft]:
        if self._calls:
            raise WriteBackRefusedError(
                "OpenCode stores a call only with its result. Add a result, or delete the call."
            )
        return self.drafts

    def _take_parts(self, segment: Segment, known: list[tuple[Part, StepPiece]]) -> None:
        if segment.role == "user":
            self._open = None
        for part, old, piece in _matched(segment.parts, known):
            draft = self._draft_for(segment.role, piece)
            if isinstance(part, Call):
                tool: Row = {}
                draft.parts.append(tool)
                self._calls.append((part, old, piece, tool))
            elif piece and part == old and piece.parts and self._suits(piece, draft):
                draft.parts += piece.parts
            else:
                self._add_changed(draft, part, piece)

    def _suits(self, piece: StepPiece, draft: MessageDraft) -> bool:
        """Whether its stored parts would be sent from this draft as they were before."""
        if piece.sent["type"] == "text" and not piece.sent["text"].strip():
            return False
        return piece.step.message.role == draft.role or piece.parts[0].get("type") == "file"

    def _draft_for(self, role: str, piece: StepPiece | None) -> MessageDraft:
        step = piece.step if piece and piece.step.message.role == role else None
        draft = self._open
        if draft and draft.role == role and (step in (None, draft.step) or self._calls):
            return draft
        old = None
        if step:
            # What is not sent of a step goes with the first draft of it.
            old = replace(step.message, parts=[]) if step in self._used else step.message
            self._used.add(step)
        self._open = MessageDraft(role, old, step)
        self.drafts.append(self._open)
        self._answered = []
        return self._open

    def _add_changed(self, draft: MessageDraft, part: Part, piece: StepPiece | None) -> None:
        kind = "reasoning" if isinstance(part, Thinking) else "text"
        old = next((p for p in (piece.parts if piece else ()) if p.get("type") == kind), {})
        if not isinstance(part, Text | Thinking):
            draft.parts.append(file_part(part, piece.parts if piece else ()))
            return
        if isinstance(part, Thinking) and (part.signature or not old):
            raise WriteBackRefusedError("OpenCode cannot store changed thinking. Delete it.")
        # The screen shows only one text of a prompt, and none that OpenCode itself added.
        is_shown = draft.role == "user" and not old.get("synthetic")
        last = draft.parts[-1] if draft.parts else {}
        if not old and is_shown and last.get("type") == "text" and not last.get("synthetic"):
            draft.parts[-1] = last | {"text": f"{last['text']}\n{part.text}"}
        else:
            draft.parts.append(without(old, _OF_OLD_TEXT) | {"type": kind, "text": part.text})

    def _take_result(self, segment: Segment, old: Sequence[Segment]) -> None:
        result = segment.parts[0]
        assert isinstance(result, Result)
        index = next(
            (at for at, each in enumerate(self._calls) if each[0].id == result.call_id), None
        )
        if index is None:
            raise WriteBackRefusedError(
                "OpenCode stores a result only with its call. Make it an observation, or delete it."
            )
        call, was, piece, tool = self._calls.pop(index)
        as_before = (
            (replace(result, call_id=was.id), *segment.parts[1:]) if isinstance(was, Call) else None
        )
        is_same = any(each.parts == as_before for each in old)
        tool |= tool_part(call, piece, None if is_same else segment.parts)
        if self._dialect.name == GEMINI:
            tool |= signed_as(call, tool)
        if not self._model.has_media_in_results:
            tool |= with_attachments(tool, ())
        self._answered.append((piece, tool))
        self._open = None

    def _restore_attachments(self, pieces: Sequence[StepPiece]) -> bool:
        """Puts the files of a message that OpenCode made from results back into those results."""
        owned = [
            (tool, outcome_of(piece.sent).attachments) for piece, tool in self._answered if piece
        ]
        files = [id(file) for _, attachments in owned for file in attachments]
        if not files or files != [id(part) for piece in pieces for part in piece.parts]:
            return False
        for tool, attachments in owned:
            tool |= with_attachments(tool, attachments)
        self._answered = []
        return True


def _matched(
    parts: Sequence[Part], known: list[tuple[Part, StepPiece]]
) -> Iterator[tuple[Part, Part | None, StepPiece | None]]:
    """Each part with the one that it was. Those that are found are taken out of `known`."""
    found: dict[int, tuple[Part, StepPiece]] = {}
    for is_match in (_is_equal, _is_renumbered, _is_same_call, _is_same_kind):
        for index, part in enumerate(parts):
            at = next((at for at, (old, _) in enumerate(known) if is_match(part, old)), None)
            if index not in found and at is not None:
                found[index] = known.pop(at)
    for index, part in enumerate(parts):
        yield (part, *found[index]) if index in found else (part, None, None)


def _is_equal(part: Part, old: Part) -> bool:
    return part == old


def _is_renumbered(part: Part, old: Part) -> bool:
    """A call with no ID of its own gets another number when one before it is deleted."""
    if not (isinstance(part, Call) and isinstance(old, Call)) or number_in(part.id) is None:
        return False
    return (part.name, part.arguments) == (old.name, old.arguments)


def _is_same_call(part: Part, old: Part) -> bool:
    return isinstance(part, Call) and isinstance(old, Call) and part.id == old.id


def _is_same_kind(part: Part, old: Part) -> bool:
    return type(part) is type(old)
