"""Claude Code gets stuck by itself, and is mended under ctxls."""

import pytest

from support.agents import ClaudeCode, answer_side_request
from support.commands import ctxls, rules_in
from support.provider import Call, Provider, Reply

pytestmark = pytest.mark.slow


def test_a_stuck_conversation_is_resumed_fixed_and_answered(tmp_path):
    with Provider(responder=answer_side_request) as provider:
        agent = ClaudeCode(tmp_path, provider.url)
        # A router or a local model may give such an ID, which Anthropic's API then refuses.
        call = Call("Bash", {"command": "echo hello"}, "functions.Bash:0")
        provider.script(Reply("I will look.", [call]), "Mended.")
        for resume in (False, True):
            assert agent.execute(["claude", *agent.arguments("Look.", resume)]).status != 0
        assert agent.run("Go on.", resume=True).status != 0
        assert {refusal.rule for refusal in provider.refusals} == {"duplicate-call-id"}

        live = agent.live_file("Go on.")
        assert set(rules_in(live)) == {"duplicate-call-id", "provider-refused"}
        ctxls("check", "--fix", "--unsafe-fixes", live)
        ran = agent.run("Try again.", resume=True)

    assert (ran.status, ran.out.strip()) == (0, "Mended.")
    assert "echo hello" in provider.requests[-1].text
    assert rules_in(live) == []
