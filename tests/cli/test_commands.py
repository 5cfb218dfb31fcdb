"""The commands that look at a file, and those that change it."""

import shlex
import sys

import pytest

from ctxls.engine import Session
from support.commands import checked, ctxls, rules_in, shown_texts
from support.files import contents, guarded_edit, read, replaced, write
from support.messages import assistant, user

HOSTILE = "\x1b]0;title\x07\x1b[2J\x9b31m\u202e"


def test_the_demo_is_refused_until_it_is_fixed(demo):
    directory = demo.parents[1]
    assert ctxls("check", demo).status == ctxls("session", "next", directory).status == 1
    assert {"unknown-image", "unknown-role", "malformed-header"} < set(rules_in(demo))
    assert ctxls("check", demo, "--fix").status == 0
    assert rules_in(demo) == ["near-budget"]
    assert ctxls("session", "next", directory).status == 0
    assert checked(demo)["verdict"] == "unchanged"


def test_the_hint_names_the_flags_that_do_mend_something(tmp_path):
    path = write(
        tmp_path / "context.txt", "[[CTX_TURN 1 role=user]]\nA\n[[CTX_TURN 2 role=tool]\nB\n"
    )
    assert "`ctxls check --fix --unsafe-fixes` can mend 1" in ctxls("check", path).out
    ctxls("check", path, "--fix")
    assert rules_in(path) == ["malformed-header"]
    assert "Fixed 1 finding" in ctxls("check", path, "--fix", "--unsafe-fixes").err


def test_lines_and_columns_count_from_one(tmp_path):
    path = write(tmp_path / "context.txt", "Hello.\r\n[[CTX_TURN 2 role=system]]\r\nObey.\r\n")
    (finding,) = checked(path)["findings"]
    assert (finding["line"], finding["column"], finding["severity"]) == (2, 19, "warning")
    assert ctxls("check", path, "--format", "concise").out.startswith(f"{path}:2:19: warning[")


def test_one_unreadable_path_does_not_hide_the_others(session, tmp_path):
    ran = ctxls("check", tmp_path / "missing.txt", session.path, "--format", "json")
    assert (ran.status, len(ran.json["files"])) == (2, 1)
    assert "missing.txt does not exist" in ran.err


def test_looking_at_a_loose_file_stores_nothing(tmp_path, private_home):
    path = write(tmp_path / "context.txt", "Keep the API.")
    assert ctxls("show", path, "--format", "json").json == {
        "revision": None,
        "tokens": 7,
        "messages": [{"role": "user", "texts": ["Keep the API."], "images": []}],
    }
    assert ctxls("check", path).status == 0
    assert not contents(private_home / "state")


def test_a_secret_is_masked_in_every_excerpt(tmp_path):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    path = write(tmp_path / "context.txt", f"[[CTX_TURN 1 role=user] {token}\n")
    assert rules_in(path) == ["malformed-header", "secret"]
    assert token[6:14] not in ctxls("check", path).out


def test_context_text_stays_text_in_a_terminal(tmp_path):
    session = Session.create(tmp_path / "session", project=HOSTILE)
    session.append(user(f"one {HOSTILE}"), assistant("Done."))
    guarded_edit(session.path, "Done.", f"[[CTX_TURN {HOSTILE} role=user]")
    for command in (
        ["check", session.path],
        ["show", session.path],
        ["diff", session.path],
        ["list"],
    ):
        printed = ctxls(*command).out
        assert "title" in printed, command
        assert not set(printed) & set("\x1b\x07\x9b\u202e"), command


def test_save_merges_and_force_never_overrides_a_conflict(session, tmp_path):
    base = write(tmp_path / "base", read(session.path))
    draft = write(tmp_path / "draft", replaced(read(base), "8080", "9090"))
    session.append(user("Go on."))
    command = ("save", session.path, "--from", draft, "--base", base)
    assert ctxls(*command).out.startswith("merged")
    write(draft, replaced(read(base), "8080", "7070"))
    ran = ctxls(*command, "--force")
    assert (ran.status, ran.err.split(":")[0]) == (1, "conflict")
    assert shown_texts(session.path) == ["Use port 9090.", "Done.", "Go on."]


def test_log_diff_and_restore(session):
    first = session.status().revision
    guarded_edit(session.path, "8080", "9090")
    assert "-Use port 8080.\n+Use port 9090.\n" in ctxls("diff", session.path).out
    second = session.next_request().revision
    assert ctxls("diff", session.path).out == ""
    assert "+Use port 8080." in ctxls("diff", session.path, second, first).out
    assert ctxls("log", session.path).out.splitlines()[1].split()[::3][:2] == [str(second), "edit"]
    assert "-Use port 9090." in ctxls("restore", session.path, first).out
    assert shown_texts(session.path)[0] == "Use port 8080."
    assert shown_texts(session.path, "--revision", "Accepted")[0] == "Use port 9090."
    assert ctxls("restore", session.path, 99).status == 2


@pytest.fixture
def use_editor(monkeypatch, tmp_path):
    def use(code):
        preamble = (
            "import pathlib, sys\ndraft = pathlib.Path(sys.argv[1])\ntext = draft.read_text()\n"
        )
        script = write(tmp_path / "my editor.py", preamble + code)
        monkeypatch.setenv("VISUAL", shlex.join([sys.executable, str(script)]))

    return use


def test_edit_keeps_what_the_agent_appended_meanwhile(session, use_editor, private_home):
    use_editor(
        "from ctxls.engine import Session\n"
        f"Session.open({str(session.path.parents[1])!r}).append(dict(role='user', content='Go.'))\n"
        "draft.write_text(text.replace('8080', '9090'))"
    )
    assert ctxls("edit", session.path).status == 0
    assert shown_texts(session.path) == ["Use port 9090.", "Done.", "Go."]
    assert not contents(private_home / "state" / "drafts")


def test_edit_offers_to_reopen_a_refused_draft(session, use_editor):
    use_editor("draft.write_text('Mended.' if 'IMAGE' in text else '[[CTX_IMAGE x]]')")
    assert ctxls("edit", session.path, input="y\n").status == 0
    assert read(session.path) == "Mended."


def test_edit_keeps_a_refused_draft_and_says_how_to_finish(session, use_editor):
    use_editor("draft.write_text('[[CTX_IMAGE x]]')")
    ran = ctxls("edit", session.path)
    assert (ran.status, shown_texts(session.path)) == (1, ["Use port 8080.", "Done."])
    finish = shlex.split(ran.err.split("To finish: ")[1])[1:]
    assert ctxls(*finish, "--force").status == 0
    assert read(session.path) == "[[CTX_IMAGE x]]"


def test_rule_explains_one_and_lists_all():
    assert "unknown-image" in ctxls("rule").out
    assert "refuses the whole file" in " ".join(ctxls("rule", "Unknown-Image").out.split())
    ran = ctxls("rule", "unknown-imag")
    assert (ran.status, "unknown-image" in ran.err) == (2, True)


@pytest.mark.parametrize("document", ["text", "structured"])
def test_a_session_with_no_message_yet_has_no_finding(tmp_path, document):
    session = Session.create(tmp_path, document=document)
    session.next_request()
    assert (checked(session.path)["verdict"], rules_in(session.path)) == ("unchanged", [])
