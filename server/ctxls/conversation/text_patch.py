"""Applies the person's change of one text to what the agent has since made of that text.

The agent may have wrapped it, added to it, split it or joined it to another. What the person
removed goes wherever it is found, and what the agent added stays. Texts are compared by lines,
and by words where lines differ.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from ctxls.conversation.pieces import trimmed
from ctxls.core.alignment import Change, changes, pairs_around
from ctxls.core.spans import Edit, Span, apply_edits

_LINE = re.compile(r".*\n")
_WORD = re.compile(r"\w+|[^\w\s]")
_ONLY_TAGS = re.compile(r"(?:\s*+</?[\w-]++>)*+\s*+")
# Any two texts share a word here and there.
_SHORTEST_RUN_OF_WORDS = 12


class Patch(NamedTuple):
    texts: list[str]
    """Empty where nothing is left, or only the tags in which the agent had wrapped it."""
    found: int
    """How many characters of the original they held."""
    holders: list[int]
    """The indexes of the texts that held some."""


class _Run(NamedTuple):
    """A stretch of characters that two texts share."""

    old: int
    new: int
    length: int
    is_reworded: bool = False
    """It is a part of a line that differs."""

    @property
    def old_end(self) -> int:
        return self.old + self.length

    @property
    def new_end(self) -> int:
        return self.new + self.length


def patch(original: str, edited: str, texts: Sequence[str], *, adds_words: bool = True) -> Patch:
    """Without `adds_words` it only removes, for words of the person's that stand elsewhere."""
    joined = "".join(f"{text}\n" for text in texts)
    original, edited = f"{original}\n", f"{edited}\n" * bool(edited)
    runs = _shared_runs(original, joined) if original.strip() else []
    if not runs:
        return Patch(list(texts), 0, [])
    gaps = _gaps(runs, len(original), len(joined))
    edits: list[Edit] = []
    for edit in _edits_between(original, edited):
        edits += _carried(
            edit if adds_words else edit._replace(text=""), runs, gaps, original, joined
        )
    starts = [0, *accumulate(len(text) + 1 for text in texts)]
    shared = (Edit(run.new, run.new_end, "") for run in runs)
    holders = [
        index
        for index, inside in enumerate(_by_text(shared, starts))
        if any(texts[index][each.start : each.end].strip() for each in inside)
    ]
    patched = [
        _unless_hollow(trimmed(apply_edits(f"{text}\n", inside))) if inside else text
        for text, inside in zip(texts, _by_text(edits, starts), strict=True)
    ]
    return Patch(patched, sum(run.length for run in runs), holders)


def holds_all_removed(original: str, edited: str, texts: Sequence[str]) -> bool:
    """Whether `texts` hold every word that the edit removed.

    Likeness is not enough: two fillings of one template differ in just what a person would edit.
    """
    old, new = f"{original}\n", "".join(f"{text}\n" for text in texts)
    missing = [Span(*gap[:2]) for gap in _gaps(_shared_runs(old, new), len(old), len(new))]
    for start, end in removed_spans(original, edited):
        for gap in missing[bisect_right(missing, start, key=lambda span: span.end) :]:
            if gap.start >= end:
                break
            if old[max(start, gap.start) : min(end, gap.end)].strip():
                return False
    return True


def removed_spans(original: str, edited: str) -> list[Span]:
    edits = _edits_between(f"{original}\n", f"{edited}\n")
    return [Span(start, end) for start, end, _ in edits if original[start:end].strip()]


def _edits_between(old: str, new: str) -> Iterator[Edit]:
    for gap in _gaps(_shared_runs(old, new), len(old), len(new)):
        if gap.old_start < gap.old_end or gap.new_start < gap.new_end:
            yield Edit(gap.old_start, gap.old_end, new[gap.new_start : gap.new_end])


def _unless_hollow(text: str) -> str:
    return "" if _ONLY_TAGS.fullmatch(text) else text


def _by_text(edits: Iterable[Edit], starts: list[int]) -> list[list[Edit]]:
    """Cuts edits of the joined texts into edits of each. New words go to the first."""
    found: list[list[Edit]] = [[] for _ in starts[1:]]
    for start, end, words in edits:
        # Words that are only added belong to what they follow.
        first = max(bisect_right(starts, start - (start == end)), 1) - 1
        for index in range(first, max(bisect_left(starts, end), first + 1)):
            inside = max(start, starts[index]), min(end, starts[index + 1])
            found[index].append(Edit(*inside, words * (index == first)).shifted(-starts[index]))
    return found


