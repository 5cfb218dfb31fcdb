"""Repairs that are written into each real agent's store, and resumed with no gateway."""

import os
import re
from contextlib import chdir
from pathlib import Path
from unittest.mock import patch

import pytest

from support.agents import ClaudeCode, Codex, OpenCode, asks_for_summary, asks_for_title_as_json
from support.commands import ctxls, rules_in, shown_texts, state_of
from support.files import guarded_edit, guarded_save, read, replaced, write
from support.plain_agents import assert_equals_next_request, compact, go_on, printing, viewing, work
from support.provider import Reply

pytestmark = pytest.mark.slow

ORIGINAL = ["I will look upwards.", "the sky is green", "first-argument", "needless output"]
EDITED = ["I will look at the clouds.", "the sky is blue", "second-argument", "Mind the rain."]


@pytest.fixture(autouse=True)
def in_the_agents_project(agent):
    with patch.dict(os.environ, agent.environment, clear=True), chdir(agent.project):
        yield


def succeeding(*arguments):
    ran = ctxls(*arguments)
    assert ran.status == 0, ran
    return ran


def held(request, texts):
    return [text for text in texts if text in request.text]


def repair(live):
    text = base = read(live)
    for old, new in zip(ORIGINAL[:3], EDITED, strict=False):
        text = replaced(text, old, new)
    assert guarded_save(live, base, text).succeeded
    turns = re.findall(r"\[\[CTX_TURN (\d+)(?:(?!\[\[CTX_TURN).)*?needless output", text, re.DOTALL)
    succeeding("cut", turns[0], "--note", EDITED[3])


def test_a_repair_is_written_back_twice_undone_and_resumed(agent, provider):
    compact(agent, provider)
    work(agent, provider, input_tokens=12_000)
    live = Path(succeeding("open").out.strip())
    assert (rules_in(live), state_of(live)) == ([], "accepted")
    repair(live)
    meant, count = shown_texts(live), len(provider.requests)
    assert state_of(live) == "pending"

    succeeding("write-back")
    assert (shown_texts(live), state_of(live)) == (meant, "accepted")
    assert_equals_next_request(agent, provider)
    (request,) = provider.requests[count:]
    assert held(request, [*ORIGINAL, *EDITED, "A needless step."]) == EDITED

    assert succeeding("open").out.strip() == str(live)
    assert guarded_edit(live, "the sky is blue", "the sky is grey").succeeded
    succeeding("write-back")
    request = go_on(agent, provider, "A later prompt.")
    assert held(request, ["sky is blue", "sky is grey"]) == ["sky is grey"]

    resumed = succeeding("write-back", "--undo", "--format", "json").json["agent_id"]

    def edit_meanwhile(_request):
        assert guarded_edit(live, "A later prompt.", "A better prompt.").succeeded
        return Reply("Noted.", thinking="It was edited.")

    agent.writes_back = True
    provider.script(edit_meanwhile)
    ran = agent.run("Under ctxls.", resume=resumed)
    assert (ran.status, "Written back" in ran.err) == (0, True), ran
    request = provider.requests[-1]
    assert held(request, [*ORIGINAL, *EDITED, "A later prompt."]) == [*EDITED, "A later prompt."]
    assert request.text.count(EDITED[3]) == 1

    succeeding("write-back", "--dry-run")
    request = go_on(agent, provider, "Plain again.")
    assert held(request, ["A later prompt.", "A better prompt."]) == ["A better prompt."]
    assert request.text.count(EDITED[3]) == 1
    assert agent.live_files() == [live]
    assert [each["path"] for each in succeeding("list", "--format", "json").json["contexts"]] == [
        str(live)
    ]
    assert succeeding("list", "--format", "json").json["saved"] == []


