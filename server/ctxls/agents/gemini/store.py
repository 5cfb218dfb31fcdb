"""Gemini CLI's saved conversations: one transcript for each, in a folder for each project."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ctxls.agents import jsonl
from ctxls.agents.gemini.folders import folders_of, make_folder, project_of, transcripts_in
from ctxls.agents.gemini.summary import described, last_updated
from ctxls.agents.members import text_at
from ctxls.agents.saved import (
    NewMessage,
    Presence,
    Progress,
    SavedConversation,
    Store,
    Transcript,
    TranscriptError,
    WriteBackRefusedError,
    stamp_of,
)


class GeminiStore(Store):
    def conversations(self, project: Path | None) -> Iterator[SavedConversation]:
        found: dict[str, SavedConversation] = {}
        for folder in folders_of(self.root, project) if project else self.root.glob("*"):
            for path in transcripts_in(folder):
                with suppress(TranscriptError):
                    is_named_so = path.suffix in (".json", ".jsonl")
                    saved = described(path, project or Path.cwd()) if is_named_so else None
                    # Gemini CLI does not list one in which nothing was said either.
                    if saved and saved.title:
                        rivals = (saved, found.get(saved.agent_id, saved))
                        found[saved.agent_id] = max(rivals, key=_rank)
        return iter(found.values())

    def recognise(self, path: Path) -> SavedConversation | None:
        """A transcript from another machine names no project, so it joins the current one."""
        saved = described(path, Path.cwd())
        is_foreign = saved and not saved.project and not jsonl.lies_in(path, self.root)
        return replace(saved, project=str(Path.cwd())) if saved and is_foreign else saved

    def stamp(self, saved: SavedConversation) -> str:
        return stamp_of(self._current(saved).transcript.stat())

    def read(
        self, saved: SavedConversation, mark: Any = None, progress: Progress | None = None
    ) -> Transcript:
        from ctxls.agents.gemini.transcript import read_transcript

        saved = self._current(saved)
        path, end = (Path(mark["path"]), mark["end"]) if mark else (saved.transcript, None)
        return read_transcript(saved, path, end, progress)

    def presence(self, saved: SavedConversation) -> Presence | None:
        if (started := self.started_in(saved.project, "gemini")) is None:
            return None
        with jsonl.opened(saved.transcript) as file:
            last = next((row for row in jsonl.tail(file) if "$set" not in row), {})
            is_recent = last_updated(file) > started
        is_waiting = text_at(last, "type") == "user" or bool(last.get("toolCalls"))
        if is_waiting and is_recent:
            return Presence(
                True, "Gemini CLI is at work on it. Let it finish, or press Escape there."
            )
        return Presence(
            False,
            "Gemini CLI is running in this project. If it has this conversation open, quit it and "
            "resume, or its next prompt will go on without the repair.",
            is_recent,
        )

    def write(
        self,
        transcript: Transcript,
        messages: Sequence[NewMessage],
        tokens: int,
        verify: Callable[[Transcript], None],
    ) -> SavedConversation:
        """Gemini CLI counts for itself when it resumes, so there is no stale usage to cure."""
        from ctxls.agents.copies import timestamp
        from ctxls.agents.gemini.new_records import records_of
        from ctxls.agents.gemini.transcript import read_transcript

        saved, source, now = transcript.saved, transcript.source, timestamp()
        if saved.parent:
            raise WriteBackRefusedError("Gemini CLI never resumes a sub-agent. Edit its parent.")
        path, records = saved.transcript, records_of(messages, source.others)
        is_in_store = path.parent.name == "chats" and jsonl.lies_in(path.parent, self.root)

        def check(staged: Path) -> None:
            verify(read_transcript(saved, staged, None))

        if is_in_store and path.suffix == ".jsonl":
            rows = [{"$rewindTo": source.first_id}, *records, {"$set": {"lastUpdated": now}}]
            jsonl.extend(path, source.stamp, rows, self.root, check)
        else:
            # Of two files with one ID, Gemini CLI takes the one that was updated last.
            name = f"session-{now[:16].replace(':', '-')}-{saved.agent_id[:8]}.jsonl"
            path = Path(f"{path}l") if is_in_store else self._chats_for(saved) / name
            rows = [source.header | {"lastUpdated": now}, *records]
            jsonl.create(path, map(jsonl.encode, rows), self.root, check)
        return described(path, Path(saved.project or Path.cwd())) or saved

    def resume_command(self, saved: SavedConversation) -> list[str]:
        return ["gemini", "--resume", saved.parent or saved.agent_id]

    def files(self, saved: SavedConversation) -> Iterator[Path]:
        yield from (saved.transcript, saved.transcript.with_suffix(".json"))
        for folder in folders_of(self.root, Path(saved.project)) if saved.project else ():
            yield folder / "logs.json"
            yield from folder.glob("checkpoint*.json")
            yield from folder.glob("checkpoints/*.json")
            yield from folder.glob(f"chats/{saved.agent_id}/*")
            yield from folder.glob(f"tool-outputs/session-{saved.agent_id}/*")

    @property
    def root(self) -> Path:
        return self.folder("GEMINI_CLI_HOME", "") / ".gemini" / "tmp"

    def _chats_for(self, saved: SavedConversation) -> Path:
        project = Path(saved.project or Path.cwd())
        folders = folders_of(self.root, project) or [make_folder(self.root, project)]
        return folders[0] / "chats"

    def _current(self, saved: SavedConversation) -> SavedConversation:
        """Gemini CLI goes on in a copy of an older release's folder, and of its file."""
        path = saved.transcript
        if path.parent.parent.parent != self.root:
            return saved
        places = [path]
        if saved.project and project_of(path.parent.parent) is None:
            folders = folders_of(self.root, Path(saved.project))
            places = [*(each / "chats" / path.name for each in folders[:1]), path]
        versions = (each for place in places for each in (place.with_suffix(".jsonl"), place))
        return replace(saved, transcript=next(filter(Path.exists, versions), path))


def _rank(saved: SavedConversation) -> tuple[bool, float]:
    return saved.transcript.suffix == ".jsonl", saved.modified
