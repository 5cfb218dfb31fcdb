"""What a gateway does when its store fails, is killed, or is forgotten."""

import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from ctxls.registry.index import Index
from support.chat import Chat, file_with, live_files
from support.commands import ctxls, state_of
from support.files import contents, guarded_edit, read
from support.gateway import answer_of, eventually, gateway_in_thread, gateway_process, post
from support.provider import Reply


def talk(base, name, is_edited):
    chat = Chat(base, name=name)
    chat.say(f"Use port 80, {name}.")
    chat.path = file_with(name, "Done.")
    if is_edited:
        assert guarded_edit(chat.path, "port 80", "port 443").succeeded
    return chat


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_broken_store_stops_only_a_conversation_with_edits(provider, is_edited):
    with gateway_in_thread() as gateway:
        chat = talk(gateway.route(provider.url), "talk", is_edited)
    chat.path.with_name("ctxls-ledger.sqlite3").write_bytes(b"damaged" * 1000)
    with gateway_in_thread() as gateway:
        chat = Chat(gateway.route(provider.url), name="talk", history=chat.history)
        answer = chat.say("Go on.")
    assert (answer.status, len(provider.requests)) == ((400, 1) if is_edited else (200, 2))
    assert "corrupt" in (answer.error if is_edited else gateway.warnings[0])


@pytest.mark.parametrize("body", [b"{not json", {"model": "m", "messages": [7]}])
@pytest.mark.parametrize("is_edited", [False, True])
def test_an_unreadable_body_passes_only_where_no_edit_could_apply(base, provider, body, is_edited):
    chat = talk(base, "talk", is_edited)
    post(chat.url, body, chat.headers)
    assert len(provider.requests) == (1 if is_edited else 2)


@pytest.mark.slow
def test_a_killed_gateway_loses_no_edit_and_stores_no_credential(provider, private_home):
    with gateway_process(provider.url) as process:
        chat = talk(process.url, "talk", is_edited=True)
        chat.headers["Authorization"] = "Bearer the-agent-s-key"
        chat.say("Go on.")
    with gateway_process(provider.url) as process:
        Chat(process.url, name="talk", history=chat.history).say("And on.")
    assert ["port 443" in request.text for request in provider.requests] == [0, 1, 1]
    assert not any(b"the-agent-s-key" in (data or b"") for data in contents(private_home).values())


def test_forget_all_leaves_conversations_and_their_own_flag_does_not(base, provider):
    first, second = (talk(base, name, is_edited=True) for name in ("first", "second"))
    first.say("Go on.")
    eventually(lambda: read(first.path).count("Done.") == 2)
    assert "Left 2 conversations" in ctxls("forget", "--all").out
    assert (ctxls("forget", first.path).status, live_files()) == (0, [second.path])
    assert first.say("And on.").status == 200
    assert "port 80" in provider.requests[-1].text
    eventually(lambda: read(file_with("And on.")).count("Done.") == 3)
    assert (ctxls("forget", "--conversations").status, live_files()) == (0, [])


def test_only_conversations_without_edits_expire(provider, monkeypatch):
    with gateway_in_thread() as gateway:
        base = gateway.route(provider.url)
        plain, saved, accepted = (
            talk(base, "a1", False),
            talk(base, "b2", True),
            talk(base, "c3", True),
        )
        accepted.say("Go on.")
    assert plain.path in live_files()
    later = time.time() + 31 * 24 * 60 * 60
    monkeypatch.setattr(time, "time", lambda: later)
    with gateway_in_thread():
        pass
    assert live_files() == sorted([saved.path, accepted.path])


@pytest.mark.slow
def test_the_demo_s_agent_accepts_a_save(tmp_path):
    command = [sys.executable, "-m", "ctxls", "demo", tmp_path, "--agent"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as demo:
        try:
            path, before = Path(demo.stdout.readline().strip()), demo.stderr.readline()
            assert ctxls("trim", path, "--to", "50%").status == 0
            after = demo.stderr.readline()
        finally:
            demo.terminate()
    sizes = [int(line.split()[-2].replace(",", "")) for line in (before, after)]
    assert (sizes[1] < sizes[0] / 2, state_of(path), demo.returncode) == (True, "accepted", 0)


@pytest.mark.parametrize("is_accepted", [False, True])
def test_a_deleted_live_file_comes_back_with_its_edits(base, provider, is_accepted):
    chat = talk(base, "talk", is_edited=True)
    if is_accepted:
        chat.say("Go on.")
    chat.path.unlink()
    assert chat.say("And on.").status == 200
    assert ("port 443" in provider.requests[-1].text, "port 443" in read(chat.path)) == (True, True)


def test_a_conversation_that_vanished_with_its_edits_stops_until_it_is_forgotten(base):
    chat = talk(base, "talk", is_edited=True)
    chat.say("Go on.")
    shutil.rmtree(chat.path.parents[1])
    assert "ctxls forget" in chat.say("And on.").error
    assert (ctxls("forget", chat.path).status, chat.say().status) == (0, 200)


def test_a_warning_that_cannot_be_printed_stops_no_request(provider):
    with gateway_process(provider.url) as process:
        process.stderr.close()
        post(f"{process.url}/v1/messages", b"{not json")
        assert Chat(process.url).say("Hello.").status == 200
    assert provider.requests[0].raw == b"{not json"


@pytest.mark.slow
@pytest.mark.parametrize("is_named", [True, False])
def test_more_conversations_are_in_flight_than_stay_open(base, provider, is_named):
    answered = threading.Event()
    provider.script(*[Reply("Done.", hold=answered)] * 40)
    chats = [Chat(base, name=f"talk {n}" if is_named else None) for n in range(40)]
    connections = [chat.start(f"Task {n}.") for n, chat in enumerate(chats)]
    eventually(lambda: len(provider.requests) == 40)
    answered.set()
    assert {answer_of(connection).status for connection in connections} == {200}
    eventually(lambda: sum("Done." in read(path) for path in live_files()) == 40)


def test_a_low_limit_on_open_files_stops_no_request(provider):
    answered = threading.Event()
    provider.script(*[Reply("Done.", hold=answered)] * 12)
    with gateway_process(provider.url, shell_setup="ulimit -Sn 24") as process:
        connections = [Chat(process.url, name=f"talk {n}").start("Hello.") for n in range(12)]
        eventually(lambda: len(provider.requests) == 12)
        answered.set()
        assert {answer_of(connection).status for connection in connections} == {200}


def test_the_index_lists_a_conversation_as_its_ledger_does(gateway, base):
    chat = talk(base, "talk", is_edited=True)
    chat.say("Go on.")
    gateway.wait_until_stored()
    indexed = ctxls("list", "--format", "json").json["contexts"]
    with Index() as index:
        index.erase_overviews()
    assert indexed == ctxls("list", "--format", "json").json["contexts"] != []
    assert guarded_edit(chat.path, "Go on.", "Stop.").succeeded
    assert ctxls("list", "--format", "json").json["contexts"][0]["state"] == "pending"
