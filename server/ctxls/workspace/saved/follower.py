"""Brings a conversation's live file up to date with its transcript, keeping the edits."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ctxls.agents.limits import LimitClues, limit_of, unlaunched
from ctxls.agents.saved import Progress, Store, StoredRefusal, Transcript, TranscriptError
from ctxls.agents.table import AGENTS
from ctxls.conversation.arrival import read_messages
from ctxls.conversation.contents import spoken
from ctxls.conversation.state import Conversation
from ctxls.core.errors import MalformedMessageError
from ctxls.core.limits import MAX_FILE_BYTES
from ctxls.core.parts import Segment, Text, WireMessage
from ctxls.dialects.endpoints.complaints import complaint_in
from ctxls.dialects.table import DIALECTS
from ctxls.engine.saved import SavedSession
from ctxls.engine.served import Setup
from ctxls.registry.entry import IndexEntry
from ctxls.registry.index import Index
from ctxls.registry.sessions import note_written, open_session
from ctxls.store.lock import locked
from ctxls.workspace.saved.links import TranscriptLink, links_of, stamp_now, with_last


class Reading(NamedTuple):
    transcript: Transcript
    segments: list[Segment]
    link: TranscriptLink


def read(store: Store, link: TranscriptLink, progress: Progress | None = None) -> Reading:
    # Taken first, so that a row which comes during the read is seen next time.
    stamp = stamp_now(store, link.saved)
    transcript = store.read(link.saved, progress=progress)
    path = transcript.saved.transcript
    if not transcript.messages:
        raise TranscriptError(f"The conversation in {path} has no message yet.")
    try:
        segments = segments_of(transcript.dialect, [each.wire for each in transcript.messages])
    except MalformedMessageError as error:
        raise TranscriptError(f"{path} holds a message that cannot be read: {error}.") from None
    parts = (part for segment in segments for part in segment.parts)
    if sum(len(part.text) for part in parts if isinstance(part, Text)) > MAX_FILE_BYTES:
        raise TranscriptError(
            f"Since its last compaction, the conversation in {path} is over the limit of "
            f"{MAX_FILE_BYTES >> 20} MiB for a live file."
        )
    return Reading(
        transcript,
        segments,
        TranscriptLink(transcript.saved, stamp, _outline(segments, transcript)),
    )


def segments_of(dialect: str, messages: Sequence[WireMessage]) -> list[Segment]:
    return [segment for message in messages for segment in DIALECTS[dialect].decode(message)]


def _outline(segments: Sequence[Segment], transcript: Transcript) -> str:
    """The shape of the messages, with lengths and no text, so that nothing redacted is stored."""
    sizes = [
        len(each.part.text) if isinstance(each.part, Text) else -1 for each in spoken(segments)
    ]
    return hashlib.sha256(f"{sizes} {bool(transcript.refusal)}".encode()).hexdigest()


class Follower:
    def __init__(
        self, index: Index, entry: IndexEntry, store: Store, progress: Progress | None
    ) -> None:
        self.index, self.entry, self.store, self._progress = index, entry, store, progress
        self.agent = entry.owner.agent or ""
        self.links: list[TranscriptLink] = []

    @cached_property
    def session(self) -> SavedSession:
        open_session(self.entry)
        return SavedSession(self.entry.stored.directory)

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Keeps an older reading from following a newer one. Saves and requests do not wait."""
        with locked(self.session.path.with_name(".ctxls-transcript.lock")):
            self.links = links_of(self.entry, self.store)
            try:
                yield
            finally:
                note_written(self.index, self.entry.folder, self.session.take_written())

    def latest(self) -> Reading:
        """The transcript that the agent went on from last."""
        if not self.links:
            raise TranscriptError(
                f"{AGENTS[self.agent].title} has no saved conversation with the "
                f"ID {self.entry.owner.agent_ids[-1]}."
            )
        *earlier, last = self.links
        latest = read(self.store, last, self._progress)
        for place, link in enumerate(earlier):
            if link.has_changed(self.store):
                other = read(self.store, link, self._progress)
                self.links[place] = other.link._replace(is_replaced=link.is_replaced)
                if other.link.digest != link.digest and latest.link.digest == last.digest:
                    latest = other
        return latest

    def follow(self, reading: Reading) -> None:
        """Takes in the transcript, unless it holds only what the gateway's last request did."""
        if self.session.is_from_transcript() or self.added_since_request(reading) != 0:
            self.take(reading)
        else:
            self.note(reading.link)

    def added_since_request(self, reading: Reading) -> int | None:
        known = self.session.accepted()
        segments = reading.segments
        if known.redactions:
            messages = read_messages(known, [each.wire for each in reading.transcript.messages])
            segments = [segment for message in messages for segment in message.segments]
        return self.session.added_since_request(segments)

    def take(self, reading: Reading) -> Conversation:
        """The transcript with the edits applied. Raises `InvalidContextError`."""
        transcript, session = reading.transcript, self.session
        if transcript.dialect != self.entry.dialect:
            raise TranscriptError(
                f"The saved conversation is in the `{transcript.dialect}` dialect, and this live "
                f"file is in `{self.entry.dialect}`. The agent may have changed its provider."
            )
        is_refusal_known = self._has_seen_refusal(reading)
        known = set(session.accepted().history.digests)
        history = [message.wire for message in transcript.messages]
        conversation = session.take_transcript(history, _setup(transcript))
        if usage := transcript.usage:
            place = conversation.history.offsets[usage.message_count]
            # One that came through a gateway was counted there, for the edited request.
            if not known.issuperset(conversation.history.digests[place : place + 1]):
                usages = filter(None, [transcript.first_usage, usage])
                session.take_usages(conversation, list(dict.fromkeys(usages)))
        # Each refusal counts once, since a repeated one says that a repair has failed.
        if transcript.refusal and not is_refusal_known:
            self._take_refusal(transcript.refusal, conversation)
        self.note(reading.link, is_refused=transcript.refusal is not None)
        return conversation

    def note(self, link: TranscriptLink, *, is_refused: bool = False) -> None:
        self.links = with_last(self.links, link)
        self.session.set_transcripts([each.as_json() for each in self.links], is_refused)

    def _has_seen_refusal(self, reading: Reading) -> bool:
        if self.session.is_from_transcript():
            return any(link.digest == reading.link.digest for link in self.links)
        return reading.transcript.refusal is not None and self.added_since_request(reading) == 0

    def _take_refusal(self, refusal: StoredRefusal, conversation: Conversation) -> None:
        if complaint := complaint_in(refusal.body, refusal.status):
            # Such messages are translated on their way, so a position means another message.
            is_translated = self.entry.dialect == AGENTS[self.agent].extension_dialect
            complaint = complaint._replace(position=None) if is_translated else complaint
            self.session.take_refusal(conversation, complaint)


def _setup(transcript: Transcript) -> Setup:
    saved = transcript.saved
    invocation = unlaunched(os.environ, Path(saved.project or Path.cwd()))
    limit = limit_of(
        AGENTS[saved.agent], LimitClues(invocation, transcript.model, transcript.window)
    )
    return Setup(transcript.model, limit=limit)
