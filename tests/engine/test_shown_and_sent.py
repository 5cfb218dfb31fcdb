"""What a request holds beyond the live file's text is shown, counted, or refused."""

import json

import pytest

from ctxls.engine import InvalidMessageError, OverBudgetError
from engine.conversations import call, calling, each_document, result, reword, rewrite, started
from support.commands import ctxls, rules_in
from support.messages import assistant, user


def thinking(text):
    return {"type": "thinking", "thinking": text, "thinkingSignature": "signed"}


def shown(session, *options):
    return ctxls("show", session.path, "--format", "json", *options).json


@each_document
def test_calls_and_thinking_are_shown_before_and_after_an_edit(tmp_path, document):
    reply = calling(thinking("Pondering."), call("a", command="make all"))
    session = started(tmp_path, user("Build."), reply, result("a", "Built."), document=document)
    outputs = [ctxls("show", session.path, *more).out for more in ([],)]
    reword(session, "Build.", "Compile.")
    for output in (*outputs, ctxls("show", session.path).out):
        assert (output.count("Pondering."), output.count("make all")) == (1, 1)


def test_a_structured_file_of_another_host_says_where_thinking_is(tmp_path):
    reply = calling(thinking("Pondering."), call("a", command="make", jobs=2))
    session = started(tmp_path, user("Go."), reply, result("a", "Built."), document="structured")
    copy = tmp_path / "copy.json"
    copy.write_bytes(session.path.read_bytes())
    message = ctxls("show", copy, "--format", "json").json["messages"][1]
    assert message["calls"] == ['bash {"command": "make", "jobs": 2}']
    assert message["thinking"] == ["(sent, but not in the file)"]


def test_a_structured_budget_counts_thinking_until_its_unit_is_deleted(tmp_path):
    session = started(tmp_path, user("Think."), document="structured")
    session.append(calling(thinking("t" * 400_000), {"type": "text", "text": "Yes."}), user("On."))
    counts = [session.status().tokens, session.next_request().tokens, session.status().tokens]
    counts += [shown(session)["tokens"], shown(session, "--revision", "accepted")["tokens"]]
    assert counts == [100_015] * 5
    session.set_budget(50_000)
    with pytest.raises(OverBudgetError, match=r"are unit u1 .*about 100,005"):
        session.next_request()
    assert rules_in(session.path) == ["over-budget"]
    rewrite(session, lambda value: value["units"].pop(1))
    assert [shown(session)["tokens"], session.status().tokens] == [10, 10]
    assert session.next_request().tokens == 10


def test_a_text_session_refuses_calls_that_it_could_not_show(tmp_path):
    session = started(tmp_path, user("List the files."))
    calls = [{"id": "a", "type": "function", "function": {"name": "ls", "arguments": "{}"}}]
    messages = [user("Now."), assistant("Listing.") | {"tool_calls": calls}]
    with pytest.raises(InvalidMessageError, match="`openai-chat` dialect"):
        session.append(*messages)
    ran = ctxls("session", "append", tmp_path, input="\n".join(map(json.dumps, messages)))
    assert (ran.status, "`openai-chat` dialect" in ran.err) == (2, True)
    assert session.audit() == [user("List the files.")]

    session.append(assistant("None.") | {"tool_calls": []}, assistant("No.") | {"tool_calls": None})
    assert len(session.next_request().messages) == 3
