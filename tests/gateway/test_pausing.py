"""Pause, step and resume."""

import pytest

from ctxls.store.flow_file import FlowFile
from support.chat import Chat, file_with, live_files
from support.commands import ctxls
from support.files import guarded_edit
from support.gateway import answer_of, eventually, gateway_in_thread, post, start_request


@pytest.fixture
def chat(base):
    chat = Chat(base)
    chat.headers["X-Claude-Code-Session-Id"] = "talk"
    chat.say("Hello.")
    chat.path = file_with("Done.")
    assert ctxls("pause", chat.path).status == 0
    return chat


def until_waiting(path, count):
    eventually(lambda: len(FlowFile(path).read().waiting) == count)


def test_a_held_request_is_shown_and_goes_as_it_was_edited(chat, provider):
    for port in ("port 80", "port 81"):
        held, sent = chat.start(f"Use {port}."), len(provider.requests)
        until_waiting(chat.path, 1)
        assert guarded_edit(chat.path, port, "TLS").succeeded
        assert len(provider.requests) == sent
        ctxls("step", chat.path)
        assert chat.finish(held).status == 200
        assert port not in provider.requests[-1].text
    held = chat.start("Last.")
    until_waiting(chat.path, 1)
    ctxls("resume", chat.path)
    assert (chat.finish(held).status, chat.say("More.").status) == (200, 200)


def test_a_count_passes_and_a_compaction_is_held(chat, provider):
    chat.add("Go on.")
    assert post(chat.url + "/count_tokens", chat.body, chat.headers).status == 200
    held = chat.start("Your task is to create a detailed summary of the conversation so far.")
    until_waiting(chat.path, 1)
    assert guarded_edit(chat.path, "Hello.", "Good day.").succeeded
    ctxls("resume", chat.path)
    assert answer_of(held).status == 200
    assert "Good day." in provider.requests[-1].text


@pytest.mark.parametrize("hangs_up", [True, False])
def test_a_retry_takes_the_place_of_the_request_before_it(chat, provider, hangs_up):
    first = chat.start("Go on.")
    until_waiting(chat.path, 1)
    if hangs_up:
        first.close()
        until_waiting(chat.path, 0)
    retry = start_request(chat.url, chat.body, chat.headers)
    if not hangs_up:
        assert "retry" in answer_of(first).error
    until_waiting(chat.path, 1)
    ctxls("step", chat.path)
    assert (answer_of(retry).status, len(provider.requests)) == (200, 2)


def test_a_pause_ends_with_its_gateway(provider):
    with gateway_in_thread() as gateway:
        chat = Chat(gateway.route(provider.url))
        chat.say("Hello.")
        ctxls("pause", path := file_with("Done."))
    assert ctxls("step", path).status == 1
    with gateway_in_thread() as gateway:
        chat = Chat(gateway.route(provider.url), history=chat.history)
        assert (chat.say("Go on.").status, chat.say("And on.").status) == (200, 200)


def test_a_second_step_is_not_kept_for_a_later_request(chat, provider):
    held = chat.start("Go on.")
    until_waiting(chat.path, 1)
    assert "may go" in ctxls("step", chat.path).out
    assert "No request is held" in ctxls("step", chat.path).out
    assert chat.finish(held).status == 200
    later = chat.start("And on.")
    until_waiting(chat.path, 1)
    assert len(provider.requests) == 2
    later.close()


def test_a_held_request_goes_nowhere_when_its_conversation_is_removed(gateway, chat, provider):
    held = chat.start("Go on.")
    until_waiting(chat.path, 1)
    assert ctxls("forget", chat.path).status == 0
    assert "removed" in answer_of(held).error
    gateway.wait_until_stored()
    assert (len(provider.requests), live_files()) == (1, [])


def test_a_pause_follows_the_agent_to_its_next_conversation(provider):
    with gateway_in_thread(agent="claude", starts_paused=True) as gateway:
        old, new = (Chat(gateway.route(provider.url), name=name) for name in ("old", "new"))
        held = old.start("Hello.")
        until_waiting(first := file_with("Hello."), 1)
        ctxls("step", first)
        old.finish(held)
        held = new.start("Start again.")
        until_waiting(second := file_with("Start again."), 1)
        assert [FlowFile(path).current().is_running for path in (first, second)] == [False, True]
        ctxls("resume", first)
        assert new.finish(held).status == 200
