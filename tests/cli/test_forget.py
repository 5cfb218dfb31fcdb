"""What `forget` removes, and what it says that it left."""

import pytest

from ctxls.engine import Session
from support.commands import ctxls
from support.files import contents
from support.messages import assistant, exchange, long_output, user


@pytest.fixture
def abandon_draft(monkeypatch):
    monkeypatch.setenv("VISUAL", "false")

    def abandon(path):
        assert "The draft is kept" in ctxls("edit", path).err

    return abandon


def outside_file(folder, words):
    folder.mkdir()
    (folder / "context.txt").write_text(f"[[CTX_TURN 1 role=user]]\n{words}\n")
    return folder / "context.txt"


def drafted(private_home):
    return b"".join(filter(None, contents(private_home / "state" / "drafts").values()))


def test_only_that_contexts_drafts_go(tmp_path, private_home, abandon_draft):
    mine, other = outside_file(tmp_path / "a", "mine"), outside_file(tmp_path / "b", "other")
    abandon_draft(mine)
    abandon_draft(other)
    assert "removed 1 draft." in ctxls("forget", mine).out
    assert b"mine" not in drafted(private_home)
    assert b"other" in drafted(private_home)
    assert "removed 1 draft." in ctxls("forget", "--all").out
    assert drafted(private_home) == b""


def test_a_draft_of_unknown_origin_is_named_until_all_are_forgotten(tmp_path, private_home):
    old = private_home / "state" / "drafts" / "tmpabcd1234"
    old.mkdir(parents=True)
    assert "Left 1 draft" in ctxls("forget", outside_file(tmp_path / "a", "mine")).out
    ctxls("forget", "--all")
    assert not old.exists()


def test_a_session_loses_its_drafts_and_keeps_its_ledger_and_outputs(
    tmp_path, private_home, abandon_draft
):
    session = Session.create(tmp_path / "session")
    session.append(user("Go."), *exchange("c1", long_output("log", 400)), assistant("Done."))
    assert ctxls("forget", session.path).status == 2
    assert ctxls("trim", session.path, "--to", 500).status == 0
    (moved,) = (private_home / "state" / "outputs").glob("*/*")
    abandon_draft(session.path)
    for arguments in ([session.path], ["--all"]):
        said = ctxls("forget", *arguments).out
        assert "Left 1 moved output" in said
        assert str(moved) in said
    assert drafted(private_home) == b""
    assert moved.exists()
    assert session.next_request().messages
