"""Reads an OpenCode session into the history of its next request."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ctxls.agents.members import count_at, object_at, text_at
from ctxls.agents.opencode.model import Model, model_of
from ctxls.agents.opencode.session import SessionMessage, StoredSession
from ctxls.agents.opencode.steps import Step, StepPiece, steps_of
from ctxls.agents.opencode.wire import Sent, history_of
from ctxls.agents.other_rows import RowPlace
from ctxls.agents.saved import SavedConversation, StoredMessage, StoredRefusal, Transcript, Usage


class PartSource(NamedTuple):
    session: StoredSession
    model: Model
    others: list[SessionMessage]
    """The messages of which nothing is sent, but for failed replies."""


class SessionEntry(NamedTuple):
    pieces: Sequence[StepPiece]
    place: RowPlace[SessionMessage]
    source: PartSource


def transcript_of(
    saved: SavedConversation, session: StoredSession, environment: Mapping[str, str]
) -> Transcript:
    chosen = session.chosen_model
    own = (each for each in session.messages if each.info.get("modelID") == chosen.get("modelID"))
    parts = (part for message in own for part in message.parts)
    model = model_of(chosen, parts, environment, Path(saved.project) if saved.project else None)
    steps = [step for message in session.messages for step in steps_of(message, model)]
    history, source = history_of(steps, model), PartSource(session, model, [])
    # A step keeps only the pieces that this format sends.
    sent = {id(part) for each in history for piece in each.pieces for part in piece.parts}
    places: dict[Step, RowPlace[SessionMessage]] = {}
    for step in steps:
        step.pieces = [piece for piece in step.pieces if id(piece.parts[0]) in sent]
        places[step] = RowPlace(source.others, len(source.others))
        if not step.pieces and step.message.parts:
            source.others.append(step.message)
    messages = [
        StoredMessage(each.wire, SessionEntry(each.pieces, places[each.step], source))
        for each in history
    ]
    usages, refusal = _usages(history) or [None], _refusal(session.messages)
    return Transcript(
        saved,
        model.dialect,
        messages,
        session.mark,
        model.name,
        usage=usages[-1],
        refusal=refusal,
        source=source,
        first_usage=usages[0],
    )


def _usages(history: Sequence[Sent]) -> list[Usage | None]:
    """A summary's figure is that of another request, and so is that of any reply before it."""
    places = {each.step: index for index, each in reversed(list(enumerate(history)))}
    replies = (step for step in places if step.message.info.get("finish"))
    usages: list[Usage | None] = []
    for step in sorted(replies, key=lambda step: (step.message.created, places[step])):
        counts = object_at(step.message.info, "tokens")
        cached = sum(count_at(counts, "cache", name) for name in ("read", "write"))
        tokens = count_at(counts, "input") + cached
        if step.message.is_summary or not tokens:
            usages.clear()
        else:
            usages.append(Usage(tokens, places[step]))
    return usages


def _refusal(messages: Sequence[SessionMessage]) -> StoredRefusal | None:
    replies = [each for each in messages if each.role == "assistant"]
    for reply in sorted(replies, key=lambda each: each.created, reverse=True):
        name, data = text_at(reply.info, "error", "name"), object_at(reply.info, "error", "data")
        if status := 400 if name == "ContextOverflowError" else count_at(data, "statusCode"):
            return StoredRefusal(status, text_at(data, "responseBody") or text_at(data, "message"))
        if reply.info.get("finish"):
            return None
    return None
