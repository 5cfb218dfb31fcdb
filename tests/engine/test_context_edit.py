"""The `context_edit` tool, its receipts and its lock."""

import json

import jsonschema
import pytest

from ctxls.engine import InvalidContextError, Session, UnsupportedOperationError
from ctxls.engine.prompts import RECEIPT
from ctxls.hosts.engine import STAGED_PROPOSAL
from ctxls.hosts.session_files import SessionFiles
from ctxls.store import history_caps
from ctxls.store.ledger import Ledger
from engine.conversations import (
    call,
    calling,
    edit_exchange,
    note,
    proposal,
    published,
    result,
    reword,
    sent,
    spoil,
    started,
    texts,
)
from support.files import contents, guarded_edit, publish, read
from support.messages import assistant, exchange, user

LOCKED = "consecutive edit-only proposal"


@pytest.fixture
def session(tmp_path):
    return started(tmp_path, user("One."), assistant("Two."), document="structured")


def add_note(session, text, *more_blocks):
    return edit_exchange(session, text, proposal(session, note(text)), *more_blocks)


def test_the_schema_is_plain_and_strict(session):
    (tool,) = session.tools
    validator = jsonschema.Draft202012Validator(tool["parameters"])
    validator.check_schema(tool["parameters"])
    assert tool["name"] == "context_edit"
    assert not any(key in json.dumps(tool) for key in ("$ref", "oneOf", "discriminator"))
    assert validator.is_valid(proposal(session, note("A."), {"op": "delete", "unit": "u0"}))
    assert not validator.is_valid(proposal(session))
    assert not validator.is_valid(proposal(session, {"op": "delete", "unit": "u0", "why": "old"}))


def test_a_text_session_has_no_such_tool(tmp_path):
    session = Session.create(tmp_path)
    assert session.tools == []
    with pytest.raises(UnsupportedOperationError):
        session.context_edit({})


def test_a_proposal_is_staged_and_not_yet_applied(session, tmp_path):
    before = published(session)
    proposed = session.context_edit(proposal(session, note("Noted.")))
    assert proposed.staged
    assert "not yet applied" in proposed.text
    staged = published(session)
    assert staged["units"].pop() == {"kind": "note", "id": "new:n", "text": "Noted."}
    assert staged == before
    assert texts(session.snapshot().messages) == ["One.", "Two."]
    assert sent(Session.open(tmp_path)) == ["One.", "Two.", "Noted."]


@pytest.mark.parametrize(
    ("reason", "prepare"),
    [
        ("proposal already pending", lambda s: s.context_edit(proposal(s, note("Theirs.")))),
        ("file edit pending", lambda s: reword(s, "Two.", "Theirs.")),
    ],
)
def test_a_refused_call_changes_nothing(session, tmp_path, reason, prepare):
    prepare(session)
    before = contents(tmp_path)
    refused = session.context_edit(proposal(session, note("Mine.")) | {"generation": "stale"})
    assert (refused.staged, refused.reason) == (False, reason)
    assert session.context_edit({"operations": []}).reason == "validation failed"
    assert contents(tmp_path) == before
    assert sent(session)[-1] == "Theirs."


def test_white_space_is_a_pending_edit_but_a_bom_is_not(session):
    text, arguments = read(session.path), proposal(session, note("Noted."))
    publish(session.path, text + " ")
    assert session.context_edit(arguments).reason == "file edit pending"
    session.path.unlink()
    assert session.context_edit(arguments).reason == "mirror I/O or unsupported input"
    publish(session.path, "\ufeff" + text)
    assert session.context_edit(arguments).staged


def test_there_is_nothing_to_edit_before_the_first_request(tmp_path):
    session = Session.create(tmp_path, document="structured", messages=[user("One.")])
    arguments = {"generation": "none", "operations": [note("Noted.")]}
    assert session.context_edit(arguments).reason == "no active snapshot"


