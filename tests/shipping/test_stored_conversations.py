"""State directories as release 0.2 left them.

`gateway-0.2/` comes with its agents' histories. `requests-0.2/` has a cut, a move, an edit that was
then redacted and purged, and one that a rewind left dormant, with what that release sent next.
"""

import json
import os
from pathlib import Path

import pytest

from shipping.samples import restore
from support.chat import PATHS, Chat, live_files
from support.commands import ctxls
from support.files import read
from support.gateway import gateway_in_thread, post
from support.provider import Provider

STORED = Path(__file__).with_name("gateway-0.2")
AGENTS = json.loads(read(STORED / "agents.json"))


@pytest.fixture
def state():
    return restore(STORED, Path(os.environ["CTXLS_STATE_DIR"]))


@pytest.mark.parametrize("had_power_cut", [False, True])
def test_every_edit_and_redaction_stays_in_force(state, had_power_cut):
    for summary in state.rglob("conversation.json") if had_power_cut else ():
        summary.write_bytes(b"")
    files = live_files()
    with Provider() as provider, gateway_in_thread(project="/project") as gateway:
        for agent in AGENTS.values():
            chat = Chat(gateway.route(provider.url), history=agent["history"])
            chat.headers = agent["headers"]
            assert chat.say("Is it swordfish-42?").status == 200
            sent = provider.requests[-1].text
            assert [each in sent for each in (agent["edited"], agent["removed"])] == [True, False]
            assert "swordfish" not in sent
    assert live_files() == files


def test_a_new_fork_inherits_a_stored_edit(state):
    with Provider() as provider, gateway_in_thread() as gateway:
        chat = Chat(gateway.route(provider.url), name="fork", history=AGENTS["pending"]["history"])
        chat.say("Go on.")
    assert "Use the test host." in provider.requests[-1].text


def test_they_are_listed_with_their_agents(state):
    contexts = ctxls("list", "--format", "json").json["contexts"]
    listed = sorted((each["agent"] or "", each["state"]) for each in contexts)
    assert listed == [("", "accepted"), ("", "pending"), ("claude", "accepted")]


def test_each_next_request_is_the_one_that_its_release_sent():
    state = restore(STORED.with_name("requests-0.2"), Path(os.environ["CTXLS_STATE_DIR"]))
    files = live_files()
    with Provider() as provider, gateway_in_thread(project="/project") as gateway:
        for name, request in json.loads(read(state / "requests.json")).items():
            url = gateway.route(provider.url) + PATHS[request["dialect"]]
            assert post(url, request["given"], {"x-ctxls-conversation": name}).status == 200
            assert json.loads(provider.requests[-1].text) == request["sent"]
    assert live_files() == files
