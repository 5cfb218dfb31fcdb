"""What `sync` refuses, and what it takes although a provider would not."""

import json
from pathlib import Path

import pytest

from ctxls.dialects.table import DIALECTS
from ctxls.engine import InvalidMessageError, Session
from dialects.samples import SAMPLES
from support.files import publish, read

CASES = Path(__file__).parents[1] / "cases" / "stuck.jsonl"
STUCK = [json.loads(line) for line in CASES.read_text("utf-8").splitlines()]
HELLO = {"role": "user", "content": "Hello."}


def nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


def state(session):
    return read(session.path), session.status()


@pytest.mark.parametrize("name", DIALECTS)
def test_every_shape_passes_through_also_after_a_restart_and_a_save(tmp_path, name):
    history = SAMPLES[name]
    assert Session.create(tmp_path, dialect=name).sync(history).messages == history
    session = Session.open(tmp_path)
    publish(session.path, read(session.path).replace("\n", "\r\n"))
    assert session.sync(history).messages == history


@pytest.mark.parametrize("case", STUCK, ids=lambda case: case["name"])
def test_a_history_that_a_provider_would_refuse_is_taken(tmp_path, case):
    session = Session.create(tmp_path, dialect=case["dialect"])
    assert session.sync(case["messages"]).messages == case["messages"]
    assert Session.open(tmp_path).sync(case["messages"]).messages == case["messages"]


@pytest.mark.parametrize(
    ("history", "complaint"),
    [
        ("Hello.", "list"),
        (None, "list"),
        (HELLO, "list"),
        ({"messages": [HELLO]}, "list"),
        ([HELLO, "Hi."], "[Mm]essage 2"),
        ([HELLO, None], "[Mm]essage 2"),
        ([HELLO, {"content": "Hi."}], "[Mm]essage 2.*role"),
        ([HELLO, {"role": "user", "content": 7}], "[Mm]essage 2.*content"),
        ([HELLO, HELLO | {"extra": {1, 2}}], "[Mm]essage 2.*JSON"),
        ([HELLO, HELLO | {"extra": nested(300)}], "[Mm]essage 2.*deep"),
        ([HELLO, HELLO | {"extra": nested(100_000)}], "[Mm]essage 2.*deep"),
    ],
    ids=range(11),
)
def test_what_is_no_history_is_refused_and_nothing_is_stored(tmp_path, history, complaint):
    session = Session.create(tmp_path, dialect="anthropic")
    session.sync([{"role": "user", "content": "Earlier."}])
    before = state(session)
    with pytest.raises(InvalidMessageError, match=complaint):
        session.sync(history)
    assert state(session) == state(Session.open(tmp_path)) == before


@pytest.mark.parametrize("name", DIALECTS)
def test_another_dialect_is_named(tmp_path, name):
    session = Session.create(tmp_path, dialect=name)
    before = state(session)
    for other in sorted(DIALECTS.keys() - {name}):
        with pytest.raises(InvalidMessageError, match=rf"[Mm]essage \d+.*\b{other}\b"):
            session.sync(SAMPLES[other])
    assert state(session) == before
