"""Each real agent at its limit, against a provider that reports the true size of each request."""

import json
import re
from itertools import count
from pathlib import Path

import pytest

from support.agents import (
    AGENTS,
    ClaudeCode,
    GeminiCli,
    OpenCode,
    answer_side_request,
    asks_for_summary,
)
from support.commands import ctxls, rules_in
from support.files import read
from support.plain_agents import go_on
from support.provider import Call, Reply

pytestmark = pytest.mark.slow

POINTER = re.compile(r"/[^\s\"\\]*/outputs/\w{16}/\w{16}\.txt")
TOKENS_IN_A_LINE = 16
# No agent cuts an output of this length.
MOST_LINES = 150


def printing(agent, name, lines):
    words = "of the build went through with nothing to report at all"
    return agent.shell(f"seq -f '{name}.%03g {words}' {lines}")


def test_a_fitted_agent_never_compacts_and_reads_a_moved_output_back(agent, provider):
    window, numbers = agent.shrink_window(), count()
    steps = 3 * window // (3 * MOST_LINES * TOKENS_IN_A_LINE) + 1
    for _ in range(steps):
        calls = [printing(agent, f"s{next(numbers)}", MOST_LINES) for _ in range(3)]
        provider.script(Reply("I go on.", calls, thinking="More is needed."))

    def read_back(request):
        assert "s0.077" not in request.text
        (path,) = (each for each in POINTER.findall(request.text) if "s0.077" in read(Path(each)))
        return Reply(calls=[agent.reading(path)])

    provider.script(read_back, "All built.")
    agent.writes_back = True
    ran = agent.run("Build it.", options=["--fit", "70%"])
    assert (ran.status, "All built." in ran.out) == (0, True), ran
    assert "too little can move" not in ran.err
    assert not any(map(asks_for_summary, provider.requests))
    assert "s0.077" in provider.requests[-1].text
    (live,) = agent.live_files()
    limit = ctxls("map", live, "--format", "json").json["limit"]
    assert max(len(request.text) // 4 for request in provider.requests) < 0.7 * 1.05 * limit
    assert rules_in(live) == []

    assert "Written back" in ran.err, ran.err
    last, resumed = provider.requests[-1], go_on(agent, provider, "And without ctxls?")
    assert not any(map(asks_for_summary, provider.requests))
    assert POINTER.findall(resumed.text) == POINTER.findall(last.text)


# Gemini CLI compacts only before a prompt, so its limit is tested in its screen.
@pytest.mark.parametrize("agent", [each for each in AGENTS if each is not GeminiCli], indirect=True)
def test_an_agent_compacts_when_ctxls_shows_it_full(agent, provider):
    agent.shrink_window()
    shares, numbers = [], count()

    def size_shown():
        shown = ctxls("map", agent.live_file(), "--format", "json").json
        return shown["tokens"], shown["limit"]

    def fill(request):
        if asks_for_summary(request) and not shares:
            tokens, limit = size_shown()
            shares.append(tokens / limit)
        if answer := answer_side_request(request):
            return answer
        tokens, limit = len(request.text) // 4, size_shown()[1]
        if shares or tokens > 1.2 * limit:
            return "All built."
        # Small steps near the end, so that the size at which it compacts is known closely.
        room = max((0.92 * limit - tokens) / 3, 0.007 * limit)
        lines = min(int(room / TOKENS_IN_A_LINE), MOST_LINES)
        return Reply(calls=[printing(agent, f"s{next(numbers)}", lines) for _ in range(3)])

    provider.responder = fill
    assert agent.run("Build it.").status == 0
    print(agent.name, shares)
    assert shares == [pytest.approx(1, abs=0.05)]


@pytest.mark.parametrize("agent", [ClaudeCode, GeminiCli, OpenCode], indirect=True)
def test_nothing_is_granted_but_the_reading_of_a_moved_output(agent, provider):
    state = Path(agent.environment["CTXLS_STATE_DIR"])
    moved, other = state / "outputs" / ("a" * 16) / f"{'b' * 16}.txt", state / "other.txt"
    moved.parent.mkdir(parents=True)
    moved.write_text("moved away")
    other.write_text("private words")
    everywhere = {"pattern": "away", "path": str(state / "outputs")}
    forbidden = {
        "claude": [
            Call("Write", {"file_path": str(moved), "content": "changed"}),
            Call("Grep", everywhere | {"output_mode": "content"}),
        ],
        "gemini": [
            Call("write_file", {"file_path": str(moved), "content": "changed"}),
            agent.shell(f"cat '{moved}' '{other}'"),
            agent.shell(f"cat '{moved.parent}/../../other.txt'"),
            agent.shell(f"cat '{moved}'; cat '{other}'"),
            agent.shell(f"cat '{moved}' > '{moved}'"),
        ],
        "opencode": [
            Call("write", {"filePath": str(moved), "content": "changed"}),
            Call("grep", everywhere),
        ],
    }
    if agent.name == "gemini":
        agent.allowed_tools = []
        agent.configure(provider.url)
    going_on = {"experimental": {"continue_loop_on_deny": True}}
    agent.environment["OPENCODE_CONFIG_CONTENT"] = json.dumps(going_on)
    calls = [agent.reading(moved), *forbidden[agent.name], agent.reading(other)]
    provider.script(Reply(calls=calls[:1]), Reply(calls=calls[1:]), "All tried.")
    tools = ["--tools", "Read,Write,Grep"] if agent.name == "claude" else []
    assert "All tried." in agent.run("Look around.", *tools).out
    shown = provider.requests[-1].text
    assert (shown.count("moved away"), "private words" in shown) == (1, False)
    assert read(moved) == "moved away"


@pytest.mark.parametrize("agent", [ClaudeCode, GeminiCli], indirect=True)
def test_the_grant_does_not_get_in_a_subcommands_way(agent):
    assert agent.execute(agent.command("mcp", "list")).status == 0


@pytest.mark.parametrize("agent", [OpenCode], indirect=True)
def test_an_agent_that_may_not_edit_is_still_offered_no_tool_for_it(agent, provider):
    task = {"description": "Look", "prompt": "Look at the sky.", "subagent_type": "explore"}
    provider.script(Reply(calls=[Call("task", task)]))
    assert agent.run("Have it looked at.").status == 0
    offered = {tool["function"]["name"] for tool in provider.requests[-2].body["tools"]}
    assert offered & {"read", "edit", "write"} == {"read"}


@pytest.mark.parametrize("agent", [ClaudeCode], indirect=True)
def test_claude_code_keeps_its_large_window_and_its_tool_search(agent, provider):
    search = Call("ToolSearch", {"query": "select:NotebookEdit", "max_results": 1})
    provider.script(Reply(calls=[search]))
    ran = agent.run("Find a tool.", "--output-format", "json")
    assert [each["contextWindow"] for each in ran.json["modelUsage"].values()] == [1_000_000]
    before, after = ({tool["name"] for tool in each.body["tools"]} for each in provider.requests)
    assert after - before == {"NotebookEdit"}
