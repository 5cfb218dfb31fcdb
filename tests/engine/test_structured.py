"""Clearhead's contract: publications, file edits, fallback and baselines."""

import json

import pytest

from ctxls.engine import InvalidContextError, Session
from ctxls.formats.structured import STRUCTURED
from ctxls.formats.structured.publication import could_be_publication
from ctxls.hosts.session_files import SessionFiles
from ctxls.store.ledger import Ledger
from engine.conversations import (
    call,
    calling,
    failed,
    published,
    result,
    reword,
    rewrite,
    sent,
    spoil,
    started,
    texts,
)
from support.commands import checked, ctxls, state_of
from support.files import guarded_edit, guarded_save, publish, read
from support.messages import assistant, exchange, image, user


@pytest.fixture
def session(tmp_path):
    return started(tmp_path, user("One."), assistant("Two."), user("Three."), document="structured")


def header(session):
    value = published(session)
    return value["generation"], value["revision"]


def drafts_of(session):
    with Ledger(SessionFiles(session.path.parent).ledger).reading() as transaction:
        return [
            (each.outcome, each.reason, transaction.text(each.blocks))
            for each in transaction.drafts()
        ]


def test_only_a_boundary_publishes(tmp_path):
    session = Session.create(tmp_path, document="structured", messages=[user("One.")])
    assert (session.path.exists(), session.status().waiting) == (False, 1)
    session.next_request()
    first = read(session.path)
    session.append(assistant("Two."))
    assert read(session.path) == first


def test_generation_and_revision(session):
    generation, _ = header(session)
    session.next_request()
    assert header(session) == (generation, 2)
    rewrite(session, lambda value: None)
    session.append(*exchange("a", "Out."))
    session.next_request()
    assert header(session) == (generation, 3)
    assert could_be_publication(STRUCTURED.parse(read(session.path)))
    rewrite(session, lambda value: value["units"].pop(0))
    session.next_request()
    assert header(session)[0] != generation
    assert header(session)[1] == 1
    assert [unit["id"] for unit in published(session)["units"]] == ["u0", "u1", "u2"]


def test_an_edit_keeps_all_that_is_hidden(tmp_path):
    thought = {"type": "thinking", "thinking": "Private.", "thinkingSignature": "c2ln"}
    messages = [
        user("Look.", image()) | {"timestamp": 7},
        calling(
            thought, {"type": "text", "text": "Both.", "textSignature": "t"}, call("a"), call("b")
        ),
        result("b", "Long.", isError=True),
        result("a", "Also.", details={"code": 3}),
    ]
    session = started(tmp_path, *messages, document="structured")
    assert "Private." not in read(session.path)
    expected = json.dumps(messages)
    for old in ("Look.", "Both.", "Long."):
        reword(session, old, old.upper())
        expected = expected.replace(old, old.upper())
    assert session.next_request().messages == json.loads(expected)
    assert session.audit() == messages


def test_unseen_units_and_new_activity_follow_the_written_ones(session):
    old = published(session)
    session.append(assistant("Unseen."))
    session.next_request()
    session.append(user("New."))
    old["units"][1:] = [{"kind": "note", "id": "new:a", "text": "Noted."}]
    publish(session.path, json.dumps(old))
    expected = [user("One."), user("Noted."), assistant("Unseen."), user("New.")]
    assert session.next_request().messages == expected
    assert published(session)["units"][1]["messages"][0]["role"] == "custom"


def test_an_invalid_file_falls_back_and_its_draft_is_kept(session):
    reword(session, "One.", "Accepted.")
    session.next_request()
    spoil(session)
    draft = read(session.path)
    assert "malformed JSON" in session.append(assistant("Four.")).problem
    request = session.next_request()
    assert texts(request.messages) == ["One.", "Two.", "Three.", "Four."]
    assert "malformed JSON" in request.notice
    assert drafts_of(session) == [("rejected", "malformed JSON", draft)]
    assert (state_of(session.path), checked(session.path)["verdict"]) == ("rejected", "unchanged")

    assert session.next_request().notice is None
    assert session.status().reason == "malformed JSON"
    assert ctxls("reapply", session.path).status == 0
    assert sent(session) == ["Accepted.", "Two.", "Three.", "Four."]
    assert session.status().reason is None


def test_an_invalid_file_can_stop_the_request_instead(tmp_path):
    session = started(tmp_path, user("One."), document="structured", on_invalid="stop")
    reword(session, "One.", "Accepted.")
    session.next_request()
    good = spoil(session)
    draft = read(session.path)
    session.append(assistant("Two."))
    with pytest.raises(InvalidContextError, match=r"line \d+: .*malformed JSON"):
        Session.open(tmp_path).next_request()
    assert (read(session.path), state_of(session.path)) == (draft, "rejected")
    assert guarded_save(session.path, draft, good).succeeded
    assert sent(session) == ["Accepted.", "Two."]
    assert state_of(session.path) == "accepted"


@pytest.mark.parametrize("is_valid", [True, False])
def test_the_verdict_on_a_dropped_last_unit_is_recorded(session, is_valid):
    base, value = read(session.path), published(session)
    value["units"].pop()
    value["revision"] += not is_valid
    assert guarded_save(session.path, base, json.dumps(value), force=True).succeeded
    session.append(user("Three."))
    assert len(sent(session)) == (3 if is_valid else 4)
    outcome = "accepted" if is_valid else "rejected"
    assert (drafts_of(session)[0][0], state_of(session.path)) == (outcome, outcome)


