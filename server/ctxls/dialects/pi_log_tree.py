"""Which rows of a log Pi or Prime Agent would resume.

The rows form a tree, and the branch that counts is the path to the last row. On that branch, the
latest compaction stands for all that came before the rows which it keeps.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

TREE_MEMBERS = ("type", "id", "parentId", "firstKeptEntryId", "firstKeptEntryIndex")
"""All that is read of a row here."""


class Node(NamedTuple):
    place: int
    """Its line or its offset, as the reader prefers."""
    id: str
    parent: str | None
    members: dict[str, Any]


def linked(rows: Iterable[tuple[int, dict[str, Any]]]) -> Iterator[Node]:
    last: str | None = None
    for place, members in rows:
        # An old log has no IDs, and is linear.
        parent = members.get("parentId", last)
        last = str(members.get("id", f"at {place}"))
        yield Node(place, last, None if parent is None else str(parent), members)


def path_to_last(nodes: list[Node], *, bridges_gaps: bool) -> list[Node]:
    """With `bridges_gaps`, a row whose parent is missing hangs from the row before it."""
    unvisited = {node.id: index for index, node in enumerate(nodes)}
    known, path = set(unvisited), []
    index = unvisited.pop(nodes[-1].id) if nodes else None
    while index is not None:
        path.append(node := nodes[index])
        is_orphan = node.parent is not None and node.parent not in known and index > 0
        parent = nodes[index - 1].id if is_orphan and bridges_gaps else node.parent
        index = unvisited.pop(parent or "", None)
    return path[::-1]


def split_at_compaction(path: list[Node], nodes: list[Node]) -> tuple[list[Node], list[Node]]:
    """The rows that the latest compaction replaced, and those that count, with it in front."""
    compactions = {at for at, node in enumerate(path) if node.members.get("type") == "compaction"}
    if not compactions:
        return [], path
    latest = max(compactions)
    members = path[latest].members
    first_kept, index = members.get("firstKeptEntryId"), members.get("firstKeptEntryIndex")
    if type(index) is int and 0 <= index < len(nodes):
        first_kept = nodes[index].id
    start = next((at for at in range(latest) if path[at].id == first_kept), latest)
    kept = [path[at] for at in range(start, latest) if at not in compactions]
    return path[:start], [path[latest], *kept, *path[latest + 1 :]]
