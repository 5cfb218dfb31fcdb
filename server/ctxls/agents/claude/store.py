"""Claude Code's saved conversations. A write-back appends a branch to the same transcript."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ctxls.agents import jsonl
from ctxls.agents.claude import summary
from ctxls.agents.jsonl import Row
from ctxls.agents.saved import (
    NewMessage,
    Presence,
    Progress,
    SavedConversation,
    Store,
    Transcript,
    TranscriptError,
    WriteBackRefusedError,
)

_START_TIME_FIELD = 19  # Of /proc/PID/stat, counted from the one after the program's name.


class ClaudeStore(Store):
    @property
    def _root(self) -> Path:
        return self.folder("CLAUDE_CONFIG_DIR", ".claude")

    @property
    def _projects(self) -> Path:
        return self._root / "projects"

    def conversations(self, project: Path | None) -> Iterator[SavedConversation]:
        start = summary.folder_name(str(project)).lower() if project else ""
        folders = (each for each in self._projects.glob("*") if each.name.lower().startswith(start))
        return _described(path for folder in folders for path in summary.transcripts_in(folder))

    def find(self, start: str) -> list[SavedConversation]:
        name = f"agent-{start.partition('/')[2]}" if "/" in start else start
        paths = (p for folder in self._projects.glob("*") for p in summary.transcripts_in(folder))
        named = (path for path in paths if path.name.startswith(name))
        return [each for each in _described(named) if each.agent_id.startswith(start)]

    def recognise(self, path: Path) -> SavedConversation | None:
        return summary.describe(path)

    def read(
        self, saved: SavedConversation, mark: Any = None, progress: Progress | None = None
    ) -> Transcript:
        from ctxls.agents.claude.transcript import read_transcript

        return read_transcript(saved, mark, progress)

    def presence(self, saved: SavedConversation) -> Presence | None:
        statuses = [
            record.get("status")
            for record in map(_record_in, self._root.glob("sessions/*.json"))
            if record.get("sessionId") == saved.agent_id and _is_running(record)
        ]
        if "busy" in statuses:
            advice = "Wait for its turn to end, or press Esc there, and try again."
            return Presence(True, f"Claude Code is working on this conversation. {advice}")
        advice = f"Before your next prompt there, load the repair with `/resume {saved.agent_id}`."
        return Presence(False, f"Claude Code has it open. {advice}") if statuses else None

    def write(
        self,
        transcript: Transcript,
        messages: Sequence[NewMessage],
        tokens: int,
        verify: Callable[[Transcript], None],
    ) -> SavedConversation:
        from ctxls.agents.claude.copies import rows_for
        from ctxls.agents.claude.new_branch import new_branch

        saved, (stamp, branch) = transcript.saved, transcript.source
        if saved.parent:
            raise WriteBackRefusedError(
                "A sub-agent's conversation cannot be resumed by itself. Edit its report in the "
                "conversation that started it."
            )
        with jsonl.opened(saved.transcript) as file:
            file_history = [jsonl.row_at(file, offset) for offset in branch.file_history]
        rows = rows_for(messages, transcript.model)
        added = new_branch(rows, branch.rows[-1], file_history, saved.agent_id)

        def verify_file(path: Path) -> None:
            verify(self.read(replace(saved, transcript=path)))

        if jsonl.lies_in(saved.transcript.parent, self._projects):
            jsonl.extend(saved.transcript, stamp, added, self._projects, verify_file)
            return saved
        is_here = saved.project and Path(saved.project).is_dir()
        project = saved.project if saved.project and is_here else str(Path.cwd())
        path = self._projects / summary.folder_name(project) / f"{saved.agent_id}.jsonl"
        jsonl.create(path, jsonl.extended(saved.transcript, added), self._projects, verify_file)
        return replace(saved, transcript=path, project=project)

    def resume_command(self, saved: SavedConversation) -> list[str]:
        session = saved.parent or saved.agent_id
        is_found_by_id = saved.parent or saved.transcript.stem == session
        return ["claude", "--resume", session if is_found_by_id else str(saved.transcript)]

    def files(self, saved: SavedConversation) -> Iterator[Path]:
        yield saved.transcript
        yield self._root / "history.jsonl"
        yield from self._root.glob("paste-cache/*")
        for sidecars in (saved.transcript.parent, self._root / "file-history"):
            yield from (sidecars / saved.agent_id).rglob("*")


def _described(paths: Iterable[Path]) -> Iterator[SavedConversation]:
    for path in paths:
        with suppress(TranscriptError):
            if saved := summary.describe(path):
                yield saved


def _record_in(path: Path) -> Row:
    with suppress(TranscriptError, ValueError), jsonl.opened(path) as file:
        return record if isinstance(record := json.load(file), dict) else {}
    return {}


def _is_running(record: Row) -> bool:
    """A killed Claude Code leaves its record, and its process ID may be given to another."""
    import psutil

    if not isinstance(pid := record.get("pid"), int) or pid <= 0:
        return False
    if sys.platform != "linux" or "procStart" not in record:
        return psutil.pid_exists(pid)
    with suppress(OSError):
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].decode().split()
        return fields[0] != "Z" and fields[_START_TIME_FIELD] == str(record["procStart"])
    return False
