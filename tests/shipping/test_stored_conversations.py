"""`gateway-0.2/` is a state directory as release 0.2 left it, with its agents' histories."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from support.chatting import Chat, live_files
from support.commands import ctxls
from support.files import read
from support.gateway import gateway_in_thread
from support.provider import Provider

STORED = Path(__file__).with_name("gateway-0.2")
AGENTS = json.loads(read(STORED / "agents.json"))


@pytest.fixture
def state():
    state = shutil.copytree(STORED, Path(os.environ["CTXLS_STATE_DIR"]))
    for script in state.rglob("ledger.sql"):
        with closing(sqlite3.connect(script.with_name("ctxls-ledger.sqlite3"))) as connection:
            connection.executescript(read(script))
    return state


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
