"""Repairs that a person asks for, on the turns or units of a selection."""

from collections.abc import Callable, Iterator, Sequence
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from ctxls.analysis import pointers
from ctxls.analysis.cuts import cut
from ctxls.analysis.differences import edits_between
from ctxls.analysis.outputs import PartMove, keep_ends, move_to_file
from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.analysis.tasks import whole_tasks
from ctxls.analysis.trim_plan import trim_blocks
from ctxls.core.errors import CtxlsError
from ctxls.core.format import PlainMessage
from ctxls.core.inert import counted, excerpt
from ctxls.core.outline import Entry, Part
from ctxls.core.spans import Edit, Span
from ctxls.formats.shared_rules import NOTE_PLACEHOLDER
from ctxls.formats.text import syntax
from ctxls.formats.text.completion import spare_number
from ctxls.formats.text.document import TextDocument

_SMALLEST_OUTPUT_WORTH_SHRINKING = 400


class Action(StrEnum):
    DELETE = "delete"
    DELETE_EXCHANGE = "deleteExchange"
    MOVE_UP = "moveUp"
    MOVE_DOWN = "moveDown"
    ADD_NOTE = "addNote"
    KEEP_ENDS = "keepEnds"
    MOVE_OUTPUT = "moveOutput"
    DROP_IMAGE = "dropImage"
    REPLACE_WITH_NOTE = "replaceWithNote"
    PUT_BACK = "putBack"
    DELETE_TASK = "deleteTask"
    TRIM_TASK = "trimTask"
    REPLACE_TASK = "replaceTask"


USES_FILES = (Action.MOVE_OUTPUT, Action.PUT_BACK)
ON_TASKS = (Action.DELETE_TASK, Action.TRIM_TASK, Action.REPLACE_TASK)
_LEAVES_A_NOTE = (Action.ADD_NOTE, Action.REPLACE_WITH_NOTE, Action.REPLACE_TASK)
MOVES_THE_CURSOR = (Action.MOVE_UP, Action.MOVE_DOWN, *_LEAVES_A_NOTE)


class Repair(NamedTuple):
    message: str
    edits: list[Edit]
    moves: Sequence[PartMove] = ()
    """Their files must be written before the edits are made."""
    cursor: int | None = None
    """Where the cursor belongs in the edited text."""


class Selection:
    def __init__(self, snapshot: DocumentSnapshot, span: Span) -> None:
        self.snapshot = snapshot
        self.span = span
        document = snapshot.document
        first, last = (
            document.index_at(span.start),
            document.index_at(max(span.end - 1, span.start)),
        )
        self.entries: dict[int, Entry] = {
            index: entry
            for index in range(first, last + 1)
            if (entry := document.blocks[index].entry)
        }

    @cached_property
    def parts(self) -> list[tuple[int, Part]]:
        """Those under the selection, or else all those of its turns."""
        parts = [(index, part) for index, entry in self.entries.items() for part in entry.parts]
        return [(index, part) for index, part in parts if self._touches(index, part.span)] or parts

    @cached_property
    def outputs(self) -> list[tuple[int, Part]]:
        large = (each for each in self.parts if each[1].size >= _SMALLEST_OUTPUT_WORTH_SHRINKING)
        return [(index, part) for index, part in large if part.is_output]

    @cached_property
    def images(self) -> list[Span]:
        starts = self.snapshot.document.starts
        spans = [
            i.span.shifted(starts[index]) for index, e in self.entries.items() for i in e.images
        ]
        return [span for span in spans if span.touches(self.span)] or spans

    @cached_property
    def moved_files(self) -> list[tuple[pointers.PointerLink, Part]]:
        found = list(pointers.returnable(self.snapshot, self.entries))
        return [each for each in found if each[0].span.touches(self.span)] or found

    @property
    def is_read_only(self) -> bool:
        return bool(self.entries) and all(map(self.snapshot.is_read_only, self.entries))

    @property
    def has_tools(self) -> bool:
        entries = filter(None, (self.snapshot.document.blocks[i].entry for i in self.exchange))
        return any(e.tools or any(part.is_output for part in e.parts) for e in entries)

    @cached_property
    def exchange(self) -> set[int]:
        exchange: set[int] = set()
        for index in self.entries:
            if index not in exchange:
                exchange.update(self.snapshot.format.exchange(self.snapshot.document, index))
        return exchange

    @cached_property
    def tasks(self) -> range:
        """The blocks of the tasks that it touches."""
        return whole_tasks(self.snapshot.document, self.entries)

    def neighbour(self, index: int, step: int) -> int | None:
        blocks = self.snapshot.document.blocks
        beyond = range(index + step, len(blocks) if step > 0 else -1, step)
        return next((each for each in beyond if blocks[each].entry), None)

    def _touches(self, index: int, span: Span) -> bool:
        return span.shifted(self.snapshot.document.starts[index]).touches(self.span)


