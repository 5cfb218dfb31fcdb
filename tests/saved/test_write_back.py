"""Writing edits into a store, and taking them out again."""

import json
import os
import shlex
from pathlib import Path

import pytest

from ctxls.engine.served import ServedSession, Setup
from support.commands import ctxls, shown_texts, state_of
from support.files import contents, guarded_edit, guarded_save, read, write
from support.gateway import gateway_in_thread, post
from support.provider import Provider
from support.transcripts import ClaudeTranscript, listed, opened, written_back

NOTE = "[[CTX_TURN 99 role=user]]\nMind the rain.\n\n"
LOGS = Path(__file__).parents[3] / "shared" / "logs"


@pytest.fixture
def live(transcript):
    """It has a changed result and a note."""
    base = read(path := opened())
    draft = base.replace("green", "blue").replace("[[CTX_TURN 1 ", f"{NOTE}[[CTX_TURN 1 ")
    assert guarded_save(path, base, draft).succeeded
    return path


def colours(text):
    return [each for each in ("green", "blue", "grey") if each in text], text.count("the rain")


def through_gateway(live, messages, step):
    """What the provider would get for these messages and a new prompt."""
    session = ServedSession(live.parents[1])
    history = [*messages, {"role": "user", "content": "And now?"}]
    request = getattr(session, step)(history, Setup()).messages
    session.commit()
    return json.dumps([history[each] if isinstance(each, int) else each.wire for each in request])


def test_it_only_adds_and_says_how_to_resume(transcript, live):
    transcript.append({"type": "from-the-future", "data": 1})
    before, meant = transcript.path.read_bytes(), shown_texts(live)
    report = written_back("--format", "json").json
    assert report["resume"] == ["claude", "--resume", transcript.id]
    assert (report["agent"], report["agent_id"]) == ("claude", transcript.id)
    assert report["changes"][0].startswith("1 turn changed, 1 turn added")
    assert Path(report["transcript"]).read_bytes().startswith(before)
    assert colours(transcript.sent) == (["blue"], 1)
    assert (" ".join(shown_texts(live)).split(), state_of(live)) == (
        " ".join(meant).split(),
        "accepted",
    )


def test_a_dry_run_and_a_second_write_back_write_nothing(transcript, live, private_home):
    before = contents(private_home / "home")
    assert "1 turn changed" in written_back("--dry-run").out
    assert contents(private_home / "home") == before
    written_back()
    before = contents(private_home / "home")
    assert "nothing was written" in written_back().out
    assert "nothing was written" in written_back("--undo", "--dry-run").out
    assert contents(private_home / "home") == before


def test_unknown_fields_are_carried_along(project):
    saved = ClaudeTranscript(project).prompt("Use port 8080.", novelty={"a": 1}).reply("Yes.")
    assert guarded_edit(opened(), "8080", "9090").succeeded
    written_back()
    (copy,) = (row for row in saved.rows if "9090" in json.dumps(row))
    assert copy["novelty"] == {"a": 1}


def test_each_undo_takes_back_one_and_keeps_the_later_turns(transcript, live):
    original = transcript.messages
    written_back()
    transcript.resume().prompt("Second.").reply("Yes.")
    assert guarded_edit(opened(), "blue", "grey").succeeded
    written_back()
    transcript.resume().prompt("Third.").call("ls", "a.txt")
    written_back("--undo")
    assert colours(transcript.sent) == (["blue"], 1)
    written_back("--undo")
    assert transcript.messages[: len(original)] == original
    assert shown_texts(live)[-4:-1] == ["Second.", "Yes.", "Third."]
    assert (colours(read(live)), state_of(live)) == ((["green"], 0), "accepted")
    assert ctxls("write-back", "--undo").status == 1


@pytest.mark.parametrize("step", ["prepare", "preview"])
def test_a_written_edit_is_not_applied_again_under_the_gateway(transcript, live, step):
    old = transcript.messages
    written_back()
    for history in (transcript.messages, old, transcript.messages):
        assert colours(through_gateway(live, history, step)) == (["blue"], 1)


@pytest.mark.slow
def test_a_fork_has_a_written_edit_once_whichever_history_it_starts_from(transcript, live):
    with Provider() as provider, gateway_in_thread() as gateway:

        def sent(messages, session):
            history = [*messages, {"role": "user", "content": f"And in {session}?"}]
            body = {"model": transcript.model, "max_tokens": 9, "messages": history}
            url = gateway.route(provider.url) + "/v1/messages"
            assert post(url, body, {"x-claude-code-session-id": session}).status == 200
            gateway.wait_until_stored()
            return provider.requests[-1].text

        sent(old := transcript.messages, transcript.id)
        written_back(live)
        for session, history in (("old", old), ("written", transcript.messages)):
            assert colours(sent(history, session)) == (["blue"], 1)