def lower_window(agent, url, tokens):
    agent.environment["CLAUDE_CODE_AUTO_COMPACT_WINDOW"] = str(tokens)
    agent.settings = f"model_context_window = {tokens}\n{Codex.settings}"
    agent.configure(url, *[tokens / 2**20] * (agent.name == "gemini"))
    for path in (
        *agent.home.glob(".config/*/opencode.json"),
        *agent.home.glob(".pi/*/models.json"),
    ):
        write(path, replaced(read(path), "200000", str(tokens)))


def test_a_conversation_that_was_full_goes_on_without_a_compaction(agent, provider):
    provider.script(Reply("A long story. " * 40_000, [agent.shell("true")]), "Told.")
    go_on(agent, provider, "Tell a story.", resume=False)
    lower_window(agent, provider.url, 100_000)
    live = Path(succeeding("open").out.strip())
    assert guarded_edit(live, "A long story. " * 39_999, "").succeeded
    succeeding("write-back")
    count = len(provider.requests)
    go_on(agent, provider, "Go on.")
    (request,) = provider.requests[count:]
    assert (asks_for_summary(request), request.text.count("A long story.")) == (False, 1)


@pytest.mark.parametrize("agent", [ClaudeCode], indirect=True)
def test_claude_codes_screen_goes_on_from_its_context_limit(agent, provider):
    agent.environment |= {"DISABLE_AUTO_COMPACT": "1", "CLAUDE_CODE_DISABLE_1M_CONTEXT": "1"}
    calls = [agent.shell(f"seq {first} {first + 4000}") for first in range(10_000, 40_000, 5000)]
    steps = [Reply("", [call], input_tokens=20_000 + 27_000 * n) for n, call in enumerate(calls)]
    provider.script(*steps, Reply("All counted.", input_tokens=182_000))
    with agent.screen(direct=True) as screen, patch.dict(os.environ, agent.environment):
        screen.submit("Count.")
        screen.wait_for("All counted.")
        screen.submit("Count on.")
        screen.wait_for(re.compile(r"Context limit reached ·"))
        count = len(provider.requests)
        screen.wait_until(lambda: "provider-refused" in ctxls("check").out, "the stored block")

        assert "ctxls write-back" in succeeding("trim").err
        written = screen.wait_until(lambda: ctxls("write-back").out, "Claude Code to be idle")
        screen.submit(re.search(r"`(/resume \S+)`", written)[1])
        screen.wait_while("/resume")
        provider.script("There is room again.")
        screen.submit("Is there room?")
        screen.wait_for("There is room again.")
    requests = [each for each in provider.requests[count:] if not asks_for_title_as_json(each)]
    assert [asks_for_summary(each) for each in requests] == [False]
    assert ("\\n12000\\n" in requests[0].text, "\\n37000\\n" in requests[0].text) == (False, True)


@pytest.mark.parametrize("agent", [OpenCode], indirect=True)
def test_opencode_in_geminis_format_is_edited_live_and_written_back(agent, provider):
    """Its calls have no IDs, and only the first of a reply is signed."""
    agent.configure(provider.url, "@ai-sdk/google", "gemini-3-pro")
    first, second = printing(agent, "needless output"), printing(agent, "the sky is green")

    def edit_meanwhile(_request):
        base = read(live := agent.live_file("the sky is green"))
        draft = re.sub(r"\[\[CTX_CALL bash#1 .*\n.*\n", "", replaced(base, ORIGINAL[1], EDITED[1]))
        draft = re.sub(r".*\n\[\[CTX_RESULT bash#1]]\n.*\n", "", draft)
        assert guarded_save(live, base, draft).succeeded
        return Reply("A picture.", [viewing(agent)], thinking="It will tell.")

    provider.script(Reply("I will look.", [first, second], thinking="Two."), edit_meanwhile)
    agent.writes_back = True
    ran = agent.run("Look at the sky.")
    assert (ran.status, "Written back" in ran.err) == (0, True), ran
    assert_equals_next_request(agent, provider)
    for request in provider.requests[-2:]:
        assert held(request, [*ORIGINAL, *EDITED]) == ["the sky is blue"]
