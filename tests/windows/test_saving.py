"""The guarded save, the language server and a write-back."""

import _winapi
import json
import time
from pathlib import Path

import pytest

from ctxls.engine import Session
from ctxls.store.flow_file import Flow, FlowFile
from support.files import guarded_edit, read, write
from support.messages import assistant, user
from support.transcripts import ClaudeTranscript
from support.wire import Wire


@pytest.fixture
def session():
    session = Session.create(Path.cwd())
    session.append(user("Use port 8080."), assistant("I will."))
    return session


def sent(session):
    return json.dumps(session.next_request().messages, ensure_ascii=False)


def on_first_wait(monkeypatch, action):
    """Stands for another process, which is done with a file while this one waits for it."""
    sleep, actions = time.sleep, [action]
    monkeypatch.setattr(
        time, "sleep", lambda seconds: actions.pop()() if actions else sleep(seconds)
    )
    return actions


def test_a_draft_from_notepad_is_merged_with_what_the_agent_added(run, session):
    base = write(Path("base.txt"), read(session.path))
    notepad = "\ufeff" + read(base).replace("8080", "9090 ✓").replace("\n", "\r\n")
    session.append(user("Go on."))
    run("save", session.path, "--from", write(Path("draft.txt"), notepad), "--base", base)
    request = sent(session)
    assert ("9090 ✓" in request, "Go on." in request, "\\r" in request) == (True, True, False)


def test_a_save_waits_for_a_program_that_has_the_file_open(session, monkeypatch):
    with session.path.open("rb") as scanner:
        not_done = on_first_wait(monkeypatch, scanner.close)
        assert guarded_edit(session.path, "8080", "9090").succeeded
    assert (not_done, "9090" in sent(session)) == ([], True)


def test_a_pause_holds_while_its_file_is_being_replaced(session, monkeypatch):
    file = FlowFile(session.path)
    file.update(lambda _: Flow(paused=True))
    # A rename has the file open with the right to delete it, which a reader does not share.
    delete, share_all = 0x10000, 7
    renaming = _winapi.CreateFile(str(file.path), delete, share_all, 0, _winapi.OPEN_EXISTING, 0, 0)
    not_done = on_first_wait(monkeypatch, lambda: _winapi.CloseHandle(renaming))
    assert (file.read().paused, not_done) == (True, [])


def test_the_server_checks_and_saves_a_buffer(launcher, session):
    # VS Code spells a drive in lower case, and escapes its colon.
    uri = session.path.as_uri().replace("file:///Z:", "file:///z%3A")
    with Wire([launcher, "serve"]) as wire:
        wire.initialize()
        wire.open(uri, read(session.path))
        wire.change(uri, 2, 1, 0, 0, "[[CTX_IMAGE x]]\n")
        assert [each["code"] for each in wire.diagnostics(uri)] == ["malformed-image"]
        wire.change(uri, 3, 1, 0, 15, "Écoute.")
        session.append(user("Go on."))
        save = {"command": "ctxls.save", "arguments": [{"uri": uri}]}
        assert wire.request("workspace/executeCommand", save)["status"] == "merged"
        wire.request("shutdown", None)
        wire.notify("exit", None)
        assert wire.process.wait() == 0
    assert ("Écoute." in sent(session), "Go on." in sent(session)) == (True, True)


def test_a_saved_conversation_is_repaired_and_the_repair_undone(run):
    saved = ClaudeTranscript(Path.cwd()).prompt("Use port 8080.")
    saved.call("type notes", "the sky is green").reply("It is set.")
    before = saved.path.read_bytes()
    assert [each["agent_id"] for each in json.loads(run("list", "--format", "json"))["saved"]] == [
        saved.id
    ]
    path = Path(run("open", saved.id).splitlines()[0])
    assert guarded_edit(path, "green", "blue").succeeded
    assert f"claude --resume {saved.id}" in run("write-back", saved.id)
    assert ("blue" in saved.sent, saved.path.read_bytes().startswith(before)) == (True, True)
    run("write-back", saved.id, "--undo")
    assert "green" in saved.sent
