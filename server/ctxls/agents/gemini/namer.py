"""Finds a request's session ID, which Gemini CLI does not send.

It appends each prompt and each set of results to the transcript just before it sends them. So a
turn belongs to the transcript that awaits a reply to the same words. A request that fits none stays
nameless, and is placed by evidence like any other agent's.

So does one whose session has loaded another's checkpoint in mid-conversation. Under the session's
own name, it would not get that other conversation's edits.
"""

import re
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from ctxls.agents import jsonl
from ctxls.agents.gemini.call_ids import sent_id
from ctxls.agents.gemini.folders import folders_of, parent_of, transcripts_in
from ctxls.agents.gemini.records import parts_of
from ctxls.agents.gemini.store import GeminiStore
from ctxls.agents.jsonl import Row
from ctxls.agents.launch import Invocation
from ctxls.agents.members import member_at, object_at, text_at
from ctxls.agents.saved import TranscriptError, is_plain_id
from ctxls.agents.sender import Purpose, Sender
from ctxls.core.limits import MAX_ROW_BYTES
from ctxls.dialects.endpoints.endpoint import Prompt

_MESSAGES_COMPARED = 8
# After an empty reply it tries again, with up to two more messages that it does not record.
_LAST_MESSAGES = 3
# A request can wait this long for its retry, and a file system's clock can be coarse.
_EARLIEST_SECONDS = 600
_OWN_FOLDER = re.compile(rb"project's temporary directory is: [^\"]*?[/\\]([a-z0-9-]+)\\n")


@dataclass
class _Trail:
    """What one transcript has held. Only the rows that were added since are read."""

    path: Path
    session: str = ""
    offset: int = 0
    modified: float = 0
    marks: set[int] = field(default_factory=set)
    unanswered: set[int] = field(default_factory=set)
    is_named: bool = False
    is_supplanted: bool = False
    """Since a request was named after it, another conversation has taken the place of its own."""
    _records: set[str] = field(default_factory=set)
    _latest_reply: str = ""
    _has_foreign_reply: bool = False

    def catch_up(self) -> None:
        with jsonl.opened(self.path) as file:
            file.seek(self.offset)
            while (line := file.readline(MAX_ROW_BYTES)).endswith(b"\n"):
                self.offset += len(line)
                self._take(jsonl.decode(line) or {})

    def has_past_of(self, messages: Sequence[set[int]]) -> bool:
        """An earlier run may have ended on the same prompt, after another past."""
        awaited = max(at for at, marks in enumerate(messages) if marks & self.unanswered)
        known = [bool(marks & self.marks) for marks in messages[:awaited] if marks]
        return 2 * sum(known) >= len(known)

    def _take(self, row: Row) -> None:
        self.session = text_at(row, "sessionId") or self.session
        marks = _marks(parts_of(row))
        self._watch_for_checkpoint(row, marks)
        self.marks |= marks
        is_new = text_at(row, "id") not in self._records
        self._records.add(text_at(row, "id"))
        if "$rewindTo" in row or (is_new and row.get("model")):
            self.unanswered = set()
        elif is_new and row.get("type") == "user":
            self.unanswered = marks

    def _watch_for_checkpoint(self, row: Row, marks: set[int]) -> None:
        """It adds a checkpoint's replies with no model and a null count, and removes the old."""
        removed = member_at(row, "$patch", "removeIds")
        if row.get("model"):
            self._latest_reply, self._has_foreign_reply = text_at(row, "id"), False
        elif row.get("tokens", 0) is None and not marks <= self.marks:
            self._has_foreign_reply = True
        elif isinstance(removed, list) and self._latest_reply in removed:
            self.is_supplanted |= self.is_named and self._has_foreign_reply


def _marks(parts: Iterable[Row]) -> set[int]:
    """A result goes by its ID, since the agent shortens old ones. Its opening is always alike."""
    marks = set()
    for part in parts:
        result = object_at(part, "functionResponse")
        text = sent_id(result) if result else text_at(part, "text").strip()
        if text and not text.startswith("<session_context>") and not part.get("thought"):
            marks.add(hash(text))
    return marks


class TranscriptNamer:
    def __init__(self, invocation: Invocation) -> None:
        self._root, self._project = GeminiStore(invocation.environment).root, invocation.directory
        self._since = time.time() - _EARLIEST_SECONDS
        self._folders: set[Path] = set()
        self._trails: dict[Path, _Trail] = {}
        self._latest: _Trail | None = None
        self._lock = threading.Lock()

    def named(self, sender: Sender, prompt: Prompt) -> Sender:
        messages = (jsonl.decode(each) or {} for each in prompt.latest(_MESSAGES_COMPARED))
        by_message = [_marks(parts_of(message, "parts")) for message in messages]
        marks, last = set[int]().union(*by_message), set[int]().union(*by_message[-_LAST_MESSAGES:])
        is_turn = sender.purpose is Purpose.TURN

        def rank(trail: _Trail) -> tuple[int, bool, float]:
            return len(marks & trail.marks), trail is self._latest, trail.modified

        with self._lock:
            trails = [each for each in self._recent(prompt) if is_plain_id(each.session)]
            fitting = [t for t in trails if (t.unanswered & last if is_turn else t.marks & marks)]
            if (best := max(fitting, key=rank, default=None)) is None or best.is_supplanted:
                return sender
            if is_turn and not best.has_past_of(by_message):
                return sender
            parent, best.is_named = parent_of(best.path), best.is_named or is_turn
            self._latest = best if is_turn and not parent else self._latest
            return replace(sender, conversation=best.session, parent=parent)

    def _recent(self, prompt: Prompt) -> Iterator[_Trail]:
        # It may work in another folder than the gateway, and names that one in its opening.
        if found := _OWN_FOLDER.search(prompt.opening):
            self._folders.add(self._root / found[1].decode())
        elif not self._folders:
            self._folders.update(folders_of(self._root, self._project))
        for path in (each for folder in self._folders for each in transcripts_in(folder)):
            with suppress(OSError, TranscriptError):
                status = path.stat()
                if path.suffix == ".jsonl" and status.st_mtime >= self._since:
                    trail = self._trails.get(path)
                    if trail is None or status.st_size < trail.offset:
                        trail = self._trails[path] = _Trail(path)
                    trail.modified = status.st_mtime
                    trail.catch_up()
                    yield trail
