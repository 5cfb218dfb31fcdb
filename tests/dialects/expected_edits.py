"""A person who edits the file, and what the file may hold afterwards.

Every edit writes a word of its own, so that a test can tell where the edit has landed.
"""

import json
import re
from dataclasses import dataclass, field
from functools import cache
from itertools import count

from ctxls.core.parts import Call, Result, Text

HEADER = re.compile(r"^\[\[CTX_TURN (\d+) role=(\w+)\]\]\n", re.MULTILINE)
DELETED = None
CLOSING_NOTE = ("user", ("[A message was removed here. Go on.]",))


@dataclass
class Turn:
    number: int
    role: str
    lines: list[str]
    key: tuple | None = None
    """The serial of its message and its place in that message, unless it was placed by hand."""

    @property
    def words(self):
        """Without thinking, whose ID a test cannot know."""
        hidden = ("[[CTX_PART", "[[CTX_TEXT")
        return self.role, tuple(line for line in self.lines if not line.startswith(hidden))


def read_turns(text):
    _, *fields = HEADER.split(text.replace("\r\n", "\n"))
    return [
        Turn(int(number), role, list(filter(None, body.split("\n"))))
        for number, role, body in zip(fields[::3], fields[1::3], fields[2::3], strict=True)
    ]


def write_turns(turns, gap="\n"):
    return gap.join(
        f"[[CTX_TURN {turn.number} role={turn.role}]]\n" + "".join(f"{x}\n" for x in turn.lines)
        for turn in turns
    )


def words_of(segment):
    lines = []
    for part in segment.parts:
        if isinstance(part, Text):
            lines.append(part.text)
        elif isinstance(part, Call):
            lines += [f"[[CTX_CALL {part.id} {part.name}]]", json.dumps(json.loads(part.arguments))]
        elif isinstance(part, Result):
            lines.append(f"[[CTX_RESULT {part.call_id}]]")
    return segment.role, tuple(lines)


@dataclass
class Edits:
    changed: dict = field(default_factory=dict)
    """By key: the turn's new words, or DELETED."""

    placed: dict = field(default_factory=dict)
    """The words of each note and each moved turn, with the keys that were present at the time."""

    touched: set = field(default_factory=set)
    may_be_dormant: set = field(default_factory=set)
    numbers: count = field(default_factory=lambda: count(1))

    def identify(self, turns, originals):
        """Asserts that the file is the history under these edits, and gives each turn its key.

        Returns False if equal turns leave more than one way to do so.
        """
        fixed = [turn for turn in turns if turn.words not in (*self.placed, CLOSING_NOTE)]
        keys = list(originals)

        @cache
        def matchings(at_key, at_turn):
            if at_key == len(keys):
                return [()] if at_turn == len(fixed) else []
            key, found = keys[at_key], []
            for words in self._versions(key, originals[key]):
                if words is DELETED:
                    found += matchings(at_key + 1, at_turn)
                elif at_turn < len(fixed) and fixed[at_turn].words == words:
                    found += [(key, *rest) for rest in matchings(at_key + 1, at_turn + 1)]
            return found[:2]

        found = matchings(0, 0)
        assert found, f"The file is not the history {originals} under {self}."
        for turn, key in zip(fixed, found[0], strict=True):
            turn.key = key
        shown = [turn.words for turn in turns]
        for words, neighbours in self.placed.items():
            is_due = neighbours <= originals.keys() and not neighbours & self.may_be_dormant
            assert shown.count(words) in ([1] if is_due else [0, 1]), words
        return len(found) == 1

    def _versions(self, key, original):
        edited = self.changed.get(key, original)
        return dict.fromkeys([edited, original] if key in self.may_be_dormant else [edited])


class Person:
    """Each edit changes `turns` in place, or returns False if it does not apply to the turn."""

    def __init__(self, edits, turns, originals, random):
        self.edits, self.turns, self.originals, self.random = edits, turns, originals, random
        self.word = f"word{next(edits.numbers)}"

    def edit(self):
        candidates = [turn for turn in self.turns if turn.key]
        kinds = [self.reword, self.reword, self.delete, self.change_arguments, self.delete_call]
        kinds += [self.delete_thinking, self.add_note, self.move, self.undo]
        for _ in range(5 if candidates else 0):
            kind, turn = self.random.choice(kinds), self.random.choice(candidates)
            if kind(turn) is not False:
                return f"{kind.__name__} {turn.key} {self.word}"
        return None

    def reword(self, turn):
        places = [i for i, line in enumerate(turn.lines) if line[0] not in "[{"]
        if not places:
            return False
        turn.lines[places[0]] = f"Now {self.word}."
        return self._changed(turn)

    def delete(self, turn):
        self.turns[:] = [each for each in self.turns if each is not turn]
        return self._changed(turn, is_deleted=True)

    def change_arguments(self, turn):
        if not turn.lines or not turn.lines[-1].startswith("{"):
            return False
        turn.lines[-1] = json.dumps({"command": self.word})
        return self._changed(turn)

    def delete_call(self, turn):
        if not turn.lines or not turn.lines[-1].startswith("{"):
            return False
        del turn.lines[-2:]
        return self._changed(turn) if turn.words[1] else self.delete(turn)

    def delete_thinking(self, turn):
        if not turn.lines or not turn.lines[0].startswith("[[CTX_PART"):
            return False
        del turn.lines[0]
        return self._changed(turn) if turn.lines else self.delete(turn)

    def add_note(self, turn):
        note = Turn(900 + next(self.edits.numbers), "user", [f"Note {self.word}."])
        self._place(note, after=turn)

    def move(self, turn):
        """Only a turn that was reworded, since it has no twin."""
        others = [each for each in self.turns if each is not turn]
        if turn.role != "user" or "word" not in turn.lines[0] or not others:
            return False
        self.delete(turn)
        return self._place(turn, after=self.random.choice(others))

    def undo(self, turn):
        role, lines = self.originals[turn.key]
        if turn.words == (role, lines):
            return False
        turn.lines = [*(x for x in turn.lines if x.startswith("[[CTX_PART")), *lines]
        return self._changed(turn)

    def _place(self, turn, after):
        index = next(i for i, each in enumerate(self.turns) if each is after)
        self.turns.insert(index + 1, turn)
        self.edits.placed[turn.words] = set(self.originals)

    def _changed(self, turn, is_deleted=False):
        self.edits.changed[turn.key] = DELETED if is_deleted else turn.words
        self.edits.touched.add(turn.key)