def available(selection: Selection) -> Iterator[tuple[Action, str]]:
    """Each action that applies, with its title."""
    entries, noun = selection.entries, selection.snapshot.format.noun
    if selection.is_read_only:
        yield Action.ADD_NOTE, "Add a note below"
        return
    if selection.moved_files:
        yield Action.PUT_BACK, "Put back what was moved to a file"
    if selection.outputs:
        yield Action.MOVE_OUTPUT, "Move the output to a file"
        yield Action.KEEP_ENDS, "Keep only the output's head and tail"
    if selection.images:
        count = len(selection.images)
        yield Action.DROP_IMAGE, "Drop the image" if count == 1 else f"Drop {count} images"
    if len(entries) == 1:
        ((index, entry),) = entries.items()
        yield Action.DELETE, f"Delete {excerpt(entry.label)}"
        if selection.neighbour(index, -1) is not None:
            yield Action.MOVE_UP, f"Move {excerpt(entry.label)} up"
        if selection.neighbour(index, 1) is not None:
            yield Action.MOVE_DOWN, f"Move {excerpt(entry.label)} down"
    elif entries:
        yield Action.DELETE, f"Delete {counted(len(entries), noun)}"
    if len(selection.exchange) > len(entries) and selection.has_tools:
        whole = counted(len(selection.exchange), noun)
        yield Action.DELETE_EXCHANGE, f"Delete the whole tool exchange ({whole})"
    if entries:
        yield (
            Action.REPLACE_WITH_NOTE,
            f"Replace {counted(len(selection.exchange), noun)} with a note",
        )
    yield Action.ADD_NOTE, "Add a note below"
    if any(entry.is_prompt for entry in entries.values()):
        yield from _task_titles(selection).items()


def _task_titles(selection: Selection) -> dict[Action, str]:
    snapshot, blocks = selection.snapshot, selection.tasks
    entries = [entry for index in blocks if (entry := snapshot.document.blocks[index].entry)]
    prompts = sum(entry.is_prompt for entry in entries)
    tasks = f"these {prompts:,} tasks" if prompts > 1 else "this task"
    tasks += f" ({counted(len(entries), snapshot.format.noun)})"
    return {
        Action.TRIM_TASK: f"Move the bulk of {tasks} to files",
        Action.REPLACE_TASK: f"Replace {tasks} with a note",
        Action.DELETE_TASK: f"Delete {tasks}",
    }


def perform(
    selection: Selection, action: Action, folder: str, read: Callable[[str], str]
) -> Repair:
    """`folder` takes the files that outputs move to, and `read` gives the text of one."""
    snapshot = selection.snapshot
    titles = dict(available(selection))
    # They are offered only at a prompt, but work from anywhere in its task.
    if action in ON_TASKS and selection.entries:
        titles |= _task_titles(selection)
    if action is Action.TRIM_TASK and action in titles:
        plan = trim_blocks(snapshot, selection.tasks, folder, deep=True)
        return Repair(plan.message, plan.edits, plan.moves)
    # A unit is a whole exchange already.
    if action is Action.DELETE_EXCHANGE and action not in titles and selection.has_tools:
        action = Action.DELETE
    if action is Action.MOVE_OUTPUT and action in titles:
        moves = [move_to_file(snapshot, index, part, folder) for index, part in selection.outputs]
        return Repair(titles[action], [edit for move in moves for edit in move.edits], moves)
    if action is Action.PUT_BACK and action in titles:
        return Repair(titles[action], pointers.put_back(snapshot, selection.moved_files, read))
    if action not in titles and selection.is_read_only:
        raise CtxlsError("This system turn is read-only.")
    if action not in titles or not (edits := edits_of(selection, action)):
        needs = _NEEDS.get(action, f"a {snapshot.format.noun}")
        raise CtxlsError(f"Put the cursor in {needs} first.")
    return Repair(titles[action], edits, cursor=_cursor_after(selection, action, edits))