@pytest.mark.parametrize("is_edited_again", [False, True])
def test_an_agent_that_goes_on_from_its_old_branch_overwrites_it(transcript, live, is_edited_again):
    written_back()
    if is_edited_again:
        assert guarded_edit(live, "the sky", "a sky").succeeded
    transcript.prompt("From the old branch.").reply("So it is.")
    assert (state_of(live), colours(transcript.sent)) == ("overwritten", (["green"], 0))
    written_back()
    assert (state_of(live), colours(transcript.sent)) == ("accepted", (["blue"], 1))
    assert "So it is." in transcript.sent
    assert ("a sky is" in transcript.sent) == is_edited_again


def test_an_invalid_file_is_refused(transcript, live):
    before = transcript.path.read_bytes()
    write(live, read(live).replace("It is set.", "[[CTX_IMAGE 0123456789ab]]"))
    ran = ctxls("write-back")
    assert (ran.status, "context.txt" in ran.err) == (1, True)
    assert transcript.path.read_bytes() == before


def test_the_last_prompt_may_be_deleted(transcript):
    transcript.prompt("A huge paste.")
    assert ctxls("cut", "5").status == 0
    written_back()
    assert transcript.messages[-1]["content"] == [{"type": "text", "text": "It is set."}]


def test_only_a_busy_agent_stops_it(transcript, live):
    (folder := transcript.path.parents[2] / "sessions").mkdir()
    record = {"pid": os.getpid(), "sessionId": transcript.id}
    (folder / "1.json").write_text(json.dumps(record | {"status": "busy"}))
    ran = ctxls("write-back")
    assert (ran.status, "Wait for its turn to end" in ran.err) == (1, True)
    (folder / "1.json").write_text(json.dumps(record | {"status": "idle"}))
    assert f"/resume {transcript.id}" in written_back().out


def test_a_redacted_key_is_said_to_remain_and_no_undo_brings_it_back(transcript, private_home):
    (history := transcript.path.parents[2] / "history.jsonl").write_text("the sky is green")
    assert guarded_edit(opened(), "the sky is green", "the sky is green today").succeeded
    written_back()
    assert ctxls("redact", "--purge", input="sky is green\n").status == 0
    said = written_back().out
    assert (f"  {transcript.path}\n" in said, f"  {history}\n" in said) == (True, True)
    assert "green" not in transcript.sent
    written_back("--undo")
    assert "green" not in transcript.sent
    stored = contents(private_home / "state").items()
    assert [path.name for path, data in stored if b"sky is green" in (data or b"")] == [
        ".ctxls-redactions.json"
    ]


@pytest.mark.parametrize("name", ["claude-code-2.0.jsonl", "codex-0.47.jsonl"])
def test_a_real_transcript_survives_a_trim_and_a_write_back(project, name):
    if not (LOGS / name).exists():
        pytest.skip("The shared logs are not there.")
    data = (LOGS / name).read_bytes()
    (copy := project / name).write_bytes(data)
    original = shown_texts(copy)
    assert ctxls("check", copy).status == 0
    assert ctxls("trim", copy, "--to", "50%", "--deep", "--best-effort").status == 0
    trimmed = shown_texts(live := opened(copy))
    result = written_back(copy, "--format", "json").json["transcript"]
    assert (opened(result), copy.read_bytes()) == (live, data)
    assert shown_texts(result) == trimmed != original
    assert ctxls("check", result).status == 0
    written_back(result, "--undo")
    assert shown_texts(live) == original
    assert (len(listed("--all")["contexts"]), listed("--all")["saved"]) == (1, [])


def test_the_demos_conversation_is_rescued(project):
    path = shlex.split(ctxls("demo", project / "demo").err.partition("Try: ")[2])[-1]
    assert "provider-refused" in ctxls("check", path).out
    assert ctxls("trim", path).status == 0
    assert "claude --resume" in written_back(path).out
    assert ctxls("check", path).status == 0
    assert not listed()["contexts"][0]["stuck"]
    assert "nothing was written" in written_back(path).out
    written_back(path, "--undo")
    assert (ctxls("check", path).status, listed()["contexts"][0]["stuck"]) == (1, True)


def test_a_copy_does_not_keep_the_stores_transcript_from_being_repaired(transcript, project):
    (copy := project / "copy.jsonl").write_bytes(transcript.path.read_bytes())
    transcript.prompt("Later.")
    assert guarded_edit(opened(copy), "green", "blue").succeeded
    assert "exists already" in ctxls("write-back", copy).err
    written_back(transcript.path)
    assert ("blue" in transcript.sent, "Later." in transcript.sent) == (True, True)