def test_a_deleted_file_is_rejected_and_made_again(session):
    session.path.unlink()
    assert "does not exist" in session.next_request().notice
    assert len(published(session)["units"]) == 3
    assert session.status().reason == "mirror I/O or unsupported input"


def test_what_the_ledger_cannot_copy_is_set_aside(session, monkeypatch):
    monkeypatch.setattr("ctxls.store.disk.MAX_FILE_BYTES", 5000)
    publish(session.path, "x" * 6000)
    assert "over the limit" in session.next_request().notice
    (aside,) = session.path.parent.glob("CONTEXT.json.before-*")
    assert read(aside) == "x" * 6000


def nested(depth):
    return {"in": nested(depth - 1)} if depth > 1 else {}


@pytest.mark.parametrize(
    ("odd", "rules"),
    [
        ([calling(call("a"), stopReason="aborted")], []),
        ([calling(call("a"), call("b")), result("b", "Only one.")], []),
        (
            [calling(call("a"), call("a")), result("a", "1"), result("a", "2")],
            ["duplicate-call-id"],
        ),
        ([calling(call("a", zero=-0.0, big=10**400, **{"1": 1e21})), result("a", "")], []),
        ([calling(call("a", **nested(192))), calling(call("b", **nested(193)))], []),
        ([calling({"type": "toolCall", "id": "a", "name": "bare"})], []),
        ([calling(), {"role": "assistant", "content": "Plain \ud800."}], ["broken-character"]),
        ([calling(call("a")), result("a", "") | {"content": "Plain."}], []),
        (
            [
                user("Odd.", call("a"), {"type": "thinking"}),
                {"role": "branchSummary", "summary": ""},
            ],
            [],
        ),
    ],
)
def test_no_message_disables_editing(session, odd, rules):
    session.append(*odd, user("Last."))
    session.next_request()
    assert [finding["rule"] for finding in checked(session.path)["findings"]] == rules
    reword(session, "Last.", "Edited.")
    publish(session.path, read(session.path).replace("Plain", "Simple"))
    request = session.next_request()
    expected = json.dumps([*odd, user("Edited.")]).replace("Plain", "Simple")
    assert (json.dumps(request.messages[3:]), request.notice) == (expected, None)


def test_a_late_result_joins_its_call_in_a_new_generation(session):
    session.append(calling(call("a")), user("Hurry."))
    session.next_request()
    generation, _ = header(session)
    session.append(result("a", "Late."))
    messages = session.next_request().messages
    assert messages[3:] == [calling(call("a")), result("a", "Late."), user("Hurry.")]
    assert header(session)[0] != generation


def test_a_result_whose_call_was_deleted_is_an_observation(session):
    session.append(calling(call("a")))
    session.next_request()
    rewrite(session, lambda value: value["units"].pop())
    session.append(result("a", "Late."))
    assert session.next_request().messages[3:] == [user("Late.")]


@pytest.mark.parametrize("was_published", [True, False])
def test_a_failed_turn_is_cleaned_up(session, was_published):
    session.append(failed("Oops."))
    if was_published:
        session.next_request()
    assert session.discard_failed_turn()
    session.append(failed("Oops."))
    for _ in range(2):
        assert sent(session)[3:] == ["Oops."]
    session.reset()
    assert sent(session)[3:] == ["Oops."]


def test_a_reset_drops_accepted_and_pending_edits_but_keeps_the_draft(session):
    spoil(session)
    session.next_request()
    reword(session, "One.", "Accepted.")
    session.next_request()
    assert guarded_edit(session.path, "Two.", "Pending.").succeeded
    session.reset()
    assert (session.status().reason, state_of(session.path)) == (None, "overwritten")
    assert sent(session) == ["One.", "Two.", "Three."]
    assert "Pending." in drafts_of(session)[0][2]


@pytest.mark.parametrize("method", [Session.compact, Session.switch_branch])
def test_a_fresh_baseline_is_the_new_normal_input(session, method):
    summary = {"role": "compactionSummary", "summary": "So far."}
    reword(session, "Three.", "Pending.")
    session.append(assistant("Replaced."))
    method(session, [summary, user("Three.")])
    session.append(assistant("Four."))
    assert sent(session) == ["So far.", "Three.", "Four."]
    reword(session, "So far.", "Edited.")
    assert sent(session)[0] == "Edited."
    spoil(session)
    assert sent(session) == ["So far.", "Three.", "Four."]
    assert texts(session.audit()) == ["One.", "Two.", "Three.", "Replaced.", "So far.", "Four."]


def test_a_fork_starts_unedited_and_goes_its_own_way(session, tmp_path):
    reword(session, "One.", "Edited.")
    session.next_request()
    fork = session.fork(tmp_path / "fork")
    fork.append(assistant("Forked."))
    assert sent(fork) == ["One.", "Two.", "Three.", "Forked."]
    assert sent(session) == ["Edited.", "Two.", "Three."]
    assert fork.path.name == "CONTEXT.json"
