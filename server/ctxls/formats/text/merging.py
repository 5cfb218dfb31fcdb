"""Three-way merge: by turns, and then by lines inside a turn that both sides changed."""

from collections.abc import Sequence

from ctxls.core.alignment import changes
from ctxls.core.facts import Facts
from ctxls.core.format import Merge, Side
from ctxls.core.line_merge import keep_line_ends, merge_lines
from ctxls.core.lines import BOM, with_lf
from ctxls.core.spans import Edit
from ctxls.formats.text import syntax
from ctxls.formats.text.document import TextDocument, split_turns
from ctxls.formats.text.lineage import trace
from ctxls.formats.text.rendering import padding_after
from ctxls.formats.text.turn import Turn


def merge(
    base: TextDocument, mine: TextDocument, theirs: TextDocument, facts: Facts, prefer: Side
) -> Merge[TextDocument]:
    keeps_bom = theirs.has_bom and mine.has_bom
    base, mine, theirs = (each.without_bom() for each in (base, mine, theirs))
    conflicts: list[str] = []
    if mine.fingerprints in (base.fingerprints, theirs.fingerprints):
        merged = theirs
    elif base.fingerprints == theirs.fingerprints:
        merged = _with_original_line_ends(theirs, mine)
    else:
        merger = _Merger(base, _with_original_line_ends(base, mine), theirs, prefer)
        merged, conflicts = _assemble(merger.turns(), theirs), merger.conflicts
    return Merge(merged.edited(Edit(0, 0, BOM)) if keeps_bom else merged, tuple(conflicts))


def _with_original_line_ends(original: TextDocument, edited: TextDocument) -> TextDocument:
    """Undoes what an editor did to the line ends when it loaded the file."""
    if not (original.has_carriage_return or edited.has_carriage_return):
        return edited
    known = dict(zip(original.fingerprints, original.texts(), strict=True))
    texts: list[str] = []
    copied = 0
    for change in changes(original.fingerprints, edited.fingerprints):
        texts += (turn.text for turn in original.blocks[copied : change.old_start])
        copied = change.old_end
        old = "".join(turn.text for turn in original.blocks[change.old_start : copied])
        new = "".join(turn.text for turn in edited.blocks[change.new_start : change.new_end])
        kept = keep_line_ends(old, new) if old else with_lf(new).replace("\n", original.line_end)
        texts += (known.get(turn.fingerprint, turn.text) for turn in split_turns(kept))
    return original.with_text("".join(texts + original.texts()[copied:]))


