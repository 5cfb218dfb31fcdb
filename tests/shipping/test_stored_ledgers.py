"""What a release stored opens in every later one.

`ledgers/` has a session for each earlier version. `sessions/` has some as releases 0.1 and 0.2 left
them, each with the request that its release went on to make.
"""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from ctxls.core.tokens import Calibration
from ctxls.engine import Session
from ctxls.hosts.session_files import session_budget
from ctxls.store.ledger import Ledger
from shipping.samples import restore
from support.commands import rules_in, shown_texts
from support.files import read, write
from support.messages import assistant, exchange, image, user

LEDGERS = Path(__file__).with_name("ledgers")
SESSIONS = Path(__file__).with_name("sessions")


@pytest.mark.parametrize("document", ["text", "structured"])
def test_a_stored_session_opens_whole(document, tmp_path):
    restore(LEDGERS / "1" / document, tmp_path / "clm")
    session, picture = Session.open(tmp_path), image(b"a picture")

    said = [user("Use port 8080.", picture), *exchange("c1", "It built."), assistant("Done.")]
    assert (session.audit(), session.status().state) == (said, "accepted")
    assert shown_texts(session.path, "--revision", 1)[0] == "Use port 8080."
    session.append(user("Go on."))
    first, *_, last = session.next_request().messages
    assert (first["content"], last) == (user("Use port 9090.", picture)["content"], user("Go on."))


def test_a_stored_session_with_a_dialect_opens_whole(tmp_path):
    """It has a reworded prompt, a deleted result, a note, and thinking produced under them."""
    folder = restore(LEDGERS / "2", tmp_path / "clm")
    session = Session.open(tmp_path)
    history, request = (
        json.loads(read(folder / f"{name}.json")) for name in ("history", "request")
    )

    assert (session.audit(), session.status().state) == (history, "accepted")
    assert shown_texts(session.path, "--revision", 1)[0] == "Use port 8080."
    assert session.sync(history).messages == request != history


@pytest.mark.parametrize("name", sorted(each.name for each in SESSIONS.iterdir()))
def test_the_next_request_is_the_one_that_its_release_made(name, tmp_path):
    expected = json.loads(read(restore(SESSIONS / name, tmp_path / "clm") / "expected.json"))
    session = Session.open(tmp_path)
    assert session.audit() == expected["audit"]
    session.append(expected["appended"])
    assert session.next_request().messages == expected["request"]


def test_an_edit_warns_of_the_stored_calls_that_it_would_drop(tmp_path):
    restore(SESSIONS / "0.2-tool-calls", tmp_path / "clm")
    session = Session.open(tmp_path)
    write(session.path, read(session.path).replace("9090", "7070"))
    assert "lost-tool-calls" in rules_in(session.path)
    session.next_request()
    write(session.path, read(session.path).replace("7070", "6060"))
    assert "lost-tool-calls" not in rules_in(session.path)


def layout(folder):
    with closing(sqlite3.connect(folder / "clm" / "ctxls-ledger.sqlite3")) as connection:
        tables = connection.execute("SELECT sql FROM sqlite_master ORDER BY name").fetchall()
        return connection.execute("PRAGMA user_version").fetchone()[0], tables


@pytest.mark.parametrize(
    ("stored", "version"), [(SESSIONS / "0.1-tool-calls", 1), (LEDGERS / "2", 2)]
)
def test_a_ledger_is_upgraded_by_its_first_write_and_not_by_reading(stored, version, tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    restore(stored, old / "clm")
    Session.create(new)
    assert shown_texts(old / "clm" / "context.txt", "--revision", 1)
    assert (layout(old)[0], layout(new)[0]) == (version, 3)
    Session.open(old).set_budget(50_000)
    assert layout(old) == layout(new)


def test_an_upgrade_keeps_what_the_usage_figures_have_shown(tmp_path):
    ledger = Ledger(restore(SESSIONS / "0.2-text", tmp_path / "clm") / "ctxls-ledger.sqlite3")
    with ledger.reading() as transaction:
        latest, previous = map(transaction.setting, ("calibration", "previous_calibration"))
    with ledger.writing() as transaction:
        calibration = session_budget(transaction).calibration
    assert previous["last_tokens"]
    assert calibration == Calibration(**latest, previous=Calibration(**previous))
