"""Another user's files, a locked or damaged ledger, and a system that cannot watch."""

import errno
import os
import sqlite3
import threading
from contextlib import closing

import pytest
import watchfiles

from ctxls.engine import Session
from ctxls.hosts import host
from ctxls.store.watcher import Watcher
from ctxls.workspace.live_file import LiveFile
from support.commands import ctxls, ctxls_process
from support.editor import PATIENCE_SECONDS
from support.messages import user

AGENT = (4321, 4322)
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="Only root can give a file away.")


@pytest.fixture
def session(tmp_path):
    return Session.create(tmp_path / "session", messages=[user("Use port 8080.")])


def ledger_of(session):
    return closing(sqlite3.connect(session.path.with_name("ctxls-ledger.sqlite3")))


def saving(session, tmp_path):
    base, draft = tmp_path / "base", tmp_path / "draft"
    base.write_text(session.path.read_text())
    draft.write_text(base.read_text().replace("8080", "9090"))
    return "save", session.path, "--from", draft, "--base", base


@as_root
def test_nothing_that_root_writes_locks_the_agent_out(session, tmp_path):
    folder = session.path.parent
    (folder / ".ctxls.lock").unlink(missing_ok=True)
    for path in (folder, *folder.iterdir()):
        os.chown(path, *AGENT)
    for command in (saving(session, tmp_path), ("session", "append", folder)):
        assert ctxls(*command, input='{"role": "user", "content": "More."}').status == 0
        assert {(path.stat().st_uid, path.stat().st_gid) for path in folder.iterdir()} == {AGENT}
    assert "9090" in session.path.read_text()


@as_root
def test_a_save_that_cannot_keep_the_owner_is_refused(session, tmp_path, monkeypatch):
    def forbidden(*arguments):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    os.chown(session.path, *AGENT)
    monkeypatch.setattr(os, "fchown", forbidden)
    ran = ctxls(*saving(session, tmp_path))
    assert (ran.status, "belongs to user 4321" in ran.err) == (1, True)
    assert ("8080" in session.path.read_text(), session.path.stat().st_uid) == (True, 4321)


@pytest.mark.slow
@pytest.mark.parametrize("lock", ["BEGIN EXCLUSIVE", "BEGIN IMMEDIATE", "BEGIN"])
def test_a_save_waits_once_for_a_locked_ledger(session, tmp_path, monkeypatch, caplog, lock):
    monkeypatch.setattr(host, "PATIENCE_SECONDS", 0.3)
    with ledger_of(session) as connection:
        connection.execute(lock)
        connection.execute("SELECT * FROM settings").fetchall()
        ran = ctxls(*saving(session, tmp_path))
    assert (ran.status, "9090" in session.path.read_text()) == (0, True)
    assert "could not be added to the history. Another process keeps the ledger" in ran.out
    assert caplog.text.count("Waiting up to") == 1


@pytest.mark.slow
def test_the_wait_is_announced_on_standard_error(session, tmp_path):
    with ledger_of(session) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        ran = ctxls_process(*saving(session, tmp_path))
    assert ran.err.startswith("Waiting up to 5 s for another process to unlock ")


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE revisions SET kind = 'novel'",
        "UPDATE revisions SET details = '[]'",
        "UPDATE revisions SET blocks = 'text'",
        "UPDATE revisions SET size = 'large'",
        "UPDATE blobs SET data = 7",
        "INSERT INTO drafts VALUES (1, 1, 1, x'', x'', 'novel', '')",
        """UPDATE settings SET value = '"wide"' WHERE name = 'window'""",
        """UPDATE settings SET value = '{"novel": 1}' WHERE name = 'calibration'""",
        "INSERT OR REPLACE INTO settings VALUES ('fixed_size', 'null')",
    ],
)
def test_a_bad_value_is_named_and_spoils_no_other_context(session, tmp_path, damage):
    healthy = Session.create(tmp_path / "healthy")
    with ledger_of(session) as connection, connection:
        connection.execute(damage)
    listed = ctxls("list", "--format", "json").json["contexts"]
    states = {each["path"]: each["state"] for each in listed}
    assert states == {str(healthy.path): "accepted", str(session.path): "unknown"}
    assert "is corrupt" in ctxls("check", session.path).out


def test_damage_that_no_check_foresees_spoils_no_other_context(session, tmp_path, caplog):
    Session.create(tmp_path / "healthy")
    with LiveFile(session.path).host.ledger.writing() as transaction:
        transaction.add_to_audit("[]")
    listed = ctxls("list", "--format", "json").json["contexts"]
    assert sorted(each["state"] for each in listed) == ["accepted", "unknown"]
    assert f"the records of {session.path} cannot be read" in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["no watch left", "odd name"])
def test_the_watcher_outlives_a_failure_to_watch(tmp_path, monkeypatch, fault):
    def exhausted(*folders, **options):
        raise RuntimeError("Error creating recommended watcher: Too many open files")

    if fault == "no watch left":
        monkeypatch.setattr(watchfiles, "watch", exhausted)
    path, changed = tmp_path / "context.txt", threading.Semaphore(0)
    sizes = []

    def notice():
        sizes.append(path.stat().st_size)
        changed.release()

    path.touch()
    watcher = Watcher(lambda: [path], notice)
    try:
        for size in range(4):
            while size not in sizes:
                assert changed.acquire(timeout=PATIENCE_SECONDS)
            (tmp_path / os.fsdecode(b"\xff%d" % size)).touch()
            path.write_text("x" * (size + 1))
    finally:
        watcher.stop()
        watcher.join()
