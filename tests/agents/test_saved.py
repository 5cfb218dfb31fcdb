"""Each real agent's saved conversation: opened, repaired and resumed with no gateway."""

from unittest.mock import patch

import pytest

from support.agents import OpenCode
from support.plain_agents import assert_equals_next_request, compact, go_on, stored, work
from support.provider import Failure

pytestmark = pytest.mark.slow

OTHER_PACKAGES = ["@ai-sdk/anthropic", "@ai-sdk/openai"]


def test_an_opened_conversation_is_what_the_agent_sends_next(agent, provider):
    compact(agent, provider)
    work(agent, provider, input_tokens=12_345)
    with patch.object(provider, "responder", lambda _: Failure(400, "this cannot be")):
        go_on(agent, provider, "Be refused.", status=1)
    # Claude Code retries in shapes of its own, and the provider refuses one for another reason.
    provider.requests.clear()
    transcript = assert_equals_next_request(agent, provider)
    assert transcript.usage.input_tokens == 12_345
    # Gemini CLI stores an error only in its screen.
    if agent.name != "gemini":
        refusal = transcript.refusal
        assert (refusal.status, "this cannot be" in refusal.body) == (400, True)
    assert stored(agent).refusal is None


@pytest.mark.parametrize("agent", [OpenCode], indirect=True)
@pytest.mark.parametrize("package", OTHER_PACKAGES)
def test_opencode_in_the_formats_of_other_providers(agent, provider, package):
    agent.configure(provider.url, package)
    work(agent, provider, resume=False)
    assert_equals_next_request(agent, provider)
