"""Pi's saved conversations: one log for each, in a folder for each project."""

import os
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from ctxls.agents import jsonl
from ctxls.agents.members import count_at, member_at, object_at, objects_at, text_at
from ctxls.agents.saved import (
    NewMessage,
    Presence,
    Progress,
    SavedConversation,
    Store,
    Transcript,
    TranscriptError,
    is_plain_id,
)
from ctxls.core.limits import MAX_FILE_BYTES

_VERSION = 3
_FIRST_VERSION_WITH_BRANCHES = 2
_MOST_ROWS_BEFORE_PROMPT = 50


class PiStore(Store):
    def conversations(self, project: Path | None) -> Iterator[SavedConversation]:
        start = _folder_name(str(project)).rstrip("-") if project else ""
        folders = [each for each in self._sessions.glob("*") if each.name.startswith(start)]
        for folder in dict.fromkeys([*folders, *self._chosen_folder(project)]):
            for path in folder.glob("*.jsonl"):
                with suppress(TranscriptError):
                    yield from filter(None, [self.recognise(path)])

    def recognise(self, path: Path) -> SavedConversation | None:
        with jsonl.opened(path) as file:
            rows = jsonl.head(file)
            header = next(rows, {})
            if header.get("type") != "session":
                return None
            if not is_plain_id(header.get("id")):
                raise TranscriptError(f"{path} has an ID that Pi would not give.")
            prompts = map(_prompt_in, islice(rows, _MOST_ROWS_BEFORE_PROMPT))
            prompt = next(filter(None, prompts), "")
            title, project = _name_in(file) or prompt, text_at(header, "cwd") or None
            modified = os.fstat(file.fileno()).st_mtime
        return SavedConversation("pi", header["id"], path, project, title, modified)

    def read(
        self, saved: SavedConversation, mark: Any = None, progress: Progress | None = None
    ) -> Transcript:
        from ctxls.agents.pi.log import read_log

        path, count = (Path(mark["path"]), mark["rows"]) if mark else (saved.transcript, None)
        return read_log(saved, path, count, progress)

    def presence(self, saved: SavedConversation) -> Presence | None:
        if (started := self.started_in(saved.project, "pi")) is None:
            return None
        with jsonl.opened(saved.transcript) as file:
            last = next(jsonl.tail(file), {})
            is_recent = os.fstat(file.fileno()).st_mtime > started
        is_waiting = text_at(last, "message", "role") in ("user", "toolResult")
        if is_recent and (is_waiting or text_at(last, "message", "stopReason") == "toolUse"):
            return Presence(True, "Pi is at work on it. Let it finish, or press Escape there.")
        return Presence(
            False,
            "Pi is running in this project. If it has this conversation open, type /resume there "
            "and choose it again, or its next prompt will go on without the repair.",
            is_recent,
        )

    def write(
        self,
        transcript: Transcript,
        messages: Sequence[NewMessage],
        tokens: int,
        verify: Callable[[Transcript], None],
    ) -> SavedConversation:
        from ctxls.agents.copies import timestamp, uuid7
        from ctxls.agents.pi.branch import branch_rows
        from ctxls.agents.pi.log import read_log

        saved, log = transcript.saved, transcript.source
        path, project = saved.transcript, Path(saved.project) if saved.project else None
        roots = [*self._chosen_folder(project), self._sessions]
        root = next((each for each in roots if jsonl.lies_in(path.parent, each)), None)

        def check(staged: Path) -> None:
            verify(read_log(saved, staged, None))

        if root and count_at(log.header, "version") >= _FIRST_VERSION_WITH_BRANCHES:
            rows = branch_rows(log, messages, is_new_file=False)
            jsonl.extend(path, log.stamp, rows, root, check)
        else:
            new = {"version": _VERSION, "id": uuid7(), "timestamp": timestamp()}
            header = log.header | new | {"parentSession": str(path)}
            root = roots[0]
            folder = root / _folder_name(saved.project or "") if len(roots) == 1 else root
            path = folder / f"{re.sub('[:.]', '-', header['timestamp'])}_{header['id']}.jsonl"
            rows = [header, *branch_rows(log, messages, is_new_file=True)]
            jsonl.create(path, map(jsonl.encode, rows), root, check)
        return self.recognise(path) or saved

    def resume_command(self, saved: SavedConversation) -> list[str]:
        return ["pi", "--session", saved.agent_id]

    def files(self, saved: SavedConversation) -> Iterator[Path]:
        yield saved.transcript
        temporary = self.environment.get("TMPDIR") or tempfile.gettempdir()
        yield from Path(temporary).glob("pi-bash-*.log")

    @property
    def _agent_folder(self) -> Path:
        return self.folder("PI_CODING_AGENT_DIR", ".pi/agent")

    @property
    def _sessions(self) -> Path:
        return self._agent_folder / "sessions"

    def _chosen_folder(self, project: Path | None) -> list[Path]:
        """The one that a setting names, if any does. It holds the logs of every project."""
        base = project or Path.cwd()
        chosen = (
            self.environment.get("PI_CODING_AGENT_SESSION_DIR")
            or _session_folder_in(base / ".pi" / "settings.json")
            or _session_folder_in(self._agent_folder / "settings.json")
        )
        return [base / self.expanded(chosen)] if chosen else []


def _session_folder_in(settings: Path) -> str:
    with suppress(TranscriptError), jsonl.opened(settings) as file:
        return text_at(jsonl.decode(file.read(MAX_FILE_BYTES)), "sessionDir")
    return ""


def _folder_name(project: str) -> str:
    return "--" + re.sub(r"[/\\:\0]", "-", re.sub(r"^[/\\]", "", project)) + "--"


def _prompt_in(row: jsonl.Row) -> str:
    message = object_at(row, "message")
    if message.get("role") != "user":
        return ""
    if isinstance(content := member_at(message, "content"), str):
        return content
    return " ".join(text_at(block, "text") for block in objects_at(message, "content"))


def _name_in(file: BinaryIO) -> str:
    rows = jsonl.tail(file, b"session_info")
    return text_at(next((row for row in rows if row.get("type") == "session_info"), {}), "name")
