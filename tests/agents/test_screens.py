"""Edits in the agents' interactive screens, which rewrite their histories as `-p` never does."""

import re

import pytest

from support.agents import ClaudeCode, Codex, asks_for_summary
from support.commands import ctxls, rules_in
from support.files import read
from support.provider import Reply
from support.screen_commands import person_at

pytestmark = [
    pytest.mark.slow,
    pytest.mark.parametrize("agent", [ClaudeCode, Codex], indirect=True),
]

GATE = " The harbour gate opens to the word marmalade."
FIRST_PROMPT = f"Look at the sky.{GATE} Then tell me what you saw."
OUTPUT, NEW_OUTPUT = "the sky is green over all of the northern valley", "the sky is blue"
NOTE = "The barometer was read already."
REMOVED = ["marmalade", "northern valley", "barometer now", "Cove 150"]


def cut_turns_with(agent, *texts, note=None):
    live = agent.live_file(texts[-1])
    heads = (read(live).rpartition(text)[0] for text in texts)
    numbers = [re.findall(r"CTX_TURN (\d+)", head)[-1] for head in heads]
    ran = ctxls("cut", live, "-".join(numbers), *(["--note", note] if note else []))
    assert ran.status == 0, ran


def held(requests, texts):
    return [(n, text) for n, each in enumerate(requests) for text in texts if text in each.text]


def test_removed_text_is_in_no_later_request(agent, provider):
    def assert_edited(request):
        wanted = ["Look at the sky. Then tell me", NEW_OUTPUT, NOTE]
        assert [text for text in wanted if text not in request.text] == []

    with agent.screen() as screen:
        person = person_at(agent, screen, provider)
        printing = agent.shell("echo " + OUTPUT.replace(" ", "' '"))
        person.ask(FIRST_PROMPT, Reply("I will look.", [printing], thinking="A command tells."))
        person.ask("Read the barometer now.")
        if agent.name == "claude":
            person.delegate("Have the coast surveyed.")
            cut_turns_with(agent, "Cove 150")
        person.wait_for_title()
        agent.edit(GATE, "")
        agent.edit(OUTPUT, NEW_OUTPUT)
        cut_turns_with(agent, "Read the barometer now.", "answer number 2.", note=NOTE)
        first_edited = len(provider.requests)
        assert_edited(person.ask("Go on."))

        person.switch_model()
        assert_edited(person.ask("Count the boats, and leave out the one named Petrel."))

        # No request has carried this edit before the fork asks for its summary.
        agent.edit(", and leave out the one named Petrel", "")
        before_fork = len(provider.requests)
        person.fork()
        person.compact()
        (summary,) = filter(asks_for_summary, provider.requests)
        assert_edited(summary)
        assert "The sky was looked at." in person.ask("Count the gulls.").text

        person.rewind_to_before("Count the boats")
        rewound = person.ask("Count the clouds.")
        assert_edited(rewound)
        assert "Count the boats" not in rewound.text

        person.clear()
        assert held([person.ask("Start afresh.")], [NOTE, NEW_OUTPUT, "Count the"]) == []
        assert held(provider.requests[first_edited:], REMOVED) == []
        assert held(provider.requests[before_fork:], ["Petrel"]) == []

        # The edits belong to the conversations before `/clear`.
        assert FIRST_PROMPT in person.ask(FIRST_PROMPT).text

    live_files = agent.live_files()
    assert [rule for live in live_files for rule in rules_in(live)] == []
    assert len(live_files) == 3 + (agent.name == "claude")
