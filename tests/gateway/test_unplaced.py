"""Removed text in a message that cannot be identified stops the request, until a choice."""

import re
import shlex

import pytest

from ctxls.engine import InvalidContextError, Session
from support.chat import file_with
from support.commands import ctxls, rules_in
from support.files import guarded_edit, read
from support.gateway import post

SECRET = "The staging database is at db7.internal, and its password is correct-horse."
TASK = f"Mend the importer, which drops rows.\n{SECRET}\nThen run all of the tests twice."
APPLY, SEND = 0, 1


def said(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)]


HISTORY = said(TASK, "Mended.", "Go on.")
COMPACTED = said(f"They said, as I recall: {SECRET[:-1]}! That is all.", "So.", "More.")


def choose(problem, choice):
    """Runs one of the commands that the message suggests, as it is printed."""
    command = re.findall(r"`(ctxls .*?)`", problem)[choice]
    assert ctxls(*shlex.split(command)[1:]).status == 0


@pytest.mark.parametrize("choice", [APPLY, SEND])
@pytest.mark.parametrize("path", ["/v1/messages", "/v1/messages/count_tokens"])
def test_a_request_gets_a_400_until_a_fix_is_chosen(gateway, base, provider, path, choice):
    def send(messages, path="/v1/messages"):
        body = {"model": "claude-opus-5-5", "max_tokens": 9, "messages": messages}
        return post(base + path, body, {"x-ctxls-conversation": "one"})

    assert send(HISTORY).status == 200
    gateway.wait_until_stored()
    live = file_with(SECRET)
    assert guarded_edit(live, f"{SECRET}\n", "").succeeded
    for _ in range(2):
        stopped = send(COMPACTED, path)
        assert (stopped.status, len(provider.requests)) == (400, 1)
    line = int(re.search(r"line (\d+).*\[unplaced-edit\]", stopped.error)[1])
    assert "unplaced-edit" in read(live).split("\n")[line - 1]
    assert (rules_in(live), "horse" in stopped.error) == (["unplaced-edit"], False)

    choose(stopped.error, choice)
    for messages, route in (
        (COMPACTED, path),
        (said(*(m["content"] for m in COMPACTED), "Ok.", "Yes."), "/v1/messages"),
    ):
        assert send(messages, route).status == 200
        sent = provider.requests[-1].text
        assert ("as I recall" in sent, "That is all" in sent) == (True, True)
        assert ("db7" in sent, "horse" in sent) == (choice == SEND,) * 2
    assert send(HISTORY).status == 200
    assert "horse" not in provider.requests[-1].text


def test_the_edit_itself_is_applied_to_a_twin(tmp_path):
    session = Session.create(
        tmp_path, dialect="openai-chat", messages=said(*[TASK, "ok"] * 2, "Go.")
    )
    first = "[[CTX_TURN 1 role=user]]\nMend the importer"
    assert guarded_edit(session.path, first, first.replace("importer", "exporter")).succeeded
    compacted = said("A summary.", "So.", TASK, "Well.", "More.")
    with pytest.raises(InvalidContextError, match="unplaced-edit") as stop:
        session.sync(compacted)
    with pytest.raises(InvalidContextError, match="unplaced-edit"):
        Session.open(tmp_path).sync(compacted)
    choose(str(stop.value), APPLY)
    assert session.sync(compacted).messages[2]["content"] == TASK.replace("importer", "exporter")


def test_the_instructions_can_only_be_let_go(tmp_path):
    session = Session.create(tmp_path, dialect="openai-chat", messages=HISTORY)
    assert guarded_edit(session.path, f"{SECRET}\n", "").succeeded
    history = [{"role": "system", "content": f"So far: {SECRET}"}, *said("More.")]
    with pytest.raises(InvalidContextError, match="unplaced-edit") as stop:
        session.sync(history)
    assert ctxls("check", "--fix", "--unsafe-fixes", session.path).status == 1
    choose(str(stop.value), SEND)
    assert session.sync(history).messages == history
