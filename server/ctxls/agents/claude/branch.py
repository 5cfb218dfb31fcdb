"""Finds the rows of a transcript that Claude Code loads when it resumes.

Rows form a tree by `parentUuid`, and a `last-prompt` row names the leaf. A compaction starts a new
root, and takes some earlier rows along. Parallel calls fork the tree, so some results lie off the
line of parents.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import BinaryIO, NamedTuple

from ctxls.agents import jsonl
from ctxls.agents.jsonl import Row
from ctxls.agents.members import object_at, text_at
from ctxls.agents.saved import Progress
from ctxls.dialects.endpoints.endpoint import objects_in

WRITER = {"writtenBy": "ctxls"}
"""Marks the end of a write-back, before which no usage or refusal holds."""


class Branch(NamedTuple):
    rows: list[Row]
    recent: list[Row]
    """Those that the agent wrote since the last compaction or write-back."""
    file_history: list[int]
    """The offsets of the rows from which a rewind restores files."""


@dataclass(slots=True, eq=False)
class _Node:
    offset: int
    parent: str | None
    previous: "_Node | None"
    """In the file. It stands in for a parent that is missing."""
    reply: str | None
    continues: str | None
    """The row that a compaction came after."""


def active_branch(
    file: BinaryIO, is_subagent: bool, end: int, progress: Progress | None = None
) -> Branch:
    tree = _Tree(is_subagent)
    for offset, row in jsonl.rows(file, progress, end):
        tree.add(offset, row)
    offsets = [node.offset for node in tree.with_parallel_rows(tree.line())]
    rows = [jsonl.row_at(file, offset) for offset in offsets]
    recent = [row for offset, row in zip(offsets, rows, strict=True) if offset > tree.renewed_at]
    return Branch(rows, recent, tree.file_history)


class _Tree:
    def __init__(self, is_subagent: bool) -> None:
        self.file_history: list[int] = []
        self.renewed_at = -1
        self._is_subagent = is_subagent
        self._nodes: dict[str, _Node] = {}
        self._replies: defaultdict[str, list[_Node]] = defaultdict(list)
        """The rows of each reply, and of its results."""
        self._newest: _Node | None = None
        self._leaf: str | None = None
        self._extends_from = 0
        self._compactions: list[Row] = []

    def add(self, offset: int, row: Row) -> None:
        kind, uuid = row.get("type"), text_at(row, "uuid")
        if kind == "last-prompt" and (leaf := text_at(row, "leafUuid")):
            self._leaf, self._extends_from = leaf, offset if row.get("explicit") else 0
            if WRITER.items() <= row.items():
                self.renewed_at = offset
        elif str(kind).startswith("file-history-"):
            self.file_history.append(offset)
        elif uuid and "parentUuid" in row and (self._is_subagent or not row.get("isSidechain")):
            self._add_node(uuid, offset, row)

    def _add_node(self, uuid: str, offset: int, row: Row) -> None:
        message, parent = object_at(row, "message"), text_at(row, "parentUuid")
        reply = text_at(message, "id") if row.get("type") == "assistant" else None
        if known := self._nodes.get(uuid):
            known.offset, known.parent = offset, parent
            return
        node = _Node(offset, parent, self._newest, reply, text_at(row, "logicalParentUuid"))
        self._nodes[uuid] = self._newest = node
        blocks = objects_in(message.get("content"))
        if parent in self._nodes and any(each.get("type") == "tool_result" for each in blocks):
            reply = self._nodes[parent].reply
        if reply:
            self._replies[reply].append(node)
        if row.get("subtype") == "compact_boundary":
            self._compactions.append(object_at(row, "compactMetadata"))
            self.renewed_at = offset

    def line(self) -> list[_Node]:
        """From the root to the leaf."""
        node = self._newest_descendant()
        for compaction in self._compactions[-1:]:
            node = self._take_along(compaction, node)
        line: dict[_Node, None] = {}
        while node and node not in line:
            line[node] = None
            node = self._nodes.get(node.parent, node.previous) if node.parent else None
        return list(line)[::-1]

    def _newest_descendant(self) -> _Node | None:
        if self._leaf not in self._nodes:
            return self._newest
        newest, family = self._nodes[self._leaf], {self._leaf}
        for uuid, node in self._nodes.items():
            if (node.parent or node.continues) in family:
                family.add(uuid)
                newest = node if node.offset > self._extends_from else newest
        return newest

    def _take_along(self, compaction: Row, leaf: _Node | None) -> _Node | None:
        """Moves the rows that a compaction kept to their place, and returns the new leaf."""
        anchor, kept = self._preserved(compaction)
        if not kept or anchor not in self._nodes:
            return leaf
        for node in self._nodes.values():
            if node.parent == anchor:
                node.parent = kept[-1]
        for parent, uuid in pairwise([anchor, *kept]):
            self._nodes[uuid].parent = parent
        return self._nodes[kept[-1]] if leaf is self._nodes[anchor] else leaf

    def _preserved(self, compaction: Row) -> tuple[str | None, list[str]]:
        listed = object_at(compaction, "preservedMessages")
        if isinstance(uuids := listed.get("uuids"), list):
            known = [uuid for uuid in map(str, uuids) if uuid in self._nodes]
            return text_at(listed, "anchorUuid"), known
        # Older versions name only the ends.
        segment = object_at(compaction, "preservedSegment")
        kept: dict[str, None] = {}
        uuid, head = text_at(segment, "tailUuid"), text_at(segment, "headUuid")
        while uuid in self._nodes and uuid not in kept and head not in kept:
            kept[uuid] = None
            uuid = self._nodes[uuid].parent or ""
        return text_at(segment, "anchorUuid"), list(kept)[::-1] if head in kept else []

    def with_parallel_rows(self, line: Iterable[_Node]) -> Iterator[_Node]:
        on_line = dict.fromkeys(line)
        waiting: list[_Node] = []
        for node in on_line:
            starts_reply = node.reply in self._replies
            while waiting and (starts_reply or waiting[-1].offset < node.offset):
                yield waiting.pop()
            if node.reply and starts_reply:
                waiting = [each for each in self._replies.pop(node.reply) if each not in on_line]
                waiting.reverse()
                while waiting and waiting[-1].offset < node.offset:
                    yield waiting.pop()
            yield node
        yield from reversed(waiting)
