"""Gemini CLI's transcripts, without Gemini CLI. `tests/agents` holds them to the real one."""

import json
import os
import shlex
from pathlib import Path

import pytest

from ctxls.agents.table import AGENTS
from support.commands import ctxls, rules_in, shown_texts, state_of
from support.files import contents, guarded_edit
from support.transcripts import GeminiTranscript, listed, opened, written_back


def conversation(project, **form):
    saved = GeminiTranscript(project, **form).prompt("Use port 8080.")
    return saved.call("cat notes", "the sky is green").reply("It is set.")


@pytest.fixture
def transcript(project):
    return conversation(project)


def rewrite(transcript, change):
    rows = list(map(json.loads, transcript.path.read_bytes().splitlines()))
    transcript.path.write_text("")
    transcript.append(*map(change, rows))


def test_rewinds_patches_and_repeated_rows_are_replayed(transcript):
    reply = transcript.last
    transcript.append({"$rewindTo": transcript.prompt("Never mind.").last["id"]})
    transcript.append(reply | {"content": "It is half set."}).prompt("/help").add("info", "Help.")
    transcript.append({"$patch": {"id": transcript.prompt("Go.").last["id"], "content": "Go on."}})
    assert shown_texts(opened())[-2:] == ["It is half set.", "Go on."]
    assert not any(text in transcript.sent for text in ("Never", "elp"))


def test_a_prompt_that_was_merged_into_the_opening_gets_its_own_record_again(project):
    parts = [{"text": "<session_context>\nLinux\n</session_context>"}, {"text": "Use port 8080."}]
    saved = GeminiTranscript(project).add("user", parts).reply("It is green.")
    assert [each["title"] for each in listed()["saved"]] == ["Use port 8080."]
    assert guarded_edit(opened(), "green", "blue").succeeded
    written_back()
    *_, opening, prompt, _, _ = map(json.loads, saved.path.read_bytes().splitlines())
    assert [opening["content"], prompt["content"]] == [parts[:1], parts[1:]]
    assert opening["id"] != prompt["id"]


def test_a_late_title_does_not_make_a_conversation_the_newest(transcript, project):
    transcript.append({"$set": {"lastUpdated": "2020-01-01T00:00:00.000Z"}})
    newer = conversation(project)
    transcript.append({"$set": {"summary": "Ports"}})
    found = [(each["agent_id"], each["title"]) for each in listed()["saved"]]
    assert found == [(newer.id, "Use port 8080."), (transcript.id, "Ports")]


def test_a_stored_error_is_a_finding_until_a_reply_comes(transcript):
    error = {"error": {"code": 400, "message": "this cannot be", "status": "INVALID_ARGUMENT"}}
    transcript.prompt("Go on.").add("error", f"[API Error: {json.dumps(error)}]")
    assert rules_in(opened()) == ["provider-refused"]
    transcript.reply("It can.", tokens={"input": 50})
    assert rules_in(opened()) == []


def test_a_repair_ends_the_stored_error(transcript):
    transcript.prompt("Go on.").add("error", "[API Error: this cannot be]")
    assert guarded_edit(live := opened(), "green", "blue").succeeded
    written_back()
    store = AGENTS["gemini"].store(os.environ)
    assert (rules_in(live), store.read(store.recognise(transcript.path)).refusal) == ([], None)


@pytest.mark.parametrize("start", ["/", "?"])
def test_a_prompt_that_now_looks_like_a_command_is_still_sent(transcript, start):
    assert guarded_edit(opened(), "Use port", f"{start}etc has port").succeeded
    written_back()
    assert f"{start}etc has port 8080." in transcript.sent


def test_a_torn_line_a_bom_and_other_line_ends_change_nothing(transcript):
    clean, data = transcript.sent, transcript.path.read_bytes().replace(b"\n", b"\r\n")
    transcript.path.write_bytes(before := b"\xef\xbb\xbf" + data + b'{"id":"torn","ty')
    assert transcript.sent == clean
    assert guarded_edit(opened(), "green", "blue").succeeded
    written_back()
    assert transcript.path.read_bytes().startswith(before + b"\n")
    assert json.loads(transcript.sent) == json.loads(clean.replace("green", "blue"))


@pytest.mark.parametrize("is_old", [False, True])
def test_a_transcript_from_elsewhere_goes_into_the_store(project, is_old):
    saved = conversation(project.parent, is_old=is_old)
    copy = saved.path.rename(project / f"copy{saved.path.suffix}")
    before = contents(project)
    assert guarded_edit(live := opened(copy), "green", "blue").succeeded
    resume = written_back(copy).out.partition("To resume: ")[2].splitlines()[0]
    assert shlex.split(resume) == ["gemini", "--resume", saved.id]
    (saved.path,) = Path.home().glob(".gemini/tmp/*/chats/*")
    assert (saved.path.parents[1] / ".project_root").read_text("utf-8") == str(project)
    assert ("blue" in saved.sent, state_of(live), contents(project)) == (True, "accepted", before)
    assert [each["project"] for each in listed()["contexts"]] == [str(project)]
    written_back(copy, "--undo")
    assert "green" in saved.sent


@pytest.mark.parametrize("field", ["id", "type", "content", "toolCalls", "tokens", "model", "$set"])
@pytest.mark.parametrize("value", [7, [{"id": [], "functionCall": 1, "text": 1, "result": 2}, 2]])
def test_a_field_of_the_wrong_type_is_no_bug(transcript, field, value):
    rewrite(transcript, lambda row: row | {field: value} if row.get("type") == "gemini" else row)
    assert ctxls("list", "--all").status == 0
    ran = ctxls("check", transcript.path)
    assert ran.status in (0, 1) or transcript.path.name in ran.err


@pytest.mark.parametrize("name", ["../../escape", "$(touch pwned)", "--help"])
def test_a_hostile_id_is_refused(transcript, name):
    rewrite(transcript, lambda row: row | {"sessionId": name} if "sessionId" in row else row)
    ran = ctxls("open", transcript.path)
    assert (ran.status, "an ID that Gemini CLI would not give" in ran.err) == (2, True)
    assert listed("--all")["saved"] == []


def test_bad_transcripts_hide_no_other(transcript, project):
    torn = conversation(project, is_old=True)
    torn.path.write_bytes(torn.path.read_bytes()[:-20])
    (transcript.path.parent / "session-binary.jsonl").write_bytes(bytes(range(256)) * 100)
    (transcript.path.parent / "session-folder.jsonl").mkdir()
    assert {each["agent_id"] for each in listed()["saved"]} == {transcript.id, torn.id}
    ran = ctxls("open", torn.id)
    assert (ran.status, "cut short" in ran.err) == (2, True)