def _cursor_after(selection: Selection, action: Action, edits: list[Edit]) -> int | None:
    if action not in MOVES_THE_CURSOR:
        return None
    before = selection.snapshot.document
    after = before.with_edits(edits)
    if action in _LEAVES_A_NOTE:
        labels = {entry.label for _, entry in before.entries()}
        for index, entry in after.entries():
            place = after.blocks[index].text.find(NOTE_PLACEHOLDER)
            if entry.label not in labels and place >= 0:
                return after.starts[index] + place + len(NOTE_PLACEHOLDER)
        return None
    ((index, entry),) = selection.entries.items()
    from_head = max(selection.span.start - before.starts[index] - entry.head.start, 0)
    for index, moved in after.entries():
        if moved.label == entry.label and moved.summary == entry.summary:
            length = len(after.blocks[index].text.rstrip())
            return after.starts[index] + min(moved.head.start + from_head, length)
    return None


_NEEDS = {
    Action.DELETE_EXCHANGE: "a tool call or its result",
    Action.PUT_BACK: "a turn with the path of a moved output",
    Action.MOVE_OUTPUT: "a long tool output",
    Action.KEEP_ENDS: "a long tool output",
    Action.DROP_IMAGE: "a turn with an image line",
    Action.MOVE_UP: "one turn or unit, below another,",
    Action.MOVE_DOWN: "one turn or unit, above another,",
}


def edits_of(selection: Selection, action: Action) -> list[Edit]:
    """For an available action that uses no file."""
    snapshot = selection.snapshot
    format, document = snapshot.format, snapshot.document
    index = max(selection.entries, default=-1)
    following = selection.neighbour(index, 1)
    match action:
        case Action.DELETE:
            return snapshot.deletion(selection.entries)
        case Action.DELETE_EXCHANGE:
            return snapshot.deletion(selection.exchange)
        case Action.MOVE_UP:
            return format.move(document, index, selection.neighbour(index, -1))
        case Action.MOVE_DOWN if following is not None:
            return format.move(document, index, selection.neighbour(following, 1))
        case Action.ADD_NOTE:
            before = following if selection.entries else None
            edits = format.insert(document, before, PlainMessage("user", (NOTE_PLACEHOLDER,)))
            return _with_spare_number(snapshot, edits)
        case Action.DELETE_TASK:
            return format.delete(document, cut(snapshot, selection.tasks, None).deleted)
        case Action.REPLACE_WITH_NOTE | Action.REPLACE_TASK:
            blocks = selection.tasks if action is Action.REPLACE_TASK else selection.entries
            replaced = cut(snapshot, blocks, NOTE_PLACEHOLDER).document
            return _with_spare_number(snapshot, edits_between(document, replaced))
        case Action.KEEP_ENDS:
            return [edit for each in selection.outputs for edit in keep_ends(snapshot, *each)]
        case _:
            next_lines = (document.line_at(span.start) + 1 for span in selection.images)
            ends = map(document.line_start, next_lines)
            return [
                Edit(span.start, end, "") for span, end in zip(selection.images, ends, strict=True)
            ]


def _with_spare_number(snapshot: DocumentSnapshot, edits: list[Edit]) -> list[Edit]:
    """The agent may add turns before the note is saved, and takes the next numbers."""
    if not isinstance(document := snapshot.document, TextDocument):
        return edits
    old, new = (
        syntax.header_line(n, "user") for n in (document.next_number, spare_number(document))
    )
    return [edit._replace(text=edit.text.replace(old, new, 1)) for edit in edits]
