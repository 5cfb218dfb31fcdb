"""A change lands on the turn that it was made to, however many others say the same."""

import sqlite3
from contextlib import closing

import pytest

from ctxls.core.format import Side
from history.sessions import KINDS, Agent, Draft, words_in
from support.clearhead import Clearhead
from support.commands import state_of
from support.editor import running_editor
from support.files import guarded_save, read, replaced, write
from support.messages import assistant, user
from support.prime_agent import PrimeAgent

TWINS = ["go", "ok", "go", "ok"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_stale_draft_changes_its_own_twin(tmp_path, kind):
    agent = Agent(tmp_path, kind, *TWINS, "go")
    stale = Draft(agent.path).reword(1, "mine")
    Draft(agent.path).reword(0, "theirs").save()
    agent.say("ok", "go", "ok", "go")
    assert stale.save().status == "merged"
    assert words_in(agent.path) == ["theirs", "mine", "go", "ok", "go", *["ok", "go"] * 2]


def test_with_clearhead_too():
    units = [[user("go")], [assistant("ok")]]
    host = Clearhead(*units, *units)
    stale = Draft(host.path).reword(1, "mine")
    Draft(host.path).reword(0, "theirs").save()
    host.boundary(*units, units[0])
    assert stale.save().status == "merged"
    assert (host.boundary(), host.texts) == ("accepted", ["theirs", "mine", *TWINS, "go"])


def test_a_twin_that_no_record_tells_apart_is_a_conflict():
    units = [[user("go")], [assistant("ok")]]
    host = Clearhead(*units, *units)
    stale = Draft(host.path).reword(1, "mine")
    write(host.path, replaced(read(host.path), '"go"', '"theirs"'))
    host.boundary(*units, units[0])
    result = stale.save()
    assert (result.status, "to tell which unit it is" in result.message) == ("conflict", True)


@pytest.mark.parametrize("side", Side)
@pytest.mark.parametrize("host", ["engine", "Prime Agent"])
def test_a_new_turn_with_an_old_number_is_another_turn(tmp_path, host, side):
    summary, later = "[[CTX_TURN 1 role=user]]\nSummary.\n\n", ["five", "six", "seven"]
    if host == "engine":
        agent = Agent(tmp_path, "text", "one", "two", "three")
    else:
        agent = PrimeAgent(user("one"), assistant("two"), user("three"))
        state_of(agent.path)
    stale = Draft(agent.path).reword(1, "two\nand mine")
    write(agent.path, summary)
    if host == "engine":
        agent.say(*later)
    else:
        turns = zip([2, 3, 4], ["assistant", "user", "assistant"], later, strict=True)
        write(
            agent.path,
            summary + "".join("[[CTX_TURN {} role={}]]\n{}\n\n".format(*t) for t in turns),
        )
    result = stale.save()
    assert result.status == "conflict"
    assert "turn 2" in result.message
    assert "gone" in result.message
    assert stale.save(prefer=side).succeeded
    words = words_in(agent.path)
    assert [word for word in words if "mine" not in word] == ["Summary.", *later]
    assert ("two\nand mine" in words) == (side is Side.MINE)


def test_a_merge_keeps_a_native_file_native(tmp_path):
    agent = Agent(tmp_path, "native", "go", "call:a")
    stale = Draft(agent.path).reword(2, "short")
    agent.say("call:b")
    assert stale.save().status == "merged"
    agent.say()
    results = [message["content"][0] for message in agent.request.messages[2::2]]
    assert [each["tool_use_id"] for each in results] == ["a", "b"]
    assert "short" in str(results[0])


def test_a_damaged_note_of_a_save_is_passed_over(tmp_path):
    agent = Agent(tmp_path, "text", *TWINS)
    draft = Draft(agent.path).reword(0, "first")
    agent.say("go")
    draft.save()
    with closing(sqlite3.connect(agent.path.with_name("ctxls-ledger.sqlite3"))) as ledger, ledger:
        ledger.execute(
            "UPDATE settings SET value = '[7]' WHERE name IN ('save_notes', 'submitted_drafts')"
        )
    assert draft.reword(1, "second").save().status == "merged"
    assert words_in(agent.path) == ["first", "second", "go", "ok", "go"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["text", "structured"])
async def test_a_buffer_that_opens_far_behind_finds_its_base_or_asks(tmp_path, kind):
    agent = Agent(tmp_path, kind, "the key is hunter2", "ok", "go")
    old = read(agent.path)
    assert guarded_save(agent.path, old, replaced(old, "hunter2", "hidden")).succeeded
    later = [f"turn {number}" for number in range(25)]
    for word in later:
        agent.say(word)
    async with running_editor() as editor:
        tab = editor.open(agent.path, text=old)
        tab.replace("go", "stop")
        assert (await tab.command("save"))["status"] == "merged"
    assert words_in(agent.path) == ["the key is hidden", "ok", "stop", *later]

    async with running_editor() as editor:
        (other := tmp_path / "other").mkdir()
        agent = Agent(other, kind, "the key is hunter2", "ok", "go")
        old = read(agent.path)
        guarded_save(agent.path, old, replaced(old, "hunter2", "hidden"))
        agent.say("ok")
        tab = editor.open(agent.path, text=replaced(old, "go", "stop"))
        # A structured text names its publication. Nothing says where the other came from.
        expected = {"text": ("conflict", "go"), "structured": ("merged", "stop")}[kind]
        assert ((await tab.command("save"))["status"], words_in(agent.path)[2]) == expected
    assert "hunter2" not in read(agent.path)