class _Merger:
    def __init__(
        self, base: TextDocument, mine: TextDocument, theirs: TextDocument, prefer: Side
    ) -> None:
        self._base = base.blocks
        self._mine = trace(base, mine, may_join=False)
        self._theirs = trace(base, theirs, may_join=True)
        self._prefer = prefer
        self._dropped_by_both = {
            self._base[index].content: self._base[index]
            for index in self._mine.changed & self._theirs.changed
            if self._mine.successors[index] is None and self._theirs.successors[index] is None
        }
        self.conflicts: list[str] = []

    def turns(self) -> list[Turn]:
        mine, theirs = self._mine, self._theirs
        successors = list(theirs.successors)
        for run, joined in theirs.joined:
            if mine.changed.isdisjoint(run) and mine.inserted.keys().isdisjoint(run[1:]):
                successors[run.start : run.stop] = [joined, *[None] * (len(run) - 1)]
        for index in sorted(mine.changed):
            successors[index] = self._merged_turn(index)
        turns: list[Turn] = []
        copied = 0
        for index in sorted(mine.inserted.keys() | theirs.inserted.keys()):
            turns += filter(None, successors[copied:index])
            turns += self._merged_insertions(index)
            copied = index
        return [*turns, *filter(None, successors[copied:])]

    def _merged_turn(self, index: int) -> Turn | None:
        base = self._base[index]
        mine, theirs = self._mine.successors[index], self._theirs.successors[index]
        if index not in self._theirs.changed:
            return mine
        if mine and theirs:
            return self._merged_lines(base, mine, theirs)
        survivor = mine or theirs
        if survivor is None or survivor.content == base.content:
            return None
        if not base.size:
            return survivor  # Dropping an empty turn says nothing against what now fills it.
        self.conflicts.append(f"{base.label} was deleted on one side and changed on the other")
        return mine if self._prefer is Side.MINE else theirs

    def _merged_lines(self, base: Turn, mine: Turn, theirs: Turn) -> Turn:
        (base_head, base_body, base_tail), my_parts, their_parts = map(_parts, (base, mine, theirs))
        head, body, tail = their_parts
        clean = True
        if mine.body != base.body and theirs.body == base.body:
            body = my_parts[1]
        elif mine.body != theirs.body or my_parts[1] != base_body:
            body, clean = merge_lines(base_body, my_parts[1], body, self._prefer)
        if my_parts[0] != base_head and (mine.role != base.role or head == base_head):
            disagree = len({base.role, mine.role, theirs.role}) == 3
            clean = clean and not (disagree and mine.resulting_role != theirs.resulting_role)
            head = head if disagree and self._prefer is Side.THEIRS else my_parts[0]
        if not clean:
            self.conflicts.append(f"{base.label} was changed on both sides")
        if head and body and not head.endswith(("\r", "\n")):
            head += "\n"
        return Turn(head + body + (my_parts[2] if tail == base_tail else tail))

    def _merged_insertions(self, index: int) -> list[Turn]:
        """Keeps both sides' new turns, mine first, and those that both added once."""
        mine, theirs = self._mine.inserted.get(index, []), self._theirs.inserted.get(index, [])
        turns: list[Turn] = []
        copied = 0
        for change in changes([turn.content for turn in mine], [turn.content for turn in theirs]):
            turns += theirs[copied : change.new_start]
            copied = change.new_end
            only_mine = self._unless_contested(mine[change.old_start : change.old_end], Side.MINE)
            only_theirs = self._unless_contested(theirs[change.new_start : copied], Side.THEIRS)
            if only_mine and only_theirs and self._both_dropped(index - 1):
                self.conflicts.append(f"{self._base[index - 1].label} was replaced on both sides")
                # Theirs stays in any case, since some of it may have been appended.
                only_mine = only_mine if self._prefer is Side.MINE else []
            turns += (
                [_padded(turn) for turn in only_mine] if theirs[change.new_start :] else only_mine
            )
            turns += only_theirs
        return turns + theirs[copied:]

    def _both_dropped(self, index: int) -> bool:
        if index < 0 or not self._base[index].size:
            return False
        return not (self._mine.successors[index] or self._theirs.successors[index])

    def _unless_contested(self, turns: Sequence[Turn], side: Side) -> list[Turn]:
        is_renumbered = (self._mine if side is Side.MINE else self._theirs).is_renumbered
        kept = []
        for turn in turns:
            moved = self._dropped_by_both.get(turn.content)
            if moved and moved.number != turn.number and not is_renumbered:
                moved = None  # A new turn that happens to say the same.
            if moved and moved.size:
                self.conflicts.append(
                    f"{moved.label} was moved on one side, and moved or deleted on the other"
                )
            if not moved or side is self._prefer:
                kept.append(turn)
        return kept


def _parts(turn: Turn) -> tuple[str, str, str]:
    """The header's line, the body, and the white space after it."""
    end = max(len(turn.text.rstrip()), turn.body_start)
    return turn.text[: turn.body_start], turn.text[turn.body_start : end], turn.text[end:]


def _padded(turn: Turn) -> Turn:
    padding = padding_after(turn.text)
    return Turn(turn.text + padding) if padding else turn


def _assemble(turns: list[Turn], theirs: TextDocument) -> TextDocument:
    """Keeps every turn a turn: each ends its line, and only the first goes without a header."""
    turns = [turn for turn in turns if turn.header or turn.size or turn is turns[0]]
    turns = [turn for turn in turns if turn.length] or [Turn("")]
    for index in [i for i, turn in enumerate(turns) if i and not turn.header]:
        header = syntax.header_line(theirs.next_number + index, "user") + theirs.line_end
        turns[index] = Turn(header + turns[index].text)
    for index in [i for i, turn in enumerate(turns[:-1]) if turn.text[-1] not in "\r\n"]:
        turns[index] = _padded(turns[index])
    return TextDocument(turns, theirs)
