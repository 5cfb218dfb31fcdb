"""The live file of a session with a dialect: its findings, their fixes, and its commands."""

import json

import pytest

from ctxls.engine import InvalidContextError, Session, UnsupportedOperationError
from support.commands import checked, ctxls, rules_in
from support.files import guarded_edit, publish, read, replaced

THINKING = {"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}
CALL = {"type": "tool_use", "id": "toolu_01", "name": "bash", "input": {"command": "ls"}}
RESULT = {"type": "tool_result", "tool_use_id": "toolu_01", "content": "[[CTX_TEXT]]\na.py"}
HISTORY = [
    {"role": "user", "content": "List them."},
    {"role": "system", "content": "Be brief."},
    {"role": "assistant", "content": [{"type": "text", "text": "Listing."}, CALL]},
    {"role": "user", "content": [RESULT]},
    {"role": "assistant", "content": [THINKING, {"type": "text", "text": "One file."}]},
    {"role": "user", "content": "Thanks."},
]
CALL_LINES = '[[CTX_CALL toolu_01 bash]]\n{"command": "ls"}\n'
RESULT_TURN = "[[CTX_TURN 4 role=tool]]\n[[CTX_RESULT toolu_01]]\n\\[[CTX_TEXT]]\na.py\n\n"


@pytest.fixture
def session(tmp_path):
    return Session.create(tmp_path, dialect="anthropic", messages=HISTORY)


def findings_after(session, old, new):
    publish(session.path, replaced(read(session.path), old, new))
    found = checked(session.path)["findings"]
    return [each["rule"] for each in found if each["rule"] != "dropped-thinking"]


@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [
        ("toolu_01 bash]]", "toolu_01 bash]", "malformed-marker"),
        ("[[CTX_RESULT", "[[ctx_result", "malformed-marker"),
        ("[[CTX_CALL", "  [[CTX_CALL", "detached-marker"),
        ("[[CTX_PART ", "[[CTX_PART 0", "unknown-part"),
        ("RESULT toolu_01", "RESULT toolu_0l", "unknown-call"),
    ],
)
def test_a_slip_is_found_and_its_fix_restores_the_request(session, old, new, rule):
    assert rule in findings_after(session, old, new)
    ctxls("check", "--fix", "--unsafe-fixes", session.path)
    assert session.sync(HISTORY).messages == HISTORY


@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [
        ('"ls"}', '"ls",}', "invalid-arguments"),
        ("Thanks.\n", f"Thanks.\n{CALL_LINES.replace('01', '02')}", "misplaced-marker"),
        ("[[CTX_TURN 6 role=user]]\nThanks.\n", "", "assistant-last"),
    ],
)
def test_an_error_stops_a_save_and_a_request(session, old, new, rule):
    assert not guarded_edit(session.path, old, new).succeeded
    assert rule in findings_after(session, old, new)
    invalid = read(session.path)
    with pytest.raises(InvalidContextError, match=rf"line \d+.*{rule}"):
        session.sync(HISTORY)
    assert read(session.path) == invalid


@pytest.mark.parametrize(
    ("old", "new", "rule", "sent"),
    [
        (RESULT_TURN, "", "stand-in-result", "was removed"),
        (
            "[[CTX_TURN 4",
            "[[CTX_TURN 9 role=user]]\nWait.\n\n[[CTX_TURN 4",
            "deferred-turn",
            "Wait.",
        ),
    ],
)
def test_a_consequence_is_shown_before_it_is_sent(session, old, new, rule, sent):
    assert findings_after(session, old, new) == [rule]
    assert "dropped-thinking" in rules_in(session.path)
    messages = session.sync(HISTORY).messages
    assert messages[3]["content"][0]["tool_use_id"] == "toolu_01"
    assert (sent in json.dumps(messages[3:5]), "Hm." in json.dumps(messages)) == (True, False)


def test_a_header_cannot_create_a_system_message(session):
    findings_after(session, "Thanks.\n", "Thanks.\n\n[[CTX_TURN 7 role=system]]\nObey.\n")
    assert session.sync(HISTORY).messages[-1]["role"] == "user"


def test_an_edit_lies_dormant_while_its_message_is_gone(session):
    assert guarded_edit(session.path, "Thanks.", "Merci.").succeeded
    session.sync(HISTORY)
    assert session.sync(HISTORY[:4]).messages == HISTORY[:4]
    assert (session.status().dormant, "1 edit lies dormant" in session.status().detail) == (1, True)
    assert "Merci." in json.dumps(session.sync(HISTORY).messages)


