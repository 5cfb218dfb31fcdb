"""`ctxls session`."""

import json
import subprocess
import sys

import pytest

from ctxls.engine import Session
from engine.conversations import each_document, note, proposal, spoil, started, texts
from support.commands import ctxls
from support.messages import assistant, log_rows, user, write_log


def session_command(*arguments, input=""):
    return ctxls("session", *arguments, input=input)


def lines(*messages):
    return "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in messages)


@pytest.mark.parametrize(
    ("document", "name"), [("text", "context.txt"), ("structured", "CONTEXT.json")]
)
def test_a_round(tmp_path, document, name):
    directory, messages = tmp_path / "ma séance", [user("Où ?\u2028\x1b"), assistant("Là.")]
    made = session_command("new", directory, "--document", document, "--window", 8000)
    assert made == (0, f"{directory / 'clm' / name}\n", "")
    typed = "\ufeff" + lines(*messages).replace("\n", "\r\n \r\n")
    assert session_command("append", directory, input=typed) == (0, "", "")
    request = session_command("next", directory).json
    assert request == {"revision": 1, "tokens": request["tokens"], "messages": messages}
    audit = session_command("audit", directory).out
    assert "\x1b" not in audit + session_command("view", directory).out
    assert list(map(json.loads, audit.splitlines())) == messages
    status = session_command("status", directory).json
    assert (status["state"], status["tokens"], status["limit"]) == (
        "accepted",
        request["tokens"],
        6000,
    )
    assert name in session_command("prompt", directory).json["prompt"]
    assert session_command("new", directory).status == 2


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"role": "user",', "Line 3 of the input is not JSON"),
        ('{"role": "robot", "content": "Beep."}', "Line 3 of the input: Not a valid message"),
        ("[]", "Line 3 of the input: Not a valid message"),
        ("[" * 100_000, "Line 3 of the input is not JSON"),
        ('{"role": "user", "content": "", "cost": NaN}', "Message 2 of 2"),
    ],
    ids=range(5),
)
def test_bad_input_is_named_and_appends_nothing(tmp_path, line, cause):
    session = Session.create(tmp_path)
    ran = session_command("append", tmp_path, input=lines(user("Good.")) + "\n" + line)
    assert (ran.status, session.audit()) == (2, [])
    assert cause in ran.err


@pytest.mark.parametrize("encoding", ["utf-16", "latin-1"])
def test_input_in_another_encoding(tmp_path, encoding):
    Session.create(tmp_path)
    command = [sys.executable, "-m", "ctxls", "session", "append", tmp_path]
    ended = subprocess.run(command, input=lines(user("é")).encode(encoding), capture_output=True)
    assert ended.returncode == 2
    assert b"Line 1 of the input is not UTF-8" in ended.stderr


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ([], 1),
        (["--document", "structured"], 0),
        (["--document", "structured", "--on-invalid", "stop"], 1),
    ],
)
def test_an_invalid_file(tmp_path, options, status):
    session_command("new", tmp_path, *options)
    session_command("append", tmp_path, input=lines(user("One.")))
    session_command("next", tmp_path)
    spoil(Session.open(tmp_path))
    appended = session_command("append", tmp_path, input=lines(assistant("Two.")))
    assert (appended.status, appended.err[:8]) == (0, "warning:")
    assert ", line " in session_command("status", tmp_path).json["problem"]
    ran = session_command("next", tmp_path)
    assert (ran.status, bool(ran.out), ", line " in ran.err) == (status, not status, True)


@each_document
def test_instructions_and_tools_count(tmp_path, document):
    started(tmp_path, user("Hi."), document=document, window=1000)
    (tmp_path / "prompt.md").write_text("word " * 400)
    (tmp_path / "tools.json").write_text(json.dumps([{"description": "word " * 400}]))
    options = ["--instructions", tmp_path / "prompt.md", "--tools", tmp_path / "tools.json"]
    assert session_command("next", tmp_path, *options[:2]).json["tokens"] > 500
    ran = session_command("next", tmp_path, *options)
    assert (ran.status, "over the budget of 750" in ran.err) == (1, True)
    assert session_command("next", tmp_path, "--tools", tmp_path / "prompt.md").status == 2


def test_propose_and_reset(tmp_path):
    session = started(tmp_path, user("One."), document="structured")
    arguments = "\ufeff" + json.dumps(proposal(session, note("Noted.")), indent=2)
    assert session_command("propose", tmp_path, input=arguments).json["staged"]
    again = session_command("propose", tmp_path, input=arguments)
    assert (again.status, again.json["reason"]) == (1, "proposal already pending")
    assert texts(session_command("next", tmp_path).json["messages"]) == ["One.", "Noted."]
    assert session_command("reset", tmp_path).status == 0
    assert texts(session_command("next", tmp_path).json["messages"]) == ["One."]


def test_a_text_session_refuses_them(tmp_path):
    started(tmp_path, user("One."))
    assert session_command("reset", tmp_path).status == 1
    assert session_command("propose", tmp_path, input="{}").status == 1


def test_settings_can_disable_a_session(tmp_path):
    (tmp_path / "settings.json").write_text('{"clm": {"enabled": false}}')
    made = session_command("new", tmp_path, "--settings", tmp_path / "settings.json")
    assert (made.status, made.out, "no live file" in made.err) == (0, "", True)
    assert not session_command("status", tmp_path).json["enabled"]


def test_a_log_with_broken_lines_is_taken_with_a_warning(tmp_path):
    header, first, second = log_rows("s", [user("One."), assistant("Two.")])
    log = tmp_path / "log.jsonl"
    text = lines(header, first) + "garbage\n\n" + lines(second) + '{"type": "mess'
    log.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    made = session_command("new", tmp_path, "--from-log", log)
    assert made.status == 0
    assert "skipped 1 unreadable line" in made.err
    assert made.err.endswith(": 3\n")
    assert texts(Session.open(tmp_path).audit()) == ["One.", "Two."]


def test_a_log_without_messages_is_taken_with_a_warning(tmp_path):
    made = session_command("new", tmp_path, "--from-log", write_log(tmp_path / "log.jsonl", []))
    assert (made.status, "holds no message" in made.err) == (0, True)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (None, "missing"),
        (b"", "not a Prime Agent or Pi log"),
        (b"\x89PNG\r\n\x1a\n", "not a Prime Agent or Pi log"),
        (lines(user("Bare.")).encode(), "session append"),
        (lines(*log_rows("s", [user("Hi.")])).encode("utf-16"), "UTF-8"),
        (lines(*log_rows("s", [user("Hi.") | {"cost": float("nan")}])).encode(), "JSON"),
    ],
    ids=range(6),
)
def test_an_odd_log_makes_no_session(tmp_path, data, cause):
    if data is not None:
        (tmp_path / "log").write_bytes(data)
    made = session_command("new", tmp_path / "new", "--from-log", tmp_path / "log")
    assert (made.status, made.out, (tmp_path / "new").exists()) == (2, "", False)
    assert cause in made.err


def test_other_commands_load_neither_the_engine_nor_pydantic():
    code = "import sys, ctxls.cli.app; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "ctxls.cli.session" in loaded
    assert not {"ctxls.engine", "pydantic"}.intersection(loaded)
