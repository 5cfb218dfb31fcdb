"""Finding saved conversations, and naming one or leaving it out."""

import json
import os

import pytest

from support.commands import ctxls, shown_texts
from support.files import contents, read
from support.transcripts import ClaudeTranscript, listed, opened


def older(transcript):
    os.utime(transcript.path, (1e9, 1e9))
    return transcript


def is_open_in_agent(transcript, status):
    folder = transcript.path.parents[2] / "sessions"
    folder.mkdir(exist_ok=True)
    record = {"pid": os.getpid(), "sessionId": transcript.id, "status": status}
    (folder / f"{transcript.id}.json").write_text(json.dumps(record))


def test_the_list_has_this_projects_conversations_or_all(transcript, project):
    transcript.append({"type": "ai-title", "aiTitle": "Ports"})
    other = older(ClaudeTranscript(project.with_name(f"{project.name} 2")).prompt("Elsewhere."))
    (saved,) = listed()["saved"]
    assert saved == {
        "id": saved["id"],
        "agent": "claude",
        "agent_id": transcript.id,
        "title": "Ports",
        "project": str(project),
        "modified": transcript.path.stat().st_mtime,
        "transcript": str(transcript.path),
        "parent": None,
    }
    assert [each["agent_id"] for each in listed("--all")["saved"]] == [transcript.id, other.id]
    assert ctxls("list").out.split()[-5:] == [saved["id"], "claude", "just", "now", "Ports"]


def test_the_agents_setting_moves_its_store(project, tmp_path, monkeypatch):
    moved = ClaudeTranscript(project, root=tmp_path / "moved").prompt("Hi.")
    assert listed()["saved"] == []
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "moved"))
    assert [each["agent_id"] for each in listed()["saved"]] == [moved.id]


def test_a_sub_agent_lies_under_its_parent_and_is_no_default(transcript, project):
    helper = ClaudeTranscript(project, session=transcript.id)
    helper.path = transcript.path.with_suffix("") / "subagents" / "agent-a1.jsonl"
    helper.path.parent.mkdir(parents=True)
    helper.prompt("Look for me.", isSidechain=True, agentId="a1")
    older(transcript)
    child, parent = listed()["saved"]
    assert child["parent"] == parent["id"]
    assert ctxls("list").out.splitlines()[-1].endswith("  subagent: Look for me.")
    assert "Use port 8080." in read(opened())
    assert "Look for me." in read(opened(child["id"]))
    assert {each["parent"] for each in listed()["contexts"]} == {None, str(opened(parent["id"]))}


def test_every_kind_of_reference_gives_the_one_entry(transcript, private_home):
    before = contents(private_home / "home")
    (short,) = (each["id"] for each in listed()["saved"])
    references = [short, short.upper(), transcript.id, transcript.id[:9], transcript.path]
    (live,) = {opened(each) for each in references}
    assert opened() == opened(live) == live
    assert [(each["id"], each["path"]) for each in listed()["contexts"]] == [(short, str(live))]
    assert (listed()["saved"], contents(private_home / "home")) == ([], before)


def test_an_ambiguous_or_unknown_reference_is_refused(project):
    for ending in "12":
        ClaudeTranscript(project, session=f"abc-{ending}").prompt(f"Task {ending}.")
    ran = ctxls("show", "abc")
    assert (ran.status, "Task 1." in ran.err, "Task 2." in ran.err) == (2, True, True)
    assert "no conversation has that ID" in ctxls("show", "abd").err


def test_a_bare_number_is_no_reference(project):
    ClaudeTranscript(project, session="1-a").prompt("First.").reply("Yes.").prompt("Second.")
    assert ctxls("cut", "1-2").status == 0
    assert shown_texts(opened()) == ["Second."]
    assert "-First." in ctxls("diff", "1").out


@pytest.mark.parametrize("command", ["check", "show", "map", "log", "diff", "bring-back"])
def test_a_reading_command_takes_the_newest_and_names_it(transcript, project, command):
    is_open_in_agent(older(ClaudeTranscript(project).prompt("Older.")), "busy")
    ran = ctxls(command)
    assert (ran.status, "Use port 8080." in ran.err) == (0, True)


@pytest.mark.parametrize("command", [["trim"], ["cut", "2-3"], ["check", "--fix"], ["write-back"]])
def test_a_changing_command_does_not_guess_while_another_is_running(transcript, project, command):
    is_open_in_agent(older(ClaudeTranscript(project).prompt("Older.")), "idle")
    ran = ctxls(*command)
    assert (ran.status, "Older." in ran.err, "Use port 8080." in ran.err) == (2, True, True)
    assert listed()["contexts"] == []


def test_a_folder_inside_the_project_finds_it(transcript, project, monkeypatch):
    (project / "src").mkdir()
    monkeypatch.chdir(project / "src")
    assert "Use port 8080." in read(opened())
