"""A ledger that is missing, corrupt or too new is reported, and never rebuilt."""

import sqlite3
from contextlib import closing

import pytest

from ctxls.engine import Session, StorageError
from ctxls.hosts.session_files import SessionFiles
from engine.conversations import each_document, started
from support.commands import ctxls
from support.files import contents
from support.messages import user


def run(statement):
    def damage(ledger):
        with closing(sqlite3.connect(ledger, isolation_level=None)) as connection:
            connection.execute(statement)

    return damage


DAMAGE = {
    "deleted": (lambda ledger: ledger.unlink(), "missing"),
    "emptied": (lambda ledger: ledger.write_bytes(b""), "corrupt"),
    "overwritten": (lambda ledger: ledger.write_bytes(b"no database" * 999), "corrupt"),
    "truncated": (lambda ledger: ledger.write_bytes(ledger.read_bytes()[:9000]), "corrupt"),
    "garbled": (run("UPDATE blobs SET data = x'00'"), "corrupt"),
    "no revisions": (run("DELETE FROM revisions"), "corrupt"),
    "newer": (run("PRAGMA user_version = 99"), "upgrade"),
}


@each_document
@pytest.mark.parametrize(("damage", "word"), DAMAGE.values(), ids=DAMAGE)
def test_damage_is_reported_and_the_files_are_kept(tmp_path, document, damage, word):
    started(tmp_path, user("Hello."), document=document)
    damage(SessionFiles.of_session(tmp_path).ledger)
    before = contents(tmp_path)
    with pytest.raises(StorageError, match=word):
        Session.open(tmp_path)
    with pytest.raises(StorageError, match=word):
        Session.create(tmp_path, exist_ok=True)
    ran = ctxls("session", "next", tmp_path)
    assert (ran.status, ran.out, word in ran.err) == (2, "", True)
    assert contents(tmp_path) == before


@each_document
def test_an_open_session_that_loses_its_ledger_shows_and_writes_nothing(tmp_path, document):
    session = started(tmp_path, user("Hello."), document=document)
    SessionFiles.of_session(tmp_path).ledger.unlink()
    before = contents(tmp_path)
    for operation in (session.view, session.snapshot, session.status, session.next_request):
        with pytest.raises(StorageError, match="missing"):
            operation()
    assert contents(tmp_path) == before
