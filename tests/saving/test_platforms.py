"""What macOS and Windows document, imitated on whatever system runs the tests."""

import errno
import fcntl
import os
import sqlite3
import sys
from contextlib import closing
from pathlib import Path, PureWindowsPath

import pytest

from ctxls.cli.edit import editor_command
from ctxls.engine import Session
from ctxls.store import disk
from ctxls.store.ledger import sqlite_uri
from ctxls.workspace.live_file import LiveFile
from support.messages import user


@pytest.mark.parametrize(
    ("platform", "refusals", "succeeds"),
    [("win32", 3, True), ("win32", 100, False), ("linux", 1, False)],
)
def test_a_rename_that_a_reader_blocks(tmp_path, monkeypatch, platform, refusals, succeeds):
    source, target, replace, pauses = tmp_path / "new", tmp_path / "live", Path.replace, []
    source.touch()

    def blocked(*paths):
        if len(pauses) < refusals:
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(*paths)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", blocked)
        patch.setattr("time.sleep", pauses.append)
        patch.setattr(sys, "platform", platform)
        if succeeds:
            disk.rename(source, target)
        else:
            with pytest.raises(PermissionError):
                disk.rename(source, target)
    assert (target.exists(), sum(pauses) < 2) == (succeeds, True)


def test_a_ledger_on_a_unc_path(tmp_path):
    assert sqlite_uri(PureWindowsPath(r"\\nas\a b\l")) == "file:////nas/a%20b/l?mode=rw"
    assert sqlite_uri(PureWindowsPath(r"C:\a#\l")) == "file:///C:/a%23/l?mode=rw"
    # Here two leading slashes mean one, so SQLite itself can be shown to take this form.
    (tmp_path / "ledger").touch()
    with closing(
        sqlite3.connect(sqlite_uri(PureWindowsPath(f"/{tmp_path}/ledger")), uri=True)
    ) as it:
        it.execute("CREATE TABLE anything (value)")
    assert (tmp_path / "ledger").stat().st_size


def test_a_quoted_editor_on_windows(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        patch.setattr("shutil.which", {"code": r"C:\bin\code.cmd"}.get)
        quoted = editor_command(r""""C:\Program Files\C#\ed.exe" -w --dir="a b" C:\O'Neil""")
        script = editor_command("code --wait")
    assert quoted == [r"C:\Program Files\C#\ed.exe", "-w", "--dir=a b", r"C:\O'Neil"]
    assert script == [r"C:\bin\code.cmd", "--wait"]


@pytest.mark.parametrize(
    ("document", "name"), [("structured", "context.json"), ("text", "Context.TXT")]
)
def test_another_letter_case_finds_the_engine_and_its_lock(tmp_path, monkeypatch, document, name):
    session = Session.create(tmp_path, document=document, messages=[user("Hi.")])
    session.next_request()
    other, iterdir = session.path.with_name(name), Path.iterdir
    other.hardlink_to(session.path)
    assert LiveFile(other).path == other
    # Where case is ignored, the name opens although the folder does not list it.
    monkeypatch.setattr(Path, "iterdir", lambda path: (p for p in iterdir(path) if p != other))
    live = LiveFile(other)
    assert (live.path, live.host.name) == (session.path, "engine")


@pytest.mark.parametrize("is_supported", [True, False])
def test_macos_syncs_through_the_drives_cache(tmp_path, monkeypatch, is_supported):
    calls = []

    def control(descriptor, command):
        calls.append(command)
        if not is_supported:
            raise OSError(errno.ENOTSUP, "Not supported")

    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        patch.setattr(fcntl, "fcntl", control)
        patch.setattr(os, "fsync", lambda descriptor: calls.append("fsync"))
        disk.write_new(tmp_path / "file", b"text")
        disk.sync_directory(tmp_path)
    assert calls == ([51] if is_supported else [51, "fsync"]) * 2
    with LiveFile(Session.create(tmp_path / "s").path).host.ledger.reading() as transaction:
        assert transaction.connection.execute("PRAGMA fullfsync").fetchone() == (1,)
