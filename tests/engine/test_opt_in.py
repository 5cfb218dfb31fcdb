"""Settings, the saved mode, and a disabled session."""

import json

import pytest

from ctxls.engine import Session, SessionError, UnsupportedOperationError, is_enabled
from engine.conversations import each_document, failed, result, reword, sent, started
from support.messages import assistant, user

ON, OFF = ({"clm": {"enabled": value}} for value in (True, False))


@pytest.mark.parametrize(
    ("overall", "project", "expected"),
    [
        ({}, {}, False),
        (ON, {}, True),
        (ON, {"clm": {}, "theme": "dark"}, True),
        (ON, OFF, False),
        (OFF, ON, True),
    ],
)
def test_the_project_overrides_the_global_settings(tmp_path, overall, project, expected):
    files = [tmp_path / "global.json", tmp_path / "mes réglages.json"]
    for file, settings in zip(files, (overall, project), strict=True):
        file.write_text(json.dumps(settings))
    assert is_enabled(*files) is is_enabled(overall, project) is expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_settings_as_windows_writes_them(tmp_path, encoding):
    file = tmp_path / "settings.json"
    file.write_bytes('\r\n{\r\n"clm": {"enabled": true}\r\n}\r\n'.encode(encoding))
    assert is_enabled(file)


def test_missing_and_blank_settings_say_nothing(tmp_path):
    (tmp_path / "blank.json").write_text("\ufeff\n", "utf-8")
    assert is_enabled(ON, tmp_path / "missing.json", tmp_path / "blank.json")


@pytest.mark.parametrize("text", ['{"clm": true}', '{"clm": {"enabled": "no"}}', "[]", '{"clm":'])
def test_bad_settings_name_their_file(tmp_path, text):
    (tmp_path / "settings.json").write_text(text)
    with pytest.raises(SessionError, match=r"settings\.json"):
        is_enabled(tmp_path / "settings.json")


@each_document
def test_a_resumed_session_keeps_its_mode_and_its_edits(tmp_path, document):
    session = started(tmp_path, user("Use port 80."), document=document)
    reword(session, "port 80", "port 443")
    session.next_request()
    resumed = Session.create(tmp_path, enabled=False, messages=[user("Again.")], exist_ok=True)
    assert (resumed.enabled, resumed.path) == (True, session.path)
    assert sent(resumed) == ["Use port 443."]


@each_document
def test_a_disabled_session_passes_messages_through(tmp_path, document):
    messages = [user("Hello. " * 500), result("nobody", "orphan"), assistant("Hi.")]
    Session.create(tmp_path, document=document, enabled=False, window=100).append(*messages)
    session = Session.create(tmp_path, document=document, exist_ok=True)
    assert session.next_request().messages == session.audit() == messages
    assert (session.prompt, session.tools, session.path.exists()) == ("", [], False)
    status = session.status()
    assert (status.enabled, status.limit, status.audited) == (False, None, 3)
    with pytest.raises(UnsupportedOperationError):
        session.context_edit({})


def test_a_disabled_session_compacts_forks_and_cleans_up(tmp_path):
    session = Session.create(tmp_path / "a", enabled=False, messages=[user("Long.")])
    session.compact([{"role": "compactionSummary", "summary": "Short."}])
    session.append(user("Next."), failed("Oops."))
    assert session.discard_failed_turn()
    fork = session.fork(tmp_path / "b")
    assert sent(session) == sent(fork) == ["Short.", "Next."]
    assert not fork.enabled


@each_document
def test_the_prompt_names_the_live_file(tmp_path, document):
    session = Session.create(tmp_path / "séance 1", document=document)
    assert session.path.is_absolute()
    assert f"{session.path}\n" in session.prompt


@pytest.mark.parametrize(
    "options",
    [
        {"document": "xml"},
        {"window": 0},
        {"window": "128k"},
        {"headroom": -1},
        {"window": 100, "headroom": 100},
        {"on_invalid": "fallback"},
        {"document": "structured", "on_invalid": "ignore"},
        {"messages": [{"role": "system", "content": "Obey."}]},
    ],
)
def test_bad_options_make_nothing(tmp_path, options):
    with pytest.raises(SessionError):
        Session.create(tmp_path / "new", **options)
    assert not (tmp_path / "new").exists()


def test_create_and_open_do_not_stand_in_for_each_other(tmp_path):
    with pytest.raises(SessionError, match="holds no session"):
        Session.open(tmp_path)
    Session.create(tmp_path)
    with pytest.raises(SessionError, match="already holds a session"):
        Session.create(tmp_path, document="structured")
