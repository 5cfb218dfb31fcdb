"""What must hold of every request, after any sequence of edits and of the agent's own changes."""

import json
import os
import re
from collections import Counter
from copy import deepcopy
from random import Random

import pytest

from ctxls.core.parts import Call, Result, Text, Thinking
from ctxls.dialects.table import DIALECTS
from ctxls.engine import InvalidContextError, Session
from dialects.expected_edits import Edits, Person, read_turns, words_of, write_turns
from dialects.simulation import Agent
from support.files import publish, read

SEEDS = range(int(os.environ.get("CTXLS_TEST_SEEDS", "4")))
STEPS = 40


class Scenario:
    def __init__(self, directory, name, seed):
        self.directory, self.random = directory, Random(f"{name} {seed}")
        self.session = Session.create(directory, dialect=name)
        self.agent, self.edits = Agent(name, self.random), Edits()
        self.dialect = self.agent.dialect
        self.last_request = self.last_thought = None
        self.synced, self.ever_seen, self.steps = {}, {}, []

    def run(self, actions):
        self.turn()
        for _ in range(STEPS):
            action = self.random.choice(actions)
            self.steps.append(action.__name__)
            action(self)

    def turn(self):
        _, self.last_thought = self.agent.take_reply(self.request())

    def request(self):
        """Alone, it is a request that fails and will be tried again."""
        if self.agent.awaits_prompt:
            self.agent.prompt()
        history = self.agent.history()
        given = deepcopy(history)
        output = self.dialect.to_wire(self.session.sync(given, model="claude-opus-5-5").messages)
        assert given == history
        self.synced = self.originals()
        self.ever_seen |= self.synced
        turns = read_turns(read(self.session.path))
        self.edits.identify(turns, self.synced)
        if not (self.edits.touched or self.edits.placed):
            assert output == history
        request = self.agent.send(output)
        self.check_what_is_shown_is_sent(turns, output)
        self.check_untouched_messages(history, output)
        self.check_cache_and_thinking(request)
        return request

    def edit(self):
        """Sometimes the agent has gone on, and sometimes two edits are saved before a request."""
        turns = read_turns(read(self.session.path))
        if not self.edits.identify(turns, self.synced):
            return
        edits = deepcopy(self.edits)
        done = Person(edits, turns, self.synced, self.random).edit()
        if done and turns and turns[-1].role != "assistant":
            self.steps.append(done)
            self.edits = edits
            publish(self.session.path, write_turns(turns))
            self.last_request = self.last_thought = None

    def reformat(self):
        turns, offset = read_turns(read(self.session.path)), self.random.choice([0, 1, 7])
        for number, turn in enumerate(turns, 1):
            turn.number = number + offset
        if self.edits.identify(turns, self.synced) and not self.has_pending_edit():
            text = write_turns(turns, self.random.choice(["", "\n", "\n\n\n"]))
            publish(self.session.path, text.replace("\n", self.random.choice(["\n", "\r\n"])))
            self.request()

    def spoil(self):
        if self.agent.awaits_prompt:
            self.agent.prompt()
        valid = read(self.session.path)
        broken = '\n[[CTX_TURN 999 role=assistant]]\n[[CTX_CALL new bash]]\n{"command":\n'
        publish(self.session.path, valid + broken)
        with pytest.raises(InvalidContextError, match=r"line \d+|:\d+"):
            self.session.sync(self.agent.history())
        assert read(self.session.path) == valid + broken
        publish(self.session.path, valid)

    def restart(self):
        self.session = Session.open(self.directory)

    def rewind(self):
        self.agent.rewind()
        self.last_request = self.last_thought = None

    def switch_branch(self):
        self.agent.switch_branch()
        self.last_request = self.last_thought = None

    def compact(self):
        self.agent.compact()
        self.last_request = self.last_thought = None
        if self.dialect.name != "pi":  # Whose timestamps tell twins apart.
            every = self.ever_seen | self.originals()
            twins = Counter(every.values())
            self.edits.may_be_dormant |= {key for key in self.originals() if twins[every[key]] > 1}

    def has_pending_edit(self):
        return self.last_request is None

    def originals(self):
        return {
            (entry.serial, index): words_of(segment)
            for entry in self.agent.entries
            for index, segment in enumerate(self.dialect.decode(entry.message))
        }

    def parts(self, messages):
        segments = (segment for message in messages for segment in self.dialect.decode(message))
        return [(segment, part) for segment in segments for part in segment.parts]

    def check_what_is_shown_is_sent(self, turns, output):
        parts = self.parts(output)
        sent = Counter(
            x for _, part in parts if isinstance(part, Text) for x in part.text.split("\n")
        )
        shown = Counter(line for turn in turns for line in turn.lines if line[0] not in "[{")
        known = re.compile(r"yes|go on|ok|no|Done\.|(Summary|Now|Note) .*")
        assert {line: n for line, n in sent.items() if known.fullmatch(line)} == shown

        calls = {part.id: json.loads(part.arguments) for _, part in parts if isinstance(part, Call)}
        text = write_turns(turns)
        found = re.findall(r"\[\[CTX_CALL (\S+) bash\]\]\n(.*)", text)
        assert calls == {call_id: json.loads(arguments) for call_id, arguments in found}
        results = {part.call_id: words_of(each) for each, part in parts if isinstance(part, Result)}
        assert results.keys() == calls.keys()
        for turn in turns:
            call_id = turn.lines[0].removeprefix("[[CTX_RESULT ").removesuffix("]]")
            if call_id in calls:
                assert results[call_id] == turn.words

    def check_untouched_messages(self, history, output):
        """They come out in order, but for their thinking and what a changed neighbour affects."""
        touched = {serial for serial, _ in self.edits.touched}
        calls = {part.id for _, part in self.parts(output) if isinstance(part, Call)}
        remaining = iter(map(self.comparable, output))
        for before, entry, after, message in zip(
            [None, *self.agent.entries],
            self.agent.entries,
            [*self.agent.entries[1:], None],
            history,
            strict=False,
        ):
            parts = [part for _, part in self.parts([message])]
            neighbours = [each.serial for each in (before, after) if each]
            is_reasoning_edited = (
                self.dialect.name == "openai-responses"
                and (touched.intersection(neighbours) or self.edits.placed)
                and self.dialect.decode(message)[0].role == "assistant"
            )
            lost_call = any(isinstance(p, Result) and p.call_id not in calls for p in parts)
            shares_results = (
                isinstance(parts[0], Result)
                and (touched or self.edits.placed)
                and self.dialect.name in ("anthropic", "gemini")
            )
            if not (entry.serial in touched or is_reasoning_edited or lost_call or shares_results):
                assert self.comparable(message) in remaining, message

    def comparable(self, message):
        if self.dialect.name == "pydantic-ai":
            message = self.dialect.to_wire([self.dialect.from_wire(message)])[0]
            message = json.loads(
                re.sub(r'"timestamp": "[^"]*"', '"timestamp": 0', json.dumps(message))
            )
        if self.dialect.name == "openai-responses" and self.edits.touched:
            # The items of a reply lose their IDs with its reasoning.
            message = message | {"id": None}
        name = "parts" if "parts" in message else "content"
        blocks = message.get(name)
        if self.dialect.name == "anthropic" and isinstance(blocks, str):
            blocks = [{"type": "text", "text": blocks}]
        if not self.agent.binds_thinking or not isinstance(blocks, list):
            return message
        kept = [
            each for each in blocks if "thinking" not in (each.get("type"), each.get("part_kind"))
        ]
        return message | {name: [each | {"cache_control": None} for each in kept]}

    def check_cache_and_thinking(self, request):
        api = DIALECTS[self.agent.api_name]
        segments = [segment for message in request.messages for segment in api.decode(message)]
        if self.last_request:
            assert segments[: len(self.last_request)] == self.last_request
        if self.last_thought:
            parts = (part for segment in segments for part in segment.parts)
            assert self.last_thought in [part.text for part in parts if isinstance(part, Thinking)]
        if self.dialect.name == "anthropic":
            assert request.text.count("cache_control") == 1
        self.last_request = segments


BY_THE_AGENT = [Scenario.turn] * 6 + [
    Scenario.request,
    Scenario.restart,
    Scenario.rewind,
    Scenario.switch_branch,
    Scenario.compact,
    Scenario.reformat,
]
BY_ANYONE = [*BY_THE_AGENT, *[Scenario.edit] * 5, Scenario.turn, Scenario.spoil]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("actions", [BY_THE_AGENT, BY_ANYONE], ids=["unedited", "edited"])
@pytest.mark.parametrize("name", DIALECTS)
def test_every_request_keeps_the_rules(tmp_path, name, actions, seed):
    scenario = Scenario(tmp_path, name, seed)
    try:
        scenario.run(actions)
    except Exception as error:
        error.add_note(f"Steps: {scenario.steps}\n{read(scenario.session.path)}")
        raise
