"""A real agent is refused for a reason that no rule knows, and is answered after the fixes."""

import json
import os
from contextlib import chdir
from unittest.mock import patch

import pytest

from support.agents import ClaudeCode, Codex, Pi, answer_side_request
from support.commands import ctxls
from support.provider import Provider, RefusalError, Reply
from support.transcripts import written_back

pytestmark = pytest.mark.slow

CALLS = ('"tool_use"', '"function_call"')


@pytest.fixture
def provider():
    with Provider(responder=answer_side_request) as provider:
        yield provider
    assert {refusal.rule for refusal in provider.refusals} == {"planted"}


def refuse_every_call(request):
    if any(kind in json.dumps(request.messages) for kind in CALLS):
        raise RefusalError("planted", "This is not allowed.")


@pytest.mark.parametrize(
    ("agent", "is_saved"),
    [(ClaudeCode, True), (ClaudeCode, False), (Codex, True), (Pi, False)],
    indirect=["agent"],
)
def test_there_is_a_way_out(agent, provider, is_saved):
    def send(prompt, resume):
        if is_saved:
            return agent.execute([agent.name, *agent.arguments(prompt, resume)])
        return agent.run(prompt, resume=resume)

    call = agent.shell("echo low-tide")
    provider.script(Reply("I will look.", [call], thinking="Hm."), Reply("Seen.", thinking="Ah."))
    prompts = ["Look at the sea."]
    assert send(prompts[0], False).status == 0
    provider.rules.append(refuse_every_call)
    with patch.dict(os.environ, agent.environment, clear=True), chdir(agent.project):
        for number in range(4):
            prompts.append(f"Attempt {number}.")
            send(prompts[-1], True)
            if not provider.requests[-1].refusal:
                break
            fixed = ctxls("check", "--fix", "--unsafe-fixes")
            assert "Fixed" in fixed.err, fixed
            if is_saved:
                written_back()
    request = provider.requests[-1]
    assert not request.refusal
    assert [text for text in [*prompts, "low-tide", "Seen."] if text not in request.text] == []
