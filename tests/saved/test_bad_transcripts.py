"""A transcript is untrusted. Each gets the right result or a clear message."""

import json
import os
import re
import shlex
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from ctxls.core.limits import MAX_TRANSCRIPT_BYTES
from support.commands import ctxls, shown_texts
from support.files import contents, guarded_edit
from support.transcripts import listed, opened, written_back

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="It needs links and FIFOs.")


def rewrite(transcript, change):
    rows = transcript.rows
    transcript.path.write_text("")
    transcript.append(*map(change, rows))


def test_a_torn_last_line_swallows_nothing(transcript):
    transcript.path.write_bytes(before := transcript.path.read_bytes() + b'{"type":"user","uu')
    assert guarded_edit(opened(), "green", "blue").succeeded
    written_back()
    assert transcript.path.read_bytes().startswith(before + b"\n")
    assert ("Use port 8080." in transcript.sent, "blue" in transcript.sent) == (True, True)


def test_other_line_ends_and_a_bom_change_nothing(transcript):
    clean = transcript.messages
    transcript.path.write_bytes(
        b"\xef\xbb\xbf" + transcript.path.read_bytes().replace(b"\n", b"\r\n\r\n")
    )
    assert transcript.messages == clean


def test_a_cycle_of_parents_ends(transcript):
    rewrite(transcript, lambda row: row | {"parentUuid": row.get("parentUuid") or transcript.leaf})
    assert shown_texts(opened())[0] == "Use port 8080."


@pytest.mark.parametrize("field", ["type", "uuid", "parentUuid", "message", "cwd", "sessionId"])
@pytest.mark.parametrize("value", [None, 7, [[]], {"content": [{"type": "text", "text": 1}, 2]}])
def test_a_field_of_the_wrong_type_is_no_bug(transcript, field, value):
    rewrite(transcript, lambda row: row | {field: value} if row["type"] == "user" else row)
    assert ctxls("list", "--all").status == 0
    ran = ctxls("check", transcript.path)
    assert ran.status in (0, 1) or transcript.path.name in ran.err


@pytest.mark.parametrize("name", ["../../escape", "$(touch pwned)", "--help", "a\x00b"])
def test_a_hostile_id_is_refused(transcript, project, name):
    rewrite(transcript, lambda row: row | {"sessionId": name})
    copy = transcript.path.rename(project / "copy.jsonl")
    ran = ctxls("open", copy)
    assert (ran.status, "an ID that Claude Code would not give" in ran.err) == (2, True)


@pytest.mark.parametrize("place", ["../../../escape", "/x/$(touch pwned); `id`\n", "/a\x00b", ".."])
def test_a_hostile_project_stays_text(transcript, project, private_home, place):
    rewrite(transcript, lambda row: row | {"cwd": place})
    copy = transcript.path.rename(project / "copy.jsonl")
    assert guarded_edit(opened(copy), "green", "blue").succeeded
    before = contents(project.parent)
    resume = written_back(copy).out.splitlines()[-1].partition("To resume: ")[2]
    assert shlex.split(resume) == ["claude", "--resume", transcript.id]
    made = [path for path, data in contents(private_home / "home").items() if data]
    assert (made, contents(project.parent)) == ([transcript.path], before)
    assert ctxls("list", "--all").status == ctxls("show", copy).status == 0


def test_a_title_cannot_steer_the_terminal(transcript):
    transcript.append({"type": "custom-title", "customTitle": "\x1b[2J\x9bTitle\r\nline\u202e"})
    for said in (ctxls("list").out, ctxls("show").err):
        assert ("Title" in said, set(said) & set("\x1b\x9b\r\u202e")) == (True, set())


