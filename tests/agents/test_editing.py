"""Each real agent under `ctxls run`, against the strict provider, which must refuse nothing."""

import re

import pytest

from support.agents import ClaudeCode, Codex, GeminiCli, OpenCode, Pi, asks_for_summary
from support.commands import rules_in, state_of
from support.files import read, replaced, write
from support.provider import Call, Reply

pytestmark = pytest.mark.slow

ORIGINAL, EDITED = "the sky is green", "the sky is blue"


def printing(agent, text, **reply):
    """The command itself does not hold the text, so that only its output does."""
    call = agent.shell(f"echo {text[:2]}''{text[2:]}")
    return Reply("I will look.", [call], **{"thinking": "A command will tell."} | reply)


def edit_in_mid_turn(agent, provider, **reply):
    """Scripts two calls. The first one's output is edited while the model decides on the second."""

    def edit_and_go_on(request):
        assert ORIGINAL in request.text
        agent.edit(ORIGINAL, EDITED)
        return printing(agent, "the grass is wet", **reply)

    provider.script(printing(agent, ORIGINAL), edit_and_go_on)


def test_a_tool_call_is_shown_and_has_no_findings(agent, provider):
    provider.script(printing(agent, ORIGINAL), "All looked at.")
    ran = agent.run("Look at the sky.")
    assert (ran.status, "All looked at." in ran.out) == (0, True), ran
    assert "ctxls" not in ran.err.replace(str(agent.home.parent), "")
    (live,) = agent.live_files()
    shown = r"Look at the sky.*CTX_CALL.*CTX_RESULT.*the sky is green.*All looked at"
    assert re.search(shown, read(live), re.DOTALL)
    assert (rules_in(live), state_of(live)) == ([], "accepted")


def test_an_edit_in_mid_turn_is_sent_and_outlasts_a_resume(agent, provider):
    edit_in_mid_turn(agent, provider)
    provider.script(printing(agent, "the road is dry"), "All looked at.")
    ran = agent.run("Look at the sky.")
    assert ran.status == 0, ran
    *_, first, second = provider.requests
    assert "the grass is wet" in first.text
    assert "the road is dry" in second.text

    (conversation,) = re.findall(rf"ctxls run .*-- {agent.name} \S+ (\S+)$", ran.err, re.MULTILINE)
    assert agent.run("Look again.", resume=conversation).status == 0
    resumed = provider.requests[-1]
    assert "Look again." in resumed.text
    for request in (first, second, resumed):
        assert (EDITED in request.text, ORIGINAL in request.text) == (True, False)
    (live,) = agent.live_files()
    assert "Look again." in read(live)
    assert (rules_in(live), state_of(live)) == ([], "accepted")


def test_a_compaction_summarises_the_edited_conversation(agent, provider):
    # A reply that reports a full window makes an agent compact.
    # It has no thinking, which Pi would send again after its summary, with or without ctxls.
    tokens = None if agent.name == "claude" else 990_000
    edit_in_mid_turn(agent, provider, input_tokens=tokens, thinking=None)
    provider.script("All looked at.")
    assert agent.run("Look at the sky.").status == 0
    if agent.name == "claude":
        assert agent.run("/compact", resume=True).status == 0
    with agent.compacting():
        assert agent.run("Look again.", resume=True).status == 0

    assert sum(ORIGINAL in request.text for request in provider.requests) == 1
    assert any(EDITED in each.text for each in provider.requests if asks_for_summary(each))
    assert "The sky was looked at." in provider.requests[-1].text
    (live,) = agent.live_files()
    assert re.search("The sky was looked at.*Look again", read(live), re.DOTALL)
    # Gemini CLI was given a limit below the size of its instructions.
    findings = ["over-budget"] if agent.name == "gemini" else []
    assert (rules_in(live), state_of(live)) == (findings, "accepted")


def test_an_invalid_file_stops_the_request(agent, provider):
    def break_the_file(_request):
        agent.edit(ORIGINAL, "\n[[CTX_IMAGE 0123456789ab]]", "--force")
        return printing(agent, "the grass is wet")

    provider.script(printing(agent, ORIGINAL), break_the_file)
    ran = agent.run("Look at the sky.")
    assert not any("the grass is wet" in request.text for request in provider.requests)
    assert "context.txt" in ran.out + ran.err


@pytest.mark.parametrize("agent", [ClaudeCode, GeminiCli, OpenCode], indirect=True)
def test_a_sub_agent_has_a_file_of_its_own(agent, provider):
    task = {"description": "Look", "prompt": "Look at the sky."}
    delegation = {
        "claude": Call(
            "Agent", task | {"subagent_type": "general-purpose", "run_in_background": False}
        ),
        "gemini": Call("invoke_agent", {"agent_name": "generalist", "prompt": task["prompt"]}),
        "opencode": Call("task", task | {"subagent_type": "general"}),
    }
    provider.script(Reply(calls=[delegation[agent.name]], thinking="Another can do it."))
    edit_in_mid_turn(agent, provider)
    report = "The helper is done."
    if agent.name == "gemini":
        report = Reply(calls=[Call("complete_task", {"result": {"response": report}})])
    provider.script(report, "All looked at.")
    assert agent.run("Have it looked at.").status == 0

    *_, of_helper, of_parent = provider.requests
    assert (EDITED in of_helper.text, ORIGINAL in of_helper.text) == (True, False)
    assert "The helper is done." in of_parent.text
    helper, parent = agent.live_file(EDITED), agent.live_file("Have it looked at.")
    assert sorted(agent.live_files()) == sorted([helper, parent])
    assert rules_in(helper) == rules_in(parent) == []


@pytest.mark.parametrize(
    ("agent", "option"), [(ClaudeCode, "--fork-session"), (OpenCode, "--fork")], indirect=["agent"]
)
def test_a_fork_keeps_the_edits(agent, option, provider):
    provider.script(printing(agent, ORIGINAL), "All looked at.")
    assert agent.run("Look at the sky.").status == 0
    first = agent.edit(ORIGINAL, EDITED)
    assert agent.run("Look elsewhere.", option, resume=True).status == 0
    forked = provider.requests[-1].text
    assert (EDITED in forked, ORIGINAL in forked) == (True, False)
    assert agent.live_file("Look elsewhere.") != first


@pytest.mark.parametrize("agent", [OpenCode], indirect=True)
def test_a_fork_whose_first_request_quotes_its_history_keeps_the_edits(agent, provider):
    provider.script(
        printing(agent, ORIGINAL), Reply("I have looked at all of the sky that there is.")
    )
    assert agent.run("Look at the sky.").status == 0
    agent.edit(ORIGINAL, EDITED)
    sent = len(provider.requests)
    # The last reply's usage is now over the window, so the fork starts with a compaction.
    config = agent.home / ".config" / "opencode" / "opencode.json"
    write(config, replaced(read(config), '"context": 200000', '"context": 9000'))
    provider.script(Reply("Done.", input_tokens=10), Reply("Done.", input_tokens=10))
    assert agent.run("Look elsewhere.", "--fork", resume=True).status == 0
    summary, *later = (each for each in provider.requests[sent:] if "title" not in each.text[:400])
    assert (asks_for_summary(summary), EDITED in summary.text) == (True, True)
    assert not any(ORIGINAL in request.text for request in (summary, *later))


@pytest.mark.parametrize("agent", [Codex, Pi], indirect=True)
def test_self_edit_tells_the_model_where_its_file_is(agent, provider):
    assert agent.run("Look at the sky.", options=["--self-edit"]).status == 0
    assert str(agent.live_file()) in provider.requests[0].text
