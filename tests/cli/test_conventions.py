"""What all commands share: finding the context, exit statuses, help and completion."""

import os
import re

import pytest

from ctxls.cli import session as session_commands
from ctxls.cli.app import app
from ctxls.engine import Session
from support.commands import ctxls, ctxls_process, shown_texts
from support.messages import user, write_log


def made_in(project, directory, prompt, modified):
    session = Session.create(directory, project=str(project), messages=[user(prompt)])
    os.utime(session.path, (modified, modified))
    return session


@pytest.mark.parametrize("document", ["text", "structured"])
def test_a_live_file_and_its_directory_stand_for_each_other(tmp_path, document):
    session = Session.create(tmp_path / "my séance", document=document, messages=[user("Hi.")])
    assert ctxls("session", "next", session.path).status == 0
    for place in (session.path, session.path.parent, session.path.parents[1]):
        assert shown_texts(place) == ["Hi."]
        assert ctxls("check", place).out.startswith(f"{session.path}: unchanged")
        assert ctxls("session", "status", place).json["path"] == str(session.path)
    session.path.unlink()
    assert ctxls("log", session.path.parents[1], "--format", "json").json["revisions"]


def test_the_default_is_the_newest_context_of_the_innermost_project(tmp_path, monkeypatch):
    project = tmp_path / "project"
    (project / "source").mkdir(parents=True)
    made_in(project, tmp_path / "a", "Older.", 1000)
    wanted = made_in(project, tmp_path / "b", "Wanted.", 2000)
    made_in(tmp_path, tmp_path / "c", "Outer.", 3000)
    made_in(tmp_path / "other", tmp_path / "d", "Other.", 4000)
    for directory in (project, project / "source"):
        monkeypatch.chdir(directory)
        for command in (["show"], ["check"], ["log"], ["diff"], ["session", "view"]):
            ran = ctxls(*command)
            assert (ran.status, ran.err) == (0, f"Using {wanted.path}\n")
    assert "+Wanted." in ctxls("diff", "0", "1", "--format", "json").json["lines"]
    assert ctxls("reapply").status == 2


def test_without_a_context_of_this_project_none_is_guessed(tmp_path, monkeypatch):
    made_in(tmp_path / "other", tmp_path / "a", "Other.", 1000)
    monkeypatch.chdir(tmp_path)
    ran = ctxls("show")
    assert (ran.status, ran.out) == (2, "")
    assert "`ctxls list --all`" in ran.err


def test_a_warning_fails_only_on_request(tmp_path):
    path = tmp_path / "context.txt"
    path.write_text("[[CTX_TURN 1 role=system]]\nKeep the API.\n")
    assert "would be accepted" in ctxls("check", path).out
    assert [ctxls("check", path, *more).status for more in ([], ["--fail-on=warning"])] == [0, 1]
    path.write_text("[[CTX_TURN 1 role=user]]\nKeep the API.\n")
    assert ctxls("check", path, "--fail-on", "warning").status == 0


@pytest.mark.parametrize("command", ["check", "show"])
def test_a_log_is_not_taken_for_a_live_file(tmp_path, command):
    ran = ctxls(command, write_log(tmp_path / "log.jsonl", [user("Hi.")]))
    assert (ran.status, "log.jsonl" in ran.out, "session" in ran.out) == (0, False, False)
    (tmp_path / "other.jsonl").write_text('{"level": "info"}\n')
    ran = ctxls(command, tmp_path / "other.jsonl")
    assert (ran.status, ran.out) == (2, "")
    assert "neither a live file nor a transcript" in ran.err


def test_a_save_reports_in_json_or_in_one_sentence(session, tmp_path):
    base, draft = tmp_path / "base", tmp_path / "draft"
    base.write_text(session.path.read_text())
    save = ("save", session.path, "--from", draft, "--base", base)
    draft.write_text(base.read_text().replace("8080", "9090"))
    assert ctxls(*save).out.startswith("Saved")
    draft.write_text(base.read_text().replace("8080", "7070"))
    ran = ctxls(*save, "--format", "json")
    assert (ran.status, ran.json["status"], ran.json["succeeded"]) == (1, "conflict", False)


def names_in(group):
    return [each.name or each.callback.__name__ for each in group.registered_commands]


def test_help_shows_no_python_type():
    nested = (["session", name] for name in names_in(session_commands.app))
    for command in [[], ["session"], *([name] for name in names_in(app)), *nested]:
        ran = ctxls(*command, "-h")
        assert (ran.status, ran.out[:6]) == (0, "Usage:")
        assert not re.search(r"<(bool|str|int|path|list)", ran.out), ran.out


def test_the_shell_completes_a_command_and_an_option():
    def completed(words):
        asking = {"_CTXLS_COMPLETE": "complete_bash", "COMP_WORDS": words}
        ran = ctxls_process(env={**os.environ, **asking, "COMP_CWORD": str(words.count(" "))})
        return ran.out.split(), ran.err

    assert completed("ctxls che") == (["check"], "")
    assert completed("ctxls show --rev") == (["--revision"], "")
