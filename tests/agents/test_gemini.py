"""What is particular to Gemini CLI: its side requests, checkpoints, limit and older transcripts."""

import os
import re
from contextlib import chdir
from unittest.mock import patch

import pytest

from support.agents import GeminiCli, asks_for_summary
from support.commands import ctxls, rules_in
from support.files import guarded_edit, read
from support.plain_agents import assert_equals_next_request, printing
from support.provider import Failure, Reply
from support.screen_commands import person_at
from support.transcripts import GeminiTranscript, opened, written_back

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("agent", [GeminiCli], indirect=True)]

REMOVED = ["marmalade", "edless", "first-argument"]


def test_edits_reach_every_request_of_its_screen(agent, provider):
    # As people run it: in a child process, and asking a small model which model should answer.
    del agent.environment["GEMINI_MODEL"], agent.environment["GEMINI_CLI_NO_RELAUNCH"]
    agent.writes_back = True
    with agent.screen() as screen:
        person = person_at(agent, screen, provider)
        steps = [printing(agent, "needless output"), agent.shell("true first-argument")]
        person.ask("Look at the marmalade sky.", *(Reply(calls=[each]) for each in steps))
        agent.edit("marmalade ", "")
        live = agent.edit("first-argument", "second-argument")
        assert ctxls("cut", live, "2-3", "--note", "Mind the rain.").status == 0
        first_edited = len(provider.requests)
        person.ask("Count the boats.")
        person.save_checkpoint()
        person.quit()

    # The checkpoint has none of the edits, and goes on under a new ID.
    with agent.screen() as screen:
        person = person_at(agent, screen, provider)
        person.resume_checkpoint()
        limit = ctxls("map", live, "--format", "json").json["limit"]
        for number, tokens in enumerate([limit - 1, limit]):
            provider.script(Reply(f"Gull {number}.", input_tokens=tokens))
            person.submit(f"Count gulls, try {number}.")
            person.wait_for(f"Gull {number}.")
            assert not any(map(asks_for_summary, provider.requests))
        provider.script(Failure(400, "this cannot be"))
        person.submit("Count the clouds.")
        person.wait_for("API Error")
        assert "The sky was looked at." in provider.requests[-1].text
        person.quit()

    later = provider.requests[first_edited:]
    assert [text for text in REMOVED for each in later if text in each.text] == []
    summaries = list(filter(asks_for_summary, later))
    for request in (later[0], later[1], *summaries):
        assert ("second-argument" in request.text, "Mind the rain." in request.text) == (True, True)
    assert ("complexity_score" in later[0].text, len(summaries)) == (True, 2)
    assert (len(agent.live_files()), rules_in(live), "marmalade" in read(live)) == (2, [], False)
    assert "this cannot be" in assert_equals_next_request(agent, provider).refusal.body


def test_an_older_releases_transcript_is_repaired_and_resumed(agent, provider):
    with patch.dict(os.environ, agent.environment, clear=True), chdir(agent.project):
        old = GeminiTranscript(agent.project, is_old=True)
        old.prompt("Look.").call("cat notes", "the sky is green").reply("It is set.")
        before = old.path.read_bytes()
        assert guarded_edit(opened(), "green", "blue").succeeded
        written_back()
        assert_equals_next_request(agent, provider)
        assert re.findall("sky is (\\w+)", provider.requests[-1].text) == ["blue"]
        written_back("--undo")
        assert_equals_next_request(agent, provider)
    request = provider.requests[-1].text
    assert (re.findall("sky is (\\w+)", request), request.count("And now?")) == (["green"], 2)
    assert old.path.read_bytes() == before
