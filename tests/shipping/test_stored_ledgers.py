"""What a release stored opens in every later one. `ledgers/` has a session for each version."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from ctxls.engine import Session
from support.commands import shown_texts
from support.files import read
from support.messages import assistant, exchange, image, user

LEDGERS = Path(__file__).with_name("ledgers")


@pytest.mark.parametrize("document", ["text", "structured"])
def test_a_stored_session_opens_whole(document, tmp_path):
    folder = shutil.copytree(LEDGERS / "1" / document, tmp_path / "clm")
    with closing(sqlite3.connect(folder / "ctxls-ledger.sqlite3")) as connection:
        connection.executescript(read(folder / "ledger.sql"))
    session, picture = Session.open(tmp_path), image(b"a picture")

    said = [user("Use port 8080.", picture), *exchange("c1", "It built."), assistant("Done.")]
    assert (session.audit(), session.status().state) == (said, "accepted")
    assert shown_texts(session.path, "--revision", 1)[0] == "Use port 8080."
    session.append(user("Go on."))
    first, *_, last = session.next_request().messages
    assert (first["content"], last) == (user("Use port 9090.", picture)["content"], user("Go on."))


def test_a_stored_session_with_a_dialect_opens_whole(tmp_path):
    """It has a reworded prompt, a deleted result, a note, and thinking produced under them."""
    folder = shutil.copytree(LEDGERS / "2", tmp_path / "clm")
    with closing(sqlite3.connect(folder / "ctxls-ledger.sqlite3")) as connection:
        connection.executescript(read(folder / "ledger.sql"))
    session = Session.open(tmp_path)
    history, request = (
        json.loads(read(folder / f"{name}.json")) for name in ("history", "request")
    )

    assert (session.audit(), session.status().state) == (history, "accepted")
    assert shown_texts(session.path, "--revision", 1)[0] == "Use port 8080."
    assert session.sync(history).messages == request != history