def _carried(edit: Edit, runs: list[_Run], gaps: list[Change], old: str, new: str) -> list[Edit]:
    """An edit of `old`, as edits of `new`. Run N lies between gaps N and N + 1."""
    first = bisect_right(runs, edit.start, key=lambda run: run.old_end)
    last = bisect_left(runs, edit.end, key=lambda run: run.old)
    spans = [
        (run.new + max(edit.start - run.old, 0), run.new + min(edit.end - run.old, run.length))
        for run in runs[first:last]
    ]
    for index in range(first, last + 1):
        gap = gaps[index]
        was, now = (
            old[gap.old_start : gap.old_end].rstrip(),
            new[gap.new_start : gap.new_end].rstrip(),
        )
        is_removed = was and edit.start <= gap.old_start <= edit.end - len(was)
        is_in_line = any(run.is_reworded for run in runs[max(index - 1, 0) : index + 1])
        # A word that the agent has replaced, such as a clock, goes with the words around it.
        if is_removed and is_in_line and "\n" not in now:
            spans.append((gap.new_start, gap.new_start + len(now)))
    if not spans:
        gap = gaps[first]
        is_beside = edit.start == edit.end and edit.start in (gap.old_start, gap.old_end)
        if not is_beside and gap.new_start == gap.new_end:
            return []
        follows_run = edit.start < gap.old_end or (first and edit.start == gap.old_start)
        spans = [(gap.new_start,) * 2 if follows_run else (gap.new_end,) * 2]
    edits: list[Edit] = []
    for start, end in sorted(spans):
        if edits and edits[-1].end == start:
            edits[-1] = edits[-1]._replace(end=end)
        else:
            edits.append(Edit(start, end, "" if edits else edit.text))
    is_whole_lines = old[edit.start - 1] == "\n" and old.endswith("\n", edit.start, edit.end)
    ends_its_line = old.endswith("\n", edit.start, edit.end) and edit.text.endswith("\n")
    return [_within_lines(e, new) for e in edits] if is_whole_lines or ends_its_line else edits


def _within_lines(edit: Edit, text: str) -> Edit:
    """A line that the agent has added to keeps its end, and gets no second one."""
    if not text.endswith("\n", edit.start, edit.end):
        return edit._replace(text=edit.text.removesuffix("\n"))
    is_whole_line = text[edit.start - 1] == "\n"
    return edit if is_whole_line or edit.text else edit._replace(end=edit.end - 1)


def _gaps(runs: Sequence[_Run], old_length: int, new_length: int) -> list[Change]:
    """What lies before, between and after the runs, even if that is nothing."""
    ends = [_Run(0, 0, 0), *runs, _Run(old_length, new_length, 0)]
    return [Change(a.old_end, b.old, a.new_end, b.new) for a, b in pairwise(ends)]


def _shared_runs(old: str, new: str) -> list[_Run]:
    """Both texts end with a line end."""
    if (at := f"\n{new}".find(f"\n{old}")) >= 0:
        return [_Run(0, at, len(old))]
    lines = [run for run in _equal_tokens(old, new, _LINE) if old[run.old : run.old_end].strip()]
    runs: list[_Run] = []
    for gap, following in zip(_gaps(lines, len(old), len(new)), [*lines, None], strict=True):
        words = _shared_words(old[gap.old_start : gap.old_end], new[gap.new_start : gap.new_end])
        runs += (
            _Run(gap.old_start + run.old, gap.new_start + run.new, run.length, is_reworded=True)
            for run in words
        )
        runs += [following] if following else []
    return runs


def _shared_words(old: str, new: str) -> list[_Run]:
    """Nothing, unless one of the texts is mostly in the other."""
    bare = old.strip()
    if not bare or not new.strip():
        return [_Run(0, 0, len(old))] if old and old == new else []
    at = new.find(bare)
    if at >= 0 and not (new[at - 1 : at].isalnum() or new[at + len(bare) :][:1].isalnum()):
        runs = [_Run(old.index(bare), at, len(bare))]
    else:
        runs = [run for run in _equal_tokens(old, new, _WORD) if _is_evidence(run, old, new)]
    if 2 * sum(run.length for run in runs) < min(len(bare), len(new.strip())):
        return []
    return [_with_space_around(run, old, new, runs, index) for index, run in enumerate(runs)]


def _is_evidence(run: _Run, old: str, new: str) -> bool:
    """A short run counts if it is a whole line, or starts or ends a line in both texts."""
    opens = old[run.old - 1] == "\n", new[run.new - 1] == "\n"
    closes = old[run.old_end] == "\n", new[run.new_end] == "\n"
    is_placed = all(opens) or all(closes) or (opens[0] and closes[0])
    return is_placed or run.length >= min(_SHORTEST_RUN_OF_WORDS, len(old) / 2)


def _with_space_around(run: _Run, old: str, new: str, runs: list[_Run], index: int) -> _Run:
    """Widens a run by the white space that both texts have there, short of its neighbours."""
    before = runs[index - 1] if index else _Run(0, 0, 0)
    after = runs[index + 1] if index + 1 < len(runs) else _Run(len(old), len(new), 0)
    lead = _shared_space(old[before.old_end : run.old][::-1], new[before.new_end : run.new][::-1])
    if not old[before.old_end : run.old].strip() or not new[before.new_end : run.new].strip():
        lead *= not index  # The run before it has taken that space.
    trail = _shared_space(old[run.old_end : after.old], new[run.new_end : after.new])
    return _Run(run.old - lead, run.new - lead, lead + run.length + trail)


def _shared_space(old: str, new: str) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((at for at, (a, b) in pairs if a != b or not a.isspace()), min(len(old), len(new)))


def _equal_tokens(old: str, new: str, token: re.Pattern[str]) -> list[_Run]:
    """Neighbouring tokens make one run, if the same space lies between them."""
    olds, news = list(token.finditer(old)), list(token.finditer(new))
    runs: list[_Run] = []
    differences = changes([each[0] for each in olds], [each[0] for each in news])
    previous = -2, -2
    for left, right in pairs_around(differences, len(olds)):
        (start, end), at = olds[left].span(), news[right].start()
        if (
            previous == (left - 1, right - 1)
            and old[runs[-1].old_end : start] == new[runs[-1].new_end : at]
        ):
            runs[-1] = runs[-1]._replace(length=end - runs[-1].old)
        else:
            runs.append(_Run(start, at, end - start))
        previous = left, right
    return runs
