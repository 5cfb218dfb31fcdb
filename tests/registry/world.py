"""Several agents at once, and an oracle that knows whose each message and each edit is.

It shares no code with ctxls. It makes only histories whose owner can be known: a fork, a rewind or
a slide without an ID keeps a reply that its conversation alone was given.
"""

import json
import re
from dataclasses import dataclass, field
from itertools import count

TEMPLATE = "You triage tickets for the payments team. Read this one and name its cause: ticket {}."
EXAMPLES = [
    ("user", "Example: the export is empty when the filter holds an accent."),
    ("assistant", "The cause is the collation of the filter's column."),
]
SCRIPT = [f"Step {n} of the checklist: say what you would verify next, and why." for n in range(40)]
_MARKER = re.compile(r"<(?:reworded|note) \d+>")
_HEADER = re.compile(r"^(?=\[\[CTX_TURN )", re.MULTILINE)


@dataclass(frozen=True)
class Message:
    number: int
    role: str
    text: str
    answered_in: int | None = None  # The conversation that the model gave it to.
    after: tuple = ()  # The numbers of the messages that it answered.


@dataclass
class Talk:
    number: int
    name: str | None
    history: list
    is_scripted: bool = False
    has_clock: bool = False
    changed: dict = field(default_factory=dict)  # By message: its rewording, or None if deleted.
    notes: dict = field(default_factory=dict)  # By marker: the message that it replaced or follows.
    earlier: list = field(default_factory=list)  # Histories that a compaction replaced.
    steps: int = 0
    path: object = None

    def is_own(self, message):
        return message.answered_in == self.number and message.text != "Done."


class World:
    def __init__(self, random):
        self.random, self.talks, self._numbers, self._ticks = random, [], count(1), count()

    def message(self, role, text, **facts):
        return Message(next(self._numbers), role, text, **facts)

    def _new_talk(self, history, is_named, **facts):
        number = len(self.talks)
        self.talks.append(Talk(number, f"talk {number}" if is_named else None, history, **facts))
        return self.talks[-1]

    def start(self):
        random = self.random
        kind = random.choice(["twin", "twin", "template", "examples", "own"])
        ticket = 1000 if kind == "twin" else 1001 + len(self.talks)
        prompt = TEMPLATE.format(ticket) if kind != "own" else self._words("A request")
        opening = [*(EXAMPLES if kind == "examples" else ()), ("user", prompt)]
        history = [self.message(*each) for each in opening]
        has_clock = random.random() < 0.2
        return self._new_talk(
            history, random.random() < 0.4, is_scripted=kind == "twin", has_clock=has_clock
        )

    def prompt(self, talk):
        # The same words in the same place would be the same message, so a script never goes back.
        talk.steps += 1
        text = SCRIPT[talk.steps] if talk.is_scripted else self._words("Please look into")
        is_short = not talk.is_scripted and self.random.random() < 0.25
        talk.history.append(self.message("user", "yes" if is_short else text))

    def reply(self, talk):
        is_telling = not talk.is_scripted and talk.history[-1].text != "yes"
        text = "Done." if is_telling and self.random.random() < 0.3 else self._words("I found")
        after = () if talk.has_clock else tuple(message.number for message in talk.history)
        talk.history.append(self.message("assistant", text, answered_in=talk.number, after=after))
        return {"role": "assistant", "content": text}

    def _words(self, start):
        return f"{start} {self.random.getrandbits(64):x} and {self.random.getrandbits(96):x}."

    def request(self, talk):
        messages = [{"role": each.role, "content": each.text} for each in talk.history]
        if talk.has_clock:
            tick = next(self._ticks)
            messages[0]["content"] += f"\nThe time is 12:{tick // 60:02}:{tick % 60:02}."
        return [json.dumps(message).encode() for message in messages]

    # What an agent does to its history. Each says whether it could.

    def rewind(self, talk):
        history = self.random.choice([talk.history, *talk.earlier])
        ends = [at + 1 for at, each in enumerate(history) if each.answered_in is not None]
        ends = [end for end in ends if talk.name or any(map(talk.is_own, history[:end]))]
        if ends:
            talk.history = history[: self.random.choice(ends)]
        return bool(ends)

    def slide(self, talk):
        pinned = talk.history[: self.random.choice([0, 0, 1])]
        return self._keep_latest(talk, pinned)

    def compact(self, talk):
        history = talk.history
        if is_done := self._keep_latest(talk, [self.message("user", self._words("Summary:"))]):
            talk.earlier.append(history)
        return is_done

    def _keep_latest(self, talk, start):
        latest = talk.history[-self.random.choice([2, 4]) :]
        is_possible = len(talk.history) > len(latest) + 1 and latest[0].role == "user"
        if is_possible := is_possible and bool(talk.name or any(map(talk.is_own, latest))):
            talk.history = [*start, *latest]
        return is_possible

    def fork(self, talk):
        """It shares a reply of its source's own, after the very history which that answered."""
        numbers = tuple(message.number for message in talk.history)
        proofs = [
            at for at, m in enumerate(talk.history) if talk.is_own(m) and m.after == numbers[:at]
        ]
        if talk.has_clock or not proofs:
            return None
        shared = talk.history[: self.random.choice(proofs) + 1]
        fork = self._new_talk(shared, bool(talk.name) or self.random.random() < 0.5)
        kept = {message.number for message in shared}
        fork.changed = {number: new for number, new in talk.changed.items() if number in kept}
        # A note whose neighbour is gone may stand anywhere in the common past.
        unshared = set(numbers) - kept
        fork.notes = {note: at for note, at in talk.notes.items() if at not in unshared}
        return fork

    # What a person does.

    def edit(self, talk, text):
        """Returns the file's new text."""
        turns = _HEADER.split(text)
        texts = [message.text for message in talk.history]
        editable = [
            message
            for message in talk.history
            if len(message.text) > 32
            and message.number not in talk.changed
            and texts.count(message.text) == text.count(message.text) == 1
        ]
        if not editable:
            return text
        message, kind = self.random.choice(editable), self.random.random()
        at = next(index for index, turn in enumerate(turns) if message.text in turn)
        number = next(self._numbers)
        note = f"[[CTX_TURN {number + 900} role=user]]\n<note {number}>\n\n"
        if kind < 0.6:
            talk.changed[message.number] = f"<reworded {number}>"
            turns[at] = turns[at].replace(message.text, f"<reworded {number}>")
        elif kind < 0.85:
            talk.changed[message.number], talk.notes[f"<note {number}>"] = None, message.number
            turns[at] = note
        else:
            talk.notes[f"<note {number}>"] = message.number
            turns[at] = f"{turns[at].rstrip()}\n\n{note}"
        return "".join(turns)

    # The oracle.

    def faults(self, talk, sent):
        text = b"".join(sent).decode()
        rewordings = {talk.changed.get(message.number) for message in talk.history}
        for marker in set(_MARKER.findall(text)) - rewordings - talk.notes.keys():
            yield f"leak: {marker} is not an edit of what talk {talk.number} sent"
        for marker in filter(None, rewordings):
            if marker not in text:
                yield f"loss: talk {talk.number} went without {marker}"
        for words in {message.text for message in talk.history if len(message.text) > 32}:
            untouched = (m for m in talk.history if m.number not in talk.changed)
            expected, found = sum(m.text == words for m in untouched), text.count(words)
            if found != expected:
                fault = "loss" if found > expected else "leak"
                yield f"{fault}: talk {talk.number} sent {words!r} {found} times, not {expected}"