@posix_only
def test_bad_transcripts_and_stores_hide_no_other(transcript):
    folder, home = transcript.path.parent, Path.home()
    (folder / "binary.jsonl").write_bytes(bytes(range(256)) * 100)
    (folder / "deep.jsonl").write_text("[" * 100_000)
    (folder / "empty.jsonl").touch()
    (folder / "folder.jsonl").mkdir()
    (folder / "loop.jsonl").symlink_to("loop.jsonl")
    os.mkfifo(folder / "fifo.jsonl")
    for path in (home / ".codex/state_5.sqlite", home / ".local/share/opencode/opencode.db"):
        path.parent.mkdir(parents=True)
        path.write_bytes(b"no database" * 100)
    assert [each["agent_id"] for each in listed("--all")["saved"]] == [transcript.id]
    for name in ("binary", "deep", "empty", "folder", "loop", "fifo"):
        ran = ctxls("open", folder / f"{name}.jsonl")
        assert (ran.status, f"{name}.jsonl" in ran.err) == (2, True)


@pytest.mark.parametrize("statement", ["BEGIN EXCLUSIVE", "CREATE TABLE session (novel)"])
def test_a_locked_or_newer_database_is_named_and_hides_no_other(transcript, statement, caplog):
    (path := Path.home() / ".local/share/opencode/opencode.db").parent.mkdir(parents=True)
    connection = sqlite3.connect(path, isolation_level=None)
    connection.execute(statement)
    assert [each["agent_id"] for each in listed()["saved"]] == [transcript.id]
    connection.close()
    assert caplog.text.count("opencode.db") == 1


def opencode_database(*sessions):
    (path := Path.home() / ".local/share/opencode/opencode.db").parent.mkdir(parents=True)
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("CREATE TABLE session (id, parent_id, directory, title, time_updated)")
        connection.executemany("INSERT INTO session VALUES (?1, ?2, '/', ?1, 1)", sessions)
    return path


def test_sub_agents_that_are_their_own_ancestors_are_listed():
    opencode_database(
        ("ses_a", "ses_a"), ("ses_d", "ses_b"), ("ses_b", "ses_c"), ("ses_c", "ses_b")
    )
    assert sorted(re.findall(r"ses_(\w)", ctxls("list", "--all").out)) == [*"abcd"]


def test_a_database_without_a_conversation_is_no_live_file():
    ran = ctxls("open", opencode_database(("../hostile", None)))
    assert (ran.status, "holds no conversation" in ran.err) == (2, True)


@pytest.mark.parametrize(
    ("agent", "header"),
    [
        ("Codex", {"type": "session_meta", "payload": {"id": "$(touch pwned)"}}),
        ("Pi", {"type": "session", "id": "../../escape"}),
    ],
)
def test_another_agents_hostile_id_is_refused(agent, header, project):
    (path := project / "copy.jsonl").write_text(f"{json.dumps(header)}\n")
    assert f"an ID that {agent} would not give" in ctxls("open", path).err


@posix_only
def test_nothing_is_written_through_a_link_out_of_the_store(transcript, project):
    outside = transcript.path.rename(project / "outside.jsonl")
    transcript.path.symlink_to(outside)
    before = outside.read_bytes()
    assert guarded_edit(opened(), "green", "blue").succeeded
    ran = ctxls("write-back")
    assert (ran.status, "outside the agent's store" in ran.err) == (1, True)
    assert (outside.read_bytes(), transcript.path.is_symlink()) == (before, True)


@posix_only
def test_a_transcript_over_the_limit_is_listed_and_refused(transcript):
    os.truncate(transcript.path, MAX_TRANSCRIPT_BYTES + 1)
    ran = ctxls("open")
    assert (ran.status, "over the limit of 2 GiB" in ran.err) == (2, True)
    assert (len(listed()["saved"]), listed()["contexts"]) == (1, [])
    transcript.path.unlink()


def test_a_deleted_transcript_leaves_the_live_file_readable(transcript):
    assert guarded_edit(live := opened(), "green", "blue").succeeded
    transcript.path.unlink()
    assert "the sky is blue" in json.dumps(shown_texts(live))
    assert "has no saved conversation" in ctxls("write-back").err
