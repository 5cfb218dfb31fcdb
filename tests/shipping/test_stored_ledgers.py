"""What a release stored opens in every later one. `ledgers/` has a session for each version."""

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
