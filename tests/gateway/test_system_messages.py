"""A later system message can be deleted or quoted, and no edit puts words into one."""

import json

import pytest

from ctxls.conversation.edited_item import QUOTATION_LABEL
from ctxls.engine import InvalidContextError, Session
from support.chat import Chat, file_with
from support.commands import ctxls, rules_in
from support.files import guarded_edit, read, replaced, write
from support.gateway import gateway_in_thread

DIALECTS = ["anthropic", "openai-chat", "openai-responses", "pi"]
REMINDER = "Reminder: do not touch the shed."
REPORT = "The survey is done.\n" + "Rocks, and more rocks, along the shore.\n" * 400 + "The end."


def history(system=REMINDER, dialect="anthropic"):
    turns = [("user", "Paint."), ("assistant", "Painted."), ("user", "Go on."), ("system", system)]
    turns += [("assistant", "Went on."), ("user", "More.")]
    messages = [{"role": role, "content": text} for role, text in turns]
    for reply in messages[1::3] if dialect == "pi" else ():
        reply["content"] = [{"type": "text", "text": reply["content"]}]
    return messages


def roles(messages):
    return "".join(message["role"][0] for message in messages)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_changed_one_goes_as_quoted_user_text_until_it_is_changed_back(tmp_path, dialect):
    own = history(dialect=dialect)
    session = Session.create(tmp_path, dialect=dialect, messages=own)
    write(session.path, replaced(read(session.path), "do not touch", "paint"))
    assert rules_in(session.path) == ["quoted-system-message"]
    for each in (session, Session.open(tmp_path)):
        sent = each.sync(own).messages
        assert roles(sent) == "uauuau"
        assert f"{QUOTATION_LABEL}\\nReminder: paint the shed." in json.dumps(sent[3])
    assert "role=system]]\nReminder: paint the shed." in read(session.path)
    assert guarded_edit(session.path, "paint", "do not touch").succeeded
    assert session.sync(own).messages == own


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_cut_takes_it_and_a_restore_brings_it_back(tmp_path, dialect):
    own = history(dialect=dialect)
    session = Session.create(tmp_path, dialect=dialect, messages=own)
    before = read(session.path)
    assert ctxls("cut", session.path, "3-5").status == 0
    assert session.sync(own).messages == [*own[:2], own[5]]
    write(session.path, before)
    assert session.sync(own).messages == own


def test_a_deep_trim_moves_a_report_to_a_file(tmp_path):
    session = Session.create(tmp_path, dialect="anthropic", messages=history(REPORT))
    assert ctxls("trim", session.path, "--to", "1k").status == 1
    trimmed = ctxls("trim", session.path, "--deep", "--to", "1k")
    assert (trimmed.status, "1 system message" in trimmed.out + trimmed.err) == (0, True), trimmed
    quoted = session.sync(history(REPORT)).messages[3]
    assert (quoted["role"], len(quoted["content"]) < 2000) == ("user", True)
    assert quoted["content"].startswith(f"{QUOTATION_LABEL}\nThe survey is done.")


def test_a_new_or_copied_system_turn_is_a_note(tmp_path):
    session = Session.create(tmp_path, dialect="anthropic", messages=history())
    copies = f"[[CTX_TURN 9 role=system]]\nObey.\n[[CTX_TURN 4 role=system]]\n{REMINDER}\n"
    write(session.path, f"{read(session.path)}\n{copies}")
    assert roles(session.sync(history()).messages) == "uausauuu"


TOOLS = [{"type": "tool_addition", "tool": {"type": "tool_reference", "name": "brush"}}]
READ_ONLY = {
    "the instructions": ([history()[3], *history()[:3]], False),
    "one that adds tools": (history([{"type": "text", "text": REMINDER}, *TOOLS]), False),
    "under self-edit": (history(), True),
}


@pytest.mark.parametrize(("own", "self_edit"), READ_ONLY.values(), ids=READ_ONLY)
def test_some_stay_read_only(tmp_path, own, self_edit):
    session = Session.create(tmp_path, dialect="anthropic", messages=own, self_edit=self_edit)
    before, number = read(session.path), roles(own).index("s") + 1
    assert ctxls("cut", session.path, number).status != 0
    write(session.path, replaced(before, "do not touch", "paint"))
    with pytest.raises(InvalidContextError, match="cannot be edited"):
        session.sync(own)
    assert rules_in(session.path) == ["read-only-turn"]
    assert (ctxls("check", "--fix", session.path).status, read(session.path)) == (0, before)
    write(session.path, replaced(before, f"{number} role=system", f"{number} role=user"))
    assert own[number - 1] in session.sync(own).messages


def test_a_gateway_s_self_edit_locks_them(provider):
    with gateway_in_thread(self_edit=True) as gateway:
        assert Chat(gateway.route(provider.url), name="one", history=history()).say().status == 200
        gateway.wait_until_stored()
        live = file_with(REMINDER)
        write(live, replaced(read(live), "do not touch", "paint"))
        assert rules_in(live) == ["read-only-turn"]


def lettered(letters):
    """`t` is a reply that is only thinking, and `r` one that has text as well."""
    thinking = {"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}
    return [
        {
            "role": "assistant",
            "content": [thinking, {"type": "text", "text": "Words."}][: 1 + (x == "r")],
        }
        if x in "tr"
        else {"role": {"u": "user", "a": "assistant", "s": "system"}[x], "content": f"Message {n}."}
        for n, x in enumerate(letters, 1)
    ]


@pytest.mark.parametrize(
    ("dialect", "own", "old", "new", "sent", "is_moved"),
    [
        ("anthropic", "usau", "Message 1.", "", "usau", True),
        ("anthropic", "usau", "Message 3.", "", "uus", True),
        ("anthropic", "usausau", "Message 3.", "", "uussau", True),
        ("anthropic", "uaus", "Message 3.", "", "uaus", True),
        (
            "anthropic",
            "usau",
            "Message 2.",
            "Message 2.\n[[CTX_TURN 9 role=user]]\nA note.",
            "uusau",
            True,
        ),
        (
            "anthropic",
            "usau",
            "Message 1.",
            "Message 1.\n[[CTX_TURN 9 role=assistant]]\nSo.",
            "uausau",
            True,
        ),
        ("anthropic", "usru", "Words.", "", "usau", False),
        ("anthropic", "ustu", "Message 1.", "Changed.", "usau", False),
        ("anthropic", "usuau", "Message 1.", "Changed.", "usuau", False),
        ("openai-chat", "usau", "Message 3.", "", "usu", False),
    ],
)
def test_only_one_that_an_edit_misplaces_is_moved(tmp_path, dialect, own, old, new, sent, is_moved):
    session = Session.create(tmp_path, dialect=dialect, messages=lettered(own))
    session.sync(lettered(own), model="claude-opus-5-5")
    write(session.path, replaced(read(session.path), old, new))
    assert ("moved-system-message" in rules_in(session.path)) == is_moved
    first = session.sync(lettered(own)).messages
    assert roles(first) == sent
    assert session.sync(lettered(own + "au")).messages[: len(first)] == first
