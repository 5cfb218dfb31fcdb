import os

import pytest

from ctxls.workspace.live_file import LiveFile
from ctxls.workspace.restore_plan import restore
from history.sessions import KINDS, Agent, Draft, words_in
from support.commands import ctxls, ctxls_process, shown_texts
from support.editor import running_editor
from support.files import read, write


@pytest.fixture(params=KINDS)
def agent(request, tmp_path):
    """Its first revision says go, ok, go. Then the ok was edited, and ok, go were added."""
    agent = Agent(tmp_path, request.param, "go", "ok", "go")
    agent.first = agent.request.revision
    Draft(agent.path).reword(1, "edited").note(1, "a note").save()
    agent.say("ok", "go")
    return agent


def listed(path):
    return ctxls("log", path, "--format", "json").json["revisions"]


def test_keep_new_goes_back_and_keeps_what_the_agent_added(agent):
    ran = ctxls("restore", agent.path, agent.first, "--keep-new")
    assert "kept 2 newer" in ran.out
    agent.say()
    assert words_in(agent.path) == ["go", "ok", "go", "ok", "go"]
    assert [each["kind"] for each in listed(agent.path)].count("restore") == 1
    assert listed(agent.path)[0]["kind"] == "restore"


def test_an_exact_restore_says_how_many_turns_go(agent):
    ran = ctxls("restore", agent.path, agent.first)
    assert "removes 2 newer" in ran.err
    assert "removed 3" in ran.out
    assert words_in(agent.path) == ["go", "ok", "go"]


@pytest.mark.slow
def test_a_reader_that_stops_early_does_not_stop_a_restore(agent):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as closed_pipe:
        ctxls_process("restore", agent.path, agent.first, "--yes", stdout=closed_pipe)
    assert words_in(agent.path) == ["go", "ok", "go"]


def test_an_exact_restore_keeps_what_came_after_the_question(agent):
    live = LiveFile(agent.path)
    shown = live.inspect().document
    agent.say("late", "later")
    assert restore(live, agent.first, shown=shown).succeeded
    assert words_in(agent.path) == ["go", "ok", "go", "late", "later"]


@pytest.mark.parametrize("is_guarded", [True, False])
def test_a_pending_edit_that_a_restore_replaces_stays_in_the_history(agent, is_guarded):
    pending = Draft(agent.path).reword(0, "pending")
    assert pending.save().succeeded if is_guarded else write(agent.path, pending.document.text)
    ctxls("restore", agent.path, agent.first, "--keep-new")
    agent.say()
    (number,) = [each["revision"] for each in listed(agent.path) if each["kind"] == "replaced"]
    name = f"d{-number}"
    assert name in ctxls("log", agent.path).out
    assert "pending" in " ".join(shown_texts(agent.path, "--revision", name))
    assert ctxls("restore", agent.path, name).status == 0
    assert words_in(agent.path) == ["pending", "a note", "edited", "go", "ok", "go"]


def test_a_deleted_file_is_made_again(agent):
    before = read(agent.path)
    agent.path.unlink()
    assert "ctxls restore" in ctxls("log", agent.path).out
    assert "made the deleted file again" in ctxls("restore", agent.path, "accepted").out
    assert read(agent.path) == before
    agent.path.unlink()
    assert ctxls("restore", agent.path, agent.first, "--keep-new").status == 0
    agent.say()
    assert words_in(agent.path) == ["go", "ok", "go", "ok", "go"]


def test_a_unit_that_the_host_no_longer_has_comes_back_as_a_note(tmp_path):
    agent = Agent(tmp_path, "structured", "go", "call:a", "call:b", "ok")
    Draft(agent.path).reword(1, "cut").delete(2).save()
    agent.say()
    assert ctxls("restore", agent.path, 1).status == 0
    agent.say()
    assert words_in(agent.path) == ["go", "output of a", "Running make.\n\noutput of b", "ok"]
    assert [message["role"] for message in agent.request.messages].count("toolResult") == 1


def test_a_native_exchange_is_restored_as_it_was(tmp_path):
    agent = Agent(tmp_path, "native", "go", "call:a", "ok", "go")
    first = agent.request.revision
    Draft(agent.path).delete(1, 2).save()
    agent.say("call:b")
    assert ctxls("restore", agent.path, first, "--keep-new").status == 0
    agent.say()
    assert agent.request.messages == agent.history


@pytest.mark.slow
async def test_a_modified_buffer_shows_the_file_after_a_restore(tmp_path):
    agent = Agent(tmp_path, "text", "go", "ok", "go")
    Draft(agent.path).delete(1).save()
    agent.say("late")
    async with running_editor() as editor:
        tab = editor.open(agent.path)
        tab.replace("late", "typed")
        plan = await tab.custom("planRestore", revision=1)
        assert (plan["newer"], plan["dropped"]) == (1, 0)
        await tab.command("restore", revision=1, keepNew=True, base=plan["base"])
        assert tab.text == read(agent.path)
    assert words_in(agent.path) == ["go", "ok", "go", "late"]