def test_an_edit_only_exchange_becomes_one_receipt_that_later_ones_replace(session):
    add_note(session, "A.", {"type": "thinking", "thinking": "Tidy."}, user(" \n")["content"][0])
    assert session.next_request().messages[2:] == [user("A."), user(RECEIPT)]
    session.append(user("Go on."))
    session.next_request()
    add_note(session, "B.")
    assert sent(session)[2:] == ["A.", "Go on.", "B.", RECEIPT]
    assert RECEIPT not in texts(session.audit())
    assert len(session.audit()) == 7


@pytest.mark.parametrize("block", [{"type": "text", "text": "Tidying."}, call("other")])
def test_a_mixed_exchange_stays_whole_and_sets_no_lock(session, block):
    add_note(session, "A.", block)
    assert session.next_request().messages[3:] == session.audit()[2:]
    assert add_note(session, "B.").staged


def test_failed_and_nested_calls_stay_whole(session):
    assert not edit_exchange(
        session, "bad", proposal(session, {"op": "delete", "unit": "u9"})
    ).staged
    assert session.next_request().messages == session.audit()
    session.append(calling(call("outer", "script")))
    assert session.context_edit(proposal(session, note("A."))).staged
    session.append(result("outer", "Done.", "script"))
    assert session.next_request().messages[-2:] == session.audit()[-2:]


@pytest.mark.parametrize(
    "unlock",
    [
        lambda session: session.append(user("Go on.")),
        lambda session: session.append(assistant("Going on.")),
        lambda session: session.append(*exchange("work", "Done.")),
        lambda session: session.reset(),
        lambda session: session.compact([user("Summary.")]),
    ],
)
def test_consecutive_proposals_are_locked_out(session, tmp_path, unlock):
    add_note(session, "A.")
    for attempt in ("B.", "C."):
        session.append({"role": "custom", "customType": "clock", "content": "Noon."})
        session.next_request()
        assert add_note(Session.open(tmp_path), attempt).reason == LOCKED
    unlock(session)
    assert add_note(session, "D.").staged


def test_a_rejection_does_not_clear_the_lock(session):
    add_note(session, "A.")
    session.next_request()
    spoil(session)
    assert session.next_request().notice
    assert add_note(session, "B.").reason == LOCKED


def test_a_save_over_a_staged_proposal_is_rejected_with_it(session):
    add_note(session, "A.")
    assert not guarded_edit(session.path, "One.", "Mine.").succeeded
    publish(session.path, read(session.path) + "\n")
    request = session.next_request()
    assert request.messages == session.audit()
    assert session.status().reason == "staged proposal changed"
    assert add_note(session, "B.").reason == LOCKED


def test_a_session_that_stops_takes_the_changed_file_at_the_next_try(tmp_path):
    session = started(tmp_path, user("One."), document="structured", on_invalid="stop")
    session.context_edit(proposal(session, note("A.")))
    reword(session, "One.", "Mine.")
    with pytest.raises(InvalidContextError, match="staged proposal changed"):
        session.next_request()
    assert sent(session) == ["Mine.", "A."]
    assert session.status().state == "accepted"


@pytest.mark.parametrize("is_changed", [True, False])
def test_pruning_does_not_change_the_verdict(session, monkeypatch, is_changed):
    add_note(session, "A.")
    monkeypatch.setattr(history_caps, "MAX_PINS", 1)
    with Ledger(SessionFiles(session.path.parent).ledger).writing() as transaction:
        assert transaction.text(transaction.pinned(STAGED_PROPOSAL)) == read(session.path)
        transaction.pin("newer", transaction.latest().blocks)
        history_caps.prune_drafts(transaction)
        assert transaction.pinned(STAGED_PROPOSAL) is None
    assert not guarded_edit(session.path, "One.", "Mine.").succeeded
    if is_changed:
        reword(session, "One.", "Mine.")
    assert (RECEIPT in sent(session)) is not is_changed