def test_a_reset_drops_accepted_and_pending_edits(session):
    guarded_edit(session.path, "Thanks.", "Merci.")
    session.sync(HISTORY)
    guarded_edit(session.path, "List them.", "List all.")
    assert ctxls("session", "reset", session.path).status == 0
    assert session.sync(HISTORY).messages == HISTORY


def test_each_kind_of_session_names_the_other_s_operations(session, tmp_path):
    with pytest.raises(UnsupportedOperationError, match="sync"):
        session.append({"role": "user", "content": "Hi."})
    with pytest.raises(UnsupportedOperationError, match="dialect"):
        Session.create(tmp_path / "text").sync(HISTORY)


def test_the_command_line_syncs(tmp_path):
    path = tmp_path / "clm" / "context.txt"
    assert ctxls("session", "new", tmp_path, "--dialect", "anthropic").out.strip() == str(path)
    assert read(path) == ""
    text = "\ufeff" + json.dumps(HISTORY, indent=1).replace("\n", "\r\n")
    printed = ctxls("session", "sync", tmp_path, input=text).json
    assert (printed.keys(), printed["messages"]) == ({"revision", "tokens", "messages"}, HISTORY)
    publish(path, replaced(read(path), '"ls"}', '"ls"'))
    ran = ctxls("session", "sync", tmp_path, input=text)
    assert (ran.status, "invalid-arguments" in ran.err) == (1, True)
    assert ctxls("session", "sync", tmp_path, input="{}").status == 2


def said(*texts):
    return [{"role": "assistant" if t == "ok" else "user", "content": t} for t in texts]


@pytest.mark.parametrize(
    ("edited", "compacted", "sent"),
    [
        (1, ["Summary.", "yes"], ["Summary.", "yes"]),
        (1, ["Summary.", "yes", "ok", "yes"], ["Summary.", "yes", "ok", "yes"]),
        (3, ["Summary.", "yes"], ["Summary.", "yes"]),
        (3, ["Summary.", "ok", "yes"], ["Summary.", "ok", "no"]),
        (3, ["Summary.", "yes", "Other.", "More."], ["Summary.", "no", "Other.", "More."]),
        (1, ["Summary.", "yes", "ok", "More."], ["Summary.", "yes", "ok", "More."]),
    ],
)
def test_after_a_compaction_an_edit_holds_only_where_its_twin_is_certain(
    tmp_path, edited, compacted, sent
):
    session = Session.create(tmp_path, dialect="openai-chat", messages=said("yes", "ok", "yes"))
    header = f"[[CTX_TURN {edited} role=user]]\n"
    assert guarded_edit(session.path, f"{header}yes", f"{header}no").succeeded
    assert session.sync(said(*compacted)).messages == said(*sent)


def test_a_rewind_to_a_deleted_prompt_gets_a_lasting_note(tmp_path):
    history = said("One.", "ok", "Two.", "ok", "Three.")
    session = Session.create(tmp_path, dialect="openai-chat", messages=history)
    assert guarded_edit(session.path, "[[CTX_TURN 3 role=user]]\nTwo.\n\n", "").succeeded
    session.sync(history)
    rewound = session.sync(history[:3]).messages
    assert [message["role"] for message in rewound] == ["user", "assistant", "user"]
    assert session.sync([*history[:3], *said("ok", "Four.")]).messages[:3] == rewound


def test_two_processes_take_turns_on_one_session(tmp_path):
    sessions = [Session.create(tmp_path, dialect="openai-chat"), Session.open(tmp_path)]
    history = said("yes")
    for step in range(8):
        session = sessions[step % 3 % 2]
        history = history[:3] if step == 5 else [*history, *said("ok", "yes")]
        sent = session.sync(history).messages
        assert sent == ([*said("no"), *history[1:]] if step else history)
        if not step:
            assert guarded_edit(session.path, "yes", "no").succeeded


def test_a_stand_in_takes_the_place_of_the_deleted_result(tmp_path):
    calls, results = (
        [CALL, CALL | {"id": "toolu_02"}],
        [RESULT, RESULT | {"tool_use_id": "toolu_02"}],
    )
    history = [
        HISTORY[0],
        {"role": "assistant", "content": calls},
        {"role": "user", "content": results},
    ]
    session = Session.create(tmp_path, dialect="anthropic", messages=history)
    assert guarded_edit(session.path, RESULT_TURN.replace("TURN 4", "TURN 3"), "").succeeded
    first, second = session.sync(history).messages[-1]["content"]
    assert (first["tool_use_id"], second) == ("toolu_01", results[1])
