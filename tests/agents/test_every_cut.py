"""No cut and no trim of a conversation from an agent's screen makes a request that is refused."""

from itertools import combinations_with_replacement

import pytest

from support.agents import ClaudeCode, Codex
from support.chat import file_with
from support.commands import ctxls
from support.files import read
from support.gateway import gateway_in_thread, post
from support.provider import Failure, Reply
from support.screen_commands import person_at

pytestmark = [
    pytest.mark.slow,
    pytest.mark.parametrize("agent", [ClaudeCode, Codex], indirect=True),
]


def recorded_request(agent, provider):
    """It has thinking, parallel calls, long parts of each kind, and system messages in between."""
    calls = [agent.shell("seq 2000"), agent.shell(f"true {'very ' * 900}long")]
    with agent.screen(direct=True) as screen:
        person = person_at(agent, screen, provider)
        person.ask(
            "Look at the sky.", Reply("I will look.", calls, thinking="Two will tell. " * 99)
        )
        if agent.name == "claude":
            person.delegate("Have the coast surveyed.")
            person.enter_plan_mode()
        else:
            person.switch_model()
        return person.ask("Count the boats.")


class Replay:
    """Sends the request again after each change, as an agent does after an error."""

    def __init__(self, gateway, provider, request):
        self._gateway, self._provider, self._request = gateway, provider, request
        self._url = gateway.route(provider.url) + request.route
        provider.responder = lambda request: Failure(529, "Overloaded")
        self.own = self.send()
        self.live = file_with("Count the boats.")
        self._published = read(self.live)

    def send(self):
        answer = post(self._url, self._request.body, {"x-ctxls-conversation": "one"})
        self._gateway.wait_until_stored()
        assert answer.status == 529, answer.error
        return self._provider.requests[-1].messages

    def reset(self):
        assert ctxls("session", "reset", self.live).status == 0
        assert read(self.live) == self._published


def test_the_provider_takes_every_cut_and_every_deep_trim(agent, provider):
    request = recorded_request(agent, provider)
    with gateway_in_thread() as gateway:
        replay = Replay(gateway, provider, request)
        roles = [message.get("role") for message in replay.own]
        later_roles = roles[roles.index("assistant") :]
        assert later_roles.count("system") + later_roles.count("developer") >= 2
        check_every_cut(replay)
        check_every_trim(replay)


def check_every_cut(replay):
    entries = ctxls("map", replay.live, "--format", "json").json["entries"]
    numbers = [entry["label"].removeprefix("turn ") for entry in entries]
    roles = [entry["role"] for entry in entries]
    for first, last in combinations_with_replacement(range(len(entries)), 2):
        for note in ([], ["--note", "Something was done."]):
            ran = ctxls("cut", replay.live, f"{numbers[first]}-{numbers[last]}", *note)
            if ran.status == 0:
                assert replay.send() != replay.own
                replay.reset()
                continue
            is_instructions = set(roles[: last + 1]) == {"system"}
            takes_the_prompt = not note and "user" not in roles[last + 1 :]
            assert is_instructions or takes_the_prompt, (first, last, ran)


def check_every_trim(replay):
    """Each size is just below what the one before came to, so no plan is left out."""
    size, kinds = ctxls("map", replay.live, "--format", "json").json["tokens"], set()
    options = ["--deep", "--best-effort", "--format", "json"]
    while (plan := ctxls("trim", replay.live, "--to", size - 1, *options).json)["after"] < size:
        assert replay.send() != replay.own
        replay.reset()
        size = plan["after"]
        kinds |= {move["kind"] for move in plan["moves"]}
    assert kinds >= {"output", "thinking", "arguments", "system message"}
