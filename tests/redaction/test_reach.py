"""How far a redaction reaches: through a gateway, in another host's file, and across a kill."""

import os
import shutil
import signal
from itertools import count

import pytest

from ctxls.engine import Session
from redaction.stored import holders
from saving.seam import Seam
from support.chat import Chat, file_with
from support.clearhead import Clearhead
from support.commands import ctxls, ctxls_process, shown_texts
from support.files import read
from support.gateway import gateway_in_thread, post
from support.messages import assistant, exchange, user
from support.prime_agent import PrimeAgent
from support.provider import Provider

SECRET = "correct horse battery"


def test_a_gateway_s_rule_covers_every_request_that_it_serves(private_home):
    with Provider() as provider, gateway_in_thread() as gateway:
        base = gateway.route(provider.url, is_direct=True)
        first, other = Chat(base, name="first"), Chat(base, "openai-chat")
        first.say(f"It is {SECRET}.")
        other.say(f"Also {SECRET}.")
        gateway.wait_until_stored()
        assert ctxls("redact", file_with("It is"), "--purge", input=SECRET).status == 0
        provider.requests.clear()
        first.say("Go on.")
        other.say("Go on.")
        Chat(base, name="new", system=f"Use {SECRET}.").say(f"New {SECRET}.")
        post(first.url + "/count_tokens", {"model": "m", "messages": [user(SECRET)]})
        post(base + "/v1/responses", {"model": "m", "previous_response_id": "r", "input": SECRET})
        assert post(first.url, b"{" + SECRET.encode()).status == 400
    assert [SECRET in request.text for request in provider.requests] == [False] * 5
    assert [path.name for path in holders(SECRET, private_home)] == [".ctxls-redactions.json"]


def test_prime_agent_s_file_is_redacted_and_our_record_of_it_purged(private_home):
    agent = PrimeAgent(user(f"It is {SECRET}."), assistant("Noted."))
    ran = ctxls("redact", agent.path, "--purge", input=SECRET)
    assert (ran.status, "keeps no rule" in ran.out) == (0, True)
    assert holders(SECRET, private_home) == [agent.log]


def test_what_clearhead_lets_nobody_edit_is_named():
    host = Clearhead([user(f"It is {SECRET}.")], exchange("c", f"Saw {SECRET}.", f"echo {SECRET}"))
    ran = ctxls("redact", host.path, "--purge", input=SECRET)
    assert (ran.status, "the arguments in unit u1" in ran.out) == (1, True)
    assert ctxls("check", host.path).status == 0
    assert host.boundary() == "accepted"
    assert not any(SECRET in text for text in host.texts)


@pytest.mark.parametrize(("strings", "complaint"), [("abc\n", "at least 4"), ("\n", "nothing to")])
def test_a_short_or_missing_string_is_refused(tmp_path, strings, complaint):
    session = Session.create(tmp_path, messages=[user("abc")])
    ran = ctxls("redact", session.path, input=strings)
    assert (ran.status, complaint in ran.err, "abc" in read(session.path)) == (2, True, True)


@pytest.mark.parametrize("document", ["text", "structured"])
def test_a_literal_that_is_also_a_field_s_name_breaks_nothing(tmp_path, document):
    session = Session.create(tmp_path, document=document, messages=[user("A user text.")])
    session.next_request()
    assert ctxls("redact", session.path, "--purge", input="user\ntext\nrole").status == 0
    assert session.next_request().messages == [user("A [REDACTED] [REDACTED].")]
    assert shown_texts(session.path, "--revision", 1) == ["A [REDACTED] [REDACTED]."]


@pytest.mark.slow
@pytest.mark.parametrize(
    "kind", [{"document": "text"}, {"document": "structured"}, {"dialect": "pi"}]
)
def test_a_purge_that_is_killed_at_any_step_can_be_run_again(tmp_path, monkeypatch, kind):
    history = [user(f"It is {SECRET}."), *exchange("c", SECRET)]
    original = Session.create(tmp_path / "original", messages=history, **kind)
    if not original.dialect:
        original.next_request()
    for step in count():
        directory = shutil.copytree(tmp_path / "original", tmp_path / str(step))
        if not (child := os.fork()):
            try:
                Seam(monkeypatch, step, lambda _: os.kill(os.getpid(), signal.SIGKILL))
                ctxls("redact", directory, "--purge", input=SECRET)
            finally:
                os._exit(0)
        was_killed = os.WIFSIGNALED(os.waitpid(child, 0)[1])
        assert len(Session.open(directory).audit()) == 3
        assert ctxls("redact", directory, "--purge", input=SECRET).status == 0
        assert [path.name for path in holders(SECRET, directory)] == [".ctxls-redactions.json"]
        if not was_killed:
            break
    assert step > 10


def test_piped_strings_and_secrets_are_redacted_together(tmp_path):
    key = "ghp_" + "a1B2c3D4e5F6" * 3
    session = Session.create(tmp_path, messages=[user(f"{key} and {SECRET}")])
    assert ctxls("redact", session.path, "--secrets", input=SECRET).status == 0
    assert session.next_request().messages == [user("[REDACTED] and [REDACTED]")]


@pytest.mark.slow
def test_secrets_alone_waits_for_nothing_on_a_terminal(tmp_path):
    session = Session.create(tmp_path, messages=[user("Hello.")])
    ends = os.openpty()
    assert ctxls_process("redact", session.path, "--secrets", stdin=ends[1]).status == 0
    for end in ends:
        os.close(end)
