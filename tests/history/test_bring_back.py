import pytest

from history.sessions import KINDS, Agent, Draft, words_in
from support.commands import ctxls
from support.files import read, replaced, write
from support.messages import assistant, exchange, user
from support.prime_agent import PrimeAgent


def deleted_from(path):
    return ctxls("bring-back", path, "--format", "json").json["deleted"]


def bring_back(path, summary):
    (found,) = [each for each in deleted_from(path) if each["summary"] == summary]
    assert ctxls("bring-back", path, found["id"]).status == 0


@pytest.mark.parametrize("kind", KINDS)
def test_a_deleted_twin_is_listed_and_goes_back_to_its_place(tmp_path, kind):
    agent = Agent(tmp_path, kind, "go", "ok", "go", "ok", "go")
    assert deleted_from(agent.path) == []
    Draft(agent.path).delete(2).reword(0, "start").save()
    agent.say("ok", "go")
    assert "go" in ctxls("bring-back", agent.path).out
    bring_back(agent.path, "go")
    assert deleted_from(agent.path) == []
    agent.say()
    assert words_in(agent.path) == ["start", "ok", "go", "ok", "go", "ok", "go"]
    assert deleted_from(agent.path) == []
    assert ctxls("bring-back", agent.path, "r1.3").status == 2


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("order", [("two", "three"), ("three", "two")])
def test_neighbours_that_were_deleted_one_by_one_keep_their_order(tmp_path, kind, order):
    agent = Agent(tmp_path, kind, "one", "two", "three", "four", "five")
    for _ in order:
        Draft(agent.path).delete(1).save()
        agent.say()
    for word in order:
        bring_back(agent.path, word)
    assert words_in(agent.path) == ["one", "two", "three", "four", "five"]


def test_nothing_is_put_between_a_call_and_its_result(tmp_path):
    agent = Agent(tmp_path, "text", "go", "call:a", "call:a", "done", "thanks")
    before = words_in(agent.path)
    Draft(agent.path).delete(5).save()
    agent.say()
    bring_back(agent.path, "done")
    assert words_in(agent.path) == before


@pytest.mark.parametrize("kind", ["text", "native"])
def test_a_call_and_its_result_come_back_together(tmp_path, kind):
    agent = Agent(tmp_path, kind, "go", "call:a", "call:b", "ok", "go")
    before = read(agent.path)
    Draft(agent.path).delete(1, 2).save()
    agent.say()
    bring_back(agent.path, "output of a")
    assert (read(agent.path), deleted_from(agent.path)) == (before, [])
    agent.say()
    assert kind == "text" or agent.request.messages == agent.history


def test_what_was_deleted_while_nobody_watched_comes_from_the_log():
    agent = PrimeAgent(user("go"), *exchange("a", "built"), user("lost"), assistant("ok"))
    write(agent.path, replaced(read(agent.path), "[[CTX_TURN 4 role=user]]\nlost\n\n", ""))
    assert [(each["summary"], each["source"]) for each in deleted_from(agent.path)] == [
        ("lost", "the audit log")
    ]
    bring_back(agent.path, "lost")
    assert words_in(agent.path)[2:] == ["built", "lost", "ok"]
    assert deleted_from(agent.path) == []
