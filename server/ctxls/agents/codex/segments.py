"""The files of one Codex thread, and those of their rows that still count.

A rewind or a fork starts a file that names the earlier one, and how much of it holds. In an older
thread, a rewind is an event that takes back the last turns.
"""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

from ctxls.agents import jsonl
from ctxls.agents.codex import items
from ctxls.agents.jsonl import Row
from ctxls.agents.members import count_at, object_at, text_at
from ctxls.agents.saved import Progress, TranscriptError, is_plain_id
from ctxls.core.limits import MAX_TRANSCRIPT_BYTES

COMPRESSED = ".zst"
_CHUNK_BYTES = 1 << 20
_TURN_ENDS = ("task_complete", "turn_aborted")


class RolloutPosition(NamedTuple):
    segment: int
    offset: int
    kind: str
    """`prompt`, `context` or `item` for an item, and else the type of the event or the row."""


class Segments:
    """Oldest first. They are open inside a `with`, which can be entered again."""

    def __init__(self, newest: Path, home: Path) -> None:
        self.paths, self.headers = [newest], [header_of(newest)]
        while base := object_at(self.headers[0], "payload", "history_base"):
            earlier = _find(text_at(base, "thread_id"), newest.parent, home)
            if earlier is None or earlier in self.paths:
                raise TranscriptError(f"{self.paths[0]} continues a file that is missing.")
            self.paths.insert(0, earlier)
            self.headers.insert(0, header_of(earlier))

    def __enter__(self) -> "Segments":
        with ExitStack() as stack:
            self._files = [stack.enter_context(_unpacked(path)) for path in self.paths]
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    def row(self, position: RolloutPosition) -> Row:
        return _wrapped(jsonl.row_at(self._files[position.segment], position.offset))

    def positions(
        self, end: int | None, progress: Progress | None
    ) -> tuple[list[RolloutPosition], int]:
        """Those before `end` in the newest file, and the end that gives just these again."""
        found: list[RolloutPosition] = []
        offset = 0
        for segment, file in enumerate(self._files):
            is_newest = file is self._files[-1]
            rows = jsonl.rows(file, progress, end if is_newest else None)
            if not is_newest:
                rows = _inherited(rows, self.headers[segment + 1])
            for offset, row in rows:
                kind = kind_of(_wrapped(row))
                if kind == "thread_rolled_back":
                    del found[_start_of_turns(found, count_at(row, "payload", "num_turns")) :]
                elif kind != "session_meta":
                    found.append(RolloutPosition(segment, offset, kind))
        return found, offset + 1


def header_of(path: Path) -> Row:
    """Empty if the file is no rollout."""
    with _opened(path) as file:
        row = _wrapped(next(jsonl.head(file), {}))
    if row.get("type") != "session_meta" or not thread_id(row):
        return {}
    if not is_plain_id(thread_id(row)):
        raise TranscriptError(f"{path} has an ID that Codex would not give.")
    return row


def thread_id(header: Row) -> str:
    return text_at(header, "payload", "id")


def first_prompt(path: Path) -> str:
    with _opened(path) as file:
        rows = (row for row in map(_wrapped, jsonl.head(file)) if kind_of(row) == "prompt")
        return items.text_of(object_at(next(rows, None), "payload"))


def kind_of(row: Row) -> str:
    payload = object_at(row, "payload")
    if row.get("type") == "response_item":
        return (
            "context"
            if items.is_context(payload)
            else "prompt"
            if items.is_prompt(payload)
            else "item"
        )
    return sys.intern(text_at(payload if row.get("type") == "event_msg" else row, "type"))


def existing(path: Path) -> Path | None:
    """Codex may compress a rollout, and unpacks it again to resume it."""
    plain = path.with_name(path.name.removesuffix(COMPRESSED))
    return next(filter(Path.is_file, (plain, plain.with_name(plain.name + COMPRESSED))), None)


def _wrapped(row: Row) -> Row:
    """The oldest rollouts hold their header and their items bare."""
    if "payload" in row:
        return row
    if "type" not in row and {"id", "timestamp", "instructions"} <= row.keys():
        return {"timestamp": row["timestamp"], "type": "session_meta", "payload": row}
    is_item = row.get("type") in ("message", "reasoning", *items.OUTPUT_OF) or items.is_output(row)
    return {"type": "response_item", "payload": row} if is_item else row


def _inherited(rows: Iterator[tuple[int, Row]], heir: Row) -> Iterator[tuple[int, Row]]:
    end = count_at(heir, "payload", "history_base", "end_ordinal_exclusive")
    return takewhile(lambda each: count_at(each[1], "ordinal") < end, rows)


def _start_of_turns(positions: Sequence[RolloutPosition], count: int) -> int:
    """Where the last turns start, with what Codex put before their first prompt."""
    prompts = [index for index, each in enumerate(positions) if each.kind == "prompt"]
    if not count or not prompts:
        return len(positions)
    start = prompts[max(0, len(prompts) - count)]
    stops = ("prompt", "item", "compacted", *_TURN_ENDS)
    while start > prompts[0] and positions[start - 1].kind not in stops:
        start -= 1
    return start


def _find(rollout: str, folder: Path, home: Path) -> Path | None:
    if not is_plain_id(rollout):
        return None
    for place, depth in (
        (folder, ""),
        (home / "sessions", "*/*/*/"),
        (home / "archived_sessions", ""),
    ):
        for path in place.glob(f"{depth}rollout-*{rollout}.jsonl*"):
            return existing(path)
    return None


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    with jsonl.opened(path) as file:
        if path.suffix != COMPRESSED:
            yield file
            return
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd
        try:
            yield cast(BinaryIO, zstd.ZstdFile(file))
        except (zstd.ZstdError, EOFError) as error:
            raise TranscriptError(f"Cannot read {path}: it is not valid zstd.") from error


@contextmanager
def _unpacked(path: Path) -> Iterator[BinaryIO]:
    with _opened(path) as file:
        if path.suffix != COMPRESSED:
            yield file
            return
        with tempfile.TemporaryFile() as copy:
            while chunk := file.read(_CHUNK_BYTES):
                copy.write(chunk)
                if copy.tell() > MAX_TRANSCRIPT_BYTES:
                    limit = MAX_TRANSCRIPT_BYTES >> 30
                    raise TranscriptError(f"{path} unpacks to over the limit of {limit} GiB.")
            copy.flush()
            yield cast(BinaryIO, copy)  # On Windows it is a wrapper.
