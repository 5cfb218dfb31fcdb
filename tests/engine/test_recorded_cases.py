"""As a host, the engine publishes what the real hosts did, and gives their verdicts."""

import json
import uuid
from pathlib import Path

import pytest

from ctxls.dialects.pi_messages import plain_message
from ctxls.engine import Session
from ctxls.formats.structured.render import plain
from engine.conversations import published
from structured.support import DOCUMENTS, PROPOSALS, each_case
from support.files import publish, read
from support.messages import image, user

CASES = Path(__file__).parent.parent / "cases"
TURNS = [json.loads(line) for line in (CASES / "turns.jsonl").read_bytes().splitlines()]


def native(described):
    """A message that the host would describe so, with something made up for what is hidden."""
    slots = {each["slot"]: each["text"] for each in described["texts"]}
    message = {"role": described["role"], **described["readOnly"], "timestamp": described["id"]}
    blocks = [
        block | {"text": slots.pop(str(block["index"]))} if block["type"] == "text" else block
        for block in message.pop("blocks")
    ]
    content = [image() if block["type"] == "image" else block for block in blocks]
    return message | (slots or {"content": content})


def replayed(directory, publications, monkeypatch):
    session, known, generation = Session.create(directory, document="structured"), 0, None
    for text in publications:
        value = json.loads(text)
        messages = [native(each) for unit in value["units"] for each in unit["messages"]]
        with monkeypatch.context() as patch:
            patch.setattr(uuid, "uuid4", lambda value=value: value["generation"])
            if generation in (None, value["generation"]):
                session.append(*messages[known:])
                session.next_request()
            else:
                session.switch_branch(messages)
            while published(session)["revision"] < value["revision"]:
                session.next_request()
        assert read(session.path) == text
        known, generation = len(messages), value["generation"]
    return session


def assert_result(session, request, case):
    messages = [each for unit in published(session)["units"] for each in unit["messages"]]
    assert case["result"] == [
        {"role": each["role"], "texts": [slot["text"] for slot in each["texts"]]}
        for each in messages
    ]
    assert [list(plain(each).texts) for each in request.messages] == [
        each["texts"] for each in case["result"]
    ]


@each_case(DOCUMENTS)
def test_document(tmp_path, monkeypatch, case):
    session = replayed(tmp_path, case["published"], monkeypatch)
    generation = published(session)["generation"]
    publish(session.path, case["candidate"])
    request = session.next_request()
    is_same = published(session)["generation"] == generation
    verdict = "rejected" if request.notice else "unchanged" if is_same else "accepted"
    assert (verdict, session.status().reason) == (case["verdict"], case["reason"])
    if case["result"] is not None:
        assert_result(session, request, case)


@each_case(PROPOSALS)
def test_proposal(tmp_path, monkeypatch, case):
    session = replayed(tmp_path, case["published"], monkeypatch)
    proposed = session.context_edit(case["proposal"])
    if case["verdict"] == "accepted":
        assert_result(session, session.next_request(), case)
    else:
        assert proposed.reason == (case["reason"] or "validation failed")
        assert read(session.path) == case["published"][-1]


@pytest.mark.parametrize("case", TURNS, ids=lambda case: case["name"])
def test_turns(tmp_path, case):
    session = Session.create(tmp_path, messages=[user("Before the edit.")])
    publish(session.path, case["text"])
    messages = map(plain_message, session.next_request().messages)
    assert [{"role": each.role, "texts": list(each.texts)} for each in messages] == case["messages"]
