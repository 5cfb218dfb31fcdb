"""What both documents share: the view, the snapshot, the status and the checks on messages."""

import json
import stat

import pytest

from ctxls.engine import InvalidMessageError, Session, SessionError
from engine.conversations import each_document, reword, sent, spoil, started, texts
from support.commands import ctxls
from support.files import contents
from support.messages import PICTURE_ID, assistant, image, user


@each_document
def test_before_the_first_request_the_view_says_so(tmp_path, document):
    session = Session.create(tmp_path, document=document)
    with pytest.raises(SessionError, match="Send a prompt first"):
        session.snapshot()
    session.append(user("Hello."))
    assert session.view() == "No model request has been made yet.\n"


@each_document
def test_the_view_is_labelled_inert_and_has_placeholders(tmp_path, document):
    session = Session.create(tmp_path, document=document, messages=[user("\x1b[2JHi.", image())])
    revision = session.next_request().revision
    assert session.view() == (
        f"Model context, revision {revision}\n\n"
        f"[[CTX_TURN 1 role=user]]\n\\x1b[2JHi.\n[[CTX_IMAGE {PICTURE_ID}]]\n"
    )


@each_document
def test_reading_shows_neither_a_pending_edit_nor_the_audit_log(tmp_path, document):
    session = started(tmp_path, user("Original."), document=document)
    reword(session, "Original.", "Accepted.")
    revision = session.next_request().revision
    reword(session, "Accepted.", "Pending.")
    before = contents(tmp_path)
    session = Session.open(tmp_path)
    snapshot = session.snapshot()
    assert (snapshot.revision, texts(snapshot.messages)) == (revision, ["Accepted."])
    assert session.view().endswith("\nAccepted.\n")
    assert session.status().state == "pending"
    assert contents(tmp_path) == before


@each_document
def test_a_helper_result_joins_both_histories(tmp_path, document):
    session = started(tmp_path, user("Original."), document=document)
    reword(session, "Original.", "Edited.")
    session.append({"role": "custom", "customType": "refinement", "content": "Learned."})
    assert sent(session) == ["Edited.", "Learned."]
    assert texts(session.audit()) == ["Original.", "Learned."]


@each_document
def test_status_works_with_an_invalid_or_missing_file(tmp_path, document):
    session = started(tmp_path, user("word " * 80), document=document, window=4000)
    healthy = session.status()
    assert (healthy.state, healthy.problem, healthy.limit) == ("accepted", None, 3000)
    assert healthy.tokens == session.next_request().tokens > 100
    spoil(session)
    assert ", line " in session.status().problem
    session.path.unlink()
    status = session.status()
    assert "does not exist" in status.detail == status.problem
    assert status.tokens == healthy.tokens


@each_document
def test_a_hidden_command_is_only_audited(tmp_path, document):
    hidden = {"role": "bashExecution", "command": "env", "output": "PIN", "excludeFromContext": 1}
    session = started(tmp_path, user("Hello."), hidden, document=document)
    assert sent(session) == ["Hello."]
    assert b"PIN" not in session.path.read_bytes()
    assert session.audit()[1] == hidden


@pytest.mark.parametrize(
    "bad",
    [
        "text",
        [user("In a list.")],
        {"role": "user"},
        {"role": "toolResult", "content": "Whose?"},
        user("NaN") | {"cost": float("nan")},
        user("Bytes") | {"raw": b""},
        user("x" * 2000),
        user("Deep") | {"details": json.loads("[" * 200 + "]" * 200)},
    ],
)
def test_one_bad_message_refuses_all(tmp_path, monkeypatch, bad):
    monkeypatch.setattr("ctxls.engine.audit_log._MOST_MESSAGE_BYTES", 1000)
    session = Session.create(tmp_path)
    with pytest.raises(InvalidMessageError, match="Message 2 of 2"):
        session.append(user("Good."), bad)
    session.append(user("Later."))
    assert texts(session.audit()) == ["Later."]


@each_document
def test_the_caller_shares_no_object_with_the_session(tmp_path, document):
    message = user("Mine.")
    session = started(tmp_path, message, document=document)
    message["content"].clear()
    session.next_request().messages[0]["content"].clear()
    assert sent(session) == ["Mine."]


@each_document
def test_files_are_private_and_listed(tmp_path, document):
    session = started(tmp_path / "a" / "b", user("Hi."), assistant("Hello."), document=document)
    for path in tmp_path.rglob("*"):
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path
    listed = ctxls("list", "--format", "json").json["contexts"]
    assert [each["path"] for each in listed] == [str(session.path)]


def test_a_session_needs_no_state_directory(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("CTXLS_STATE_DIR", str(tmp_path / "file" / "state"))
    assert sent(started(tmp_path / "session", user("Hi."))) == ["Hi."]
