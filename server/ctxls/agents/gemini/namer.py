"""Finds a request's session ID, which Gemini CLI does not send.

It appends each prompt and each set of results to the transcript just before it sends them. So a
turn belongs to the transcript that awaits a reply to the same words. A request that fits none stays
nameless, and is placed by evidence like any other agent's.
"""

import re
import threading
import time
from collections.abc import Iterable, Iterator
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
from ctxls.agents.members import object_at, text_at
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
    _records: set[str] = field(default_factory=set)

    def catch_up(self) -> None:
        with jsonl.opened(self.path) as file:
            file.seek(self.offset)
            while (line := file.readline(MAX_ROW_BYTES)).endswith(b"\n"):
                self.offset += len(line)
                self._take(jsonl.decode(line) or {})

    def _take(self, row: Row) -> None:
        self.session = text_at(row, "sessionId") or self.session
        marks = _marks(parts_of(row))
        self.marks |= marks
        is_new = text_at(row, "id") not in self._records
        self._records.add(text_at(row, "id"))
        if "$rewindTo" in row or (is_new and row.get("model")):
            self.unanswered = set()
        elif is_new and row.get("type") == "user":
            self.unanswered = marks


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
            if (best := max(fitting, key=rank, default=None)) is None:
                return sender
            # An earlier run may have ended on the same prompt, after another past.
            if is_turn and 2 * len(marks & best.marks) < len(marks - last) + 1:
                return sender
            parent = parent_of(best.path)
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
