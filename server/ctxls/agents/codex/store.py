"""Codex's saved conversations: rollouts in a folder for each day, and an index of them."""

import os
import re
import sys
import tomllib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from ctxls.agents import database, jsonl
from ctxls.agents.codex import index, segments
from ctxls.agents.codex.segments import Segments
from ctxls.agents.jsonl import Row
from ctxls.agents.members import member_at, object_at, text_at
from ctxls.agents.saved import (
    NewMessage,
    Presence,
    Progress,
    SavedConversation,
    Store,
    Transcript,
    TranscriptError,
    WriteBackRefusedError,
    is_plain_id,
    stamp_of,
)
from ctxls.store import disk

_THREAD_IN_NAME = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_LOCKED = (
    "Codex has this conversation open. Quit it, or leave the conversation with /new. "
    "Codex's background server may then keep the lock for another minute."
)


class CodexStore(Store):
    def conversations(self, project: Path | None) -> Iterator[SavedConversation]:
        indexed = index.threads(self._index())
        for thread, paths in self._rollouts().items():
            row = indexed.get(thread, {})
            with suppress(TranscriptError, OSError):
                if path := _named_in(row, paths):
                    source = jsonl.decode(text_at(row, "source").encode())
                    title = text_at(row, "name") or text_at(row, "title")
                    found = _conversation(path, row | {"source": source}, title)
                else:
                    found = self.recognise(Path(max(paths, key=_segment_order)))
                yield from filter(None, [found])

    def recognise(self, path: Path) -> SavedConversation | None:
        header = object_at(segments.header_of(path), "payload")
        return _conversation(path, header, segments.first_prompt(path)) if header else None

    def stamp(self, saved: SavedConversation) -> str:
        return stamp_of(self._newest(saved).stat())

    def read(
        self, saved: SavedConversation, mark: Any = None, progress: Progress | None = None
    ) -> Transcript:
        from ctxls.agents.codex.rollout import read_rollout

        saved = replace(saved, transcript=self._newest(saved))
        path, end = (Path(mark["path"]), mark["end"]) if mark else (saved.transcript, None)
        return read_rollout(
            saved, Segments(segments.existing(path) or path, self._home), end, progress
        )

    def presence(self, saved: SavedConversation) -> Presence | None:
        lock = self._home / "thread-writer-locks" / f"{saved.agent_id}.lock"
        return Presence(True, _LOCKED) if lock.is_file() and _is_held(lock) else None

    def write(
        self,
        transcript: Transcript,
        messages: Sequence[NewMessage],
        tokens: int,
        verify: Callable[[Transcript], None],
    ) -> SavedConversation:
        from ctxls.agents.codex.new_thread import NewThread
        from ctxls.agents.codex.rollout import read_rollout
        from ctxls.agents.copies import next_title

        old = transcript.saved
        if old.parent:
            raise WriteBackRefusedError(
                "This is a sub-agent's conversation. Its parent would not find the new thread "
                "that a write-back makes. Repair the parent's conversation instead."
            )
        project = old.project or str(Path.cwd())
        thread = NewThread(transcript.source, project, tokens, transcript.window)
        name = f"{datetime.now().astimezone():%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S}-{thread.id}.jsonl"
        path, listing = self._home / "sessions" / name, self._index()
        saved = replace(old, agent_id=thread.id, transcript=path, project=project)

        def check(staged: Path) -> None:
            verify(read_rollout(saved, Segments(staged, self._home), None))

        jsonl.create(path, map(jsonl.encode, thread.rows(messages)), self._home / "sessions", check)
        try:
            prompt = segments.first_prompt(path)
            given = text_at(index.threads(listing, old.agent_id), old.agent_id, "name")
            title = next_title(given or prompt)
            if listing:
                index.register(listing, old.agent_id, thread.header["payload"], path, prompt, title)
        except BaseException:
            disk.remove(path)
            raise
        return replace(saved, title=title if listing else prompt)

    def resume_command(self, saved: SavedConversation) -> list[str]:
        return ["codex", "resume", saved.agent_id]

    def files(self, saved: SavedConversation) -> Iterator[Path]:
        family, rollouts = [saved.agent_id], self._rollouts()
        listed = list(self.conversations(None))
        for thread in family:
            yield from map(Path, rollouts.get(thread, ()))
            family += (
                c.agent_id for c in listed if c.parent == thread and c.agent_id not in family
            )
        with suppress(TranscriptError):
            yield from Segments(self._newest(saved), self._home).paths
        yield from (self._home / name for name in ("history.jsonl", "session_index.jsonl"))
        for path in self._database_folder().glob("*.sqlite"):
            yield from (path, *database.journals_of(path))

    @property
    def _home(self) -> Path:
        return self.folder("CODEX_HOME", ".codex")

    def _database_folder(self) -> Path:
        chosen = self.environment.get("CODEX_SQLITE_HOME", "")
        with suppress(disk.UnreadableFileError, ValueError):
            config = tomllib.loads(disk.read(self._home / "config.toml")[0].decode("utf-8-sig"))
            chosen = text_at(config, "sqlite_home") or chosen
        return self._home / self.expanded(chosen)

    def _index(self) -> Path | None:
        return index.index_in(self._database_folder())

    def _rollouts(self) -> dict[str, list[str]]:
        """The files of each thread."""
        found: dict[str, list[str]] = {}
        for folder, _, names in os.walk(self._home / "sessions"):
            for name in names:
                if name.endswith((".jsonl", f".jsonl{segments.COMPRESSED}")):
                    thread = _THREAD_IN_NAME.search(name)
                    found.setdefault(thread[0] if thread else name, []).append(f"{folder}/{name}")
        return found

    def _newest(self, saved: SavedConversation) -> Path:
        """A rewind moves a thread to a new file."""
        path = saved.transcript
        if jsonl.lies_in(path.parent, self._home / "sessions"):
            row = object_at(index.threads(self._index(), saved.agent_id), saved.agent_id)
            if _name_in(row) != path.name and (paths := self._rollouts().get(saved.agent_id)):
                path = _named_in(row, paths) or Path(max(paths, key=_segment_order))
        return segments.existing(path) or path


def _conversation(path: Path, thread: Row, title: str) -> SavedConversation | None:
    """`thread` is a header or a row of the index."""
    if not is_plain_id(thread.get("id")) or not path.is_file():
        return None
    spawned_by = member_at(thread, "source", "subagent", "thread_spawn", "parent_thread_id")
    parent = next(filter(is_plain_id, (spawned_by, thread.get("parent_thread_id"))), None)
    project = text_at(thread, "cwd") or None
    return SavedConversation(
        "codex", thread["id"], path, project, title, path.stat().st_mtime, parent
    )


def _name_in(row: Row) -> str:
    """Only the name is taken from the index, so that a store which was moved or copied works."""
    return re.split(r"[/\\]", text_at(row, "rollout_path"))[-1].removesuffix(segments.COMPRESSED)


def _named_in(row: Row, paths: list[str]) -> Path | None:
    name = "/" + _name_in(row)
    return next(
        (Path(p) for p in paths if p.removesuffix(segments.COMPRESSED).endswith(name)), None
    )


def _segment_order(path: str) -> list[str]:
    """A later segment's name ends with an ID of its own, and those sort by time."""
    return _THREAD_IN_NAME.findall(Path(path).name)


def _is_held(lock: Path) -> bool:
    try:
        with lock.open("rb") as file:
            if sys.platform == "win32":
                file.read(1)
            else:
                import fcntl

                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, PermissionError if sys.platform == "win32" else BlockingIOError)
    return False
