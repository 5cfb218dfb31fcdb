"""Groups a conversation by task: one prompt of the person's, and the turns that answer it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from ctxls.analysis.sizes import about
from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.core.calls import file_name
from ctxls.core.document import AnyDocument
from ctxls.core.errors import CtxlsError
from ctxls.core.inert import counted, excerpt
from ctxls.core.outline import CallOutline, Entry

_WRITTEN_TASKS = re.compile(r"([0-9]{1,9})(?:\s*[-\u2013]\s*([0-9]{1,9}))?")
_MOST_NAMED_FILES = 3


@dataclass(frozen=True)
class Task:
    snapshot: DocumentSnapshot
    number: int
    """Counts prompts from 1. The turns before the first one are task 0."""
    entries: dict[int, Entry]
    """By the index of the block."""

    @property
    def blocks(self) -> range:
        return range(next(iter(self.entries)), next(reversed(self.entries)) + 1)

    @property
    def title(self) -> str:
        return self.entries[self.blocks.start].summary if self.number else "Before the first prompt"

    @property
    def tokens(self) -> int:
        sizes = self.snapshot.sizes[self.blocks.start : self.blocks.stop]
        return self.snapshot.facts.budget.tokens_of(sum(sizes))

    @cached_property
    def _calls(self) -> list[CallOutline]:
        return [call for entry in self.entries.values() for call in entry.calls]

    @cached_property
    def changed_files(self) -> list[str]:
        """Paths as the agent wrote them, so treat them as untrusted."""
        return list(dict.fromkeys(path for call in self._calls for path in call.changed_files))

    @cached_property
    def read_files(self) -> list[str]:
        """Those that it did not also change."""
        read = dict.fromkeys(call.read_file for call in self._calls)
        changed = set(self.changed_files)
        return [path for path in read if path and path not in changed]

    @property
    def extent(self) -> str:
        return f"{counted(len(self.entries), self.snapshot.format.noun)}, {about(self.tokens)}"

    @property
    def description(self) -> str:
        return " · ".join(filter(None, [self.extent, self.touched]))

    @property
    def touched(self) -> str:
        """Inert, such as `changed chart.py, axis.py`. Empty if it touched no file."""
        if self.changed_files:
            return f"changed {_file_names(self.changed_files)}"
        return f"read {_file_names(self.read_files)}" if self.read_files else ""


def _file_names(paths: Sequence[str]) -> str:
    names = ", ".join(excerpt(file_name(path), 40) for path in paths[:_MOST_NAMED_FILES])
    more = len(paths) - _MOST_NAMED_FILES
    return f"{names} and {more:,} more" if more > 0 else names


def tasks_of(snapshot: DocumentSnapshot) -> Iterator[Task]:
    entries = list(snapshot.document.entries())
    starts = [at for at, (_, entry) in enumerate(entries) if entry.is_prompt]
    for number, (start, end) in enumerate(pairwise([0, *starts, len(entries)])):
        if start < end:
            yield Task(snapshot, number, dict(entries[start:end]))


def whole_tasks(document: AnyDocument, indexes: Iterable[int]) -> range:
    """Widens some blocks to their tasks, at the cost of those tasks alone."""

    def is_prompt(index: int) -> bool:
        entry = document.blocks[index].entry
        return entry is not None and entry.is_prompt

    chosen, end = list(indexes), len(document.blocks)
    start = next(filter(is_prompt, range(min(chosen), -1, -1)), 0)
    return range(start, next(filter(is_prompt, range(max(chosen) + 1, end)), end))


def find_tasks(snapshot: DocumentSnapshot, written: str) -> range:
    """The blocks of a task, as in `5`, or of several, as in `3-5`."""
    tasks = {task.number: task for task in tasks_of(snapshot)}
    found = _WRITTEN_TASKS.fullmatch(written.strip())
    first, last = (int(found[1]), int(found[2] or found[1])) if found else (-1, -1)
    if first not in tasks or last not in tasks or first > last:
        raise CtxlsError(
            f"“{excerpt(written, 24)}” names no task. There are {max(tasks, default=0):,}: give a "
            "number or a range, as in 3-5. `ctxls map --tasks` lists them."
        )
    return range(tasks[first].blocks.start, tasks[last].blocks.stop)
