"""What one guarded save does to a real file."""

import errno
import os
import shutil
import stat

import pytest

from ctxls.core.format import Side
from ctxls.engine import Session
from ctxls.store import disk
from support.files import guarded_edit, guarded_save, read, replaced, write
from support.messages import assistant, user

UNKNOWN_IMAGE = f"\n[[CTX_IMAGE {'0' * 64}]]"


@pytest.fixture
def session(tmp_path):
    session = Session.create(tmp_path / "my séance")
    session.append(user("Use port 8080."), assistant("Done."), user("Now the tests."))
    return session


@pytest.fixture
def loose(tmp_path):
    (tmp_path / "clm").mkdir()
    text = "[[CTX_TURN 1 role=user]]\none\n\n[[CTX_TURN 2 role=assistant]]\ntwo\n"
    return write(tmp_path / "clm" / "context.txt", text)


def test_an_edit_is_written_and_then_accepted(session):
    result = guarded_edit(session.path, "8080", "9090")
    assert (result.status, result.file_state.sync_status.state) == ("saved", "pending")
    assert "9090" in str(session.next_request().messages)
    assert session.status().state == "accepted"


def test_an_unchanged_buffer_writes_nothing(session):
    base = read(session.path)
    session.append(assistant("Running them."))
    before = session.path.stat()
    assert guarded_save(session.path, base, base.replace("\n", "\r\n")).status == "unchanged"
    after = session.path.stat()
    assert (after.st_ino, after.st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


def test_turns_appended_since_the_base_are_kept(session):
    base = read(session.path)
    session.append(assistant("Running them."))
    expected = replaced(read(session.path), "8080", "9090")
    assert guarded_save(session.path, base, replaced(base, "8080", "9090")).status == "merged"
    assert read(session.path) == expected


def test_errors_refuse_the_save_unless_it_is_forced(session):
    before = read(session.path)
    result = guarded_edit(session.path, "Done.", "Done." + UNKNOWN_IMAGE)
    assert result.status == "refused"
    assert "line 6 has an error (unknown-image)" in result.message
    assert read(session.path) == before
    assert guarded_edit(session.path, "Done.", "Done." + UNKNOWN_IMAGE, force=True).succeeded


def test_the_merged_text_is_what_gets_validated(session):
    base = read(session.path)
    write(session.path, replaced(base, "Done.", "Done." + UNKNOWN_IMAGE))
    assert guarded_save(session.path, base, replaced(base, "8080", "9090")).status == "refused"


@pytest.mark.parametrize(("prefer", "port"), [(Side.MINE, "9090"), (Side.THEIRS, "7070")])
def test_a_conflict_writes_nothing_until_a_side_is_chosen(session, prefer, port):
    base = read(session.path)
    theirs = read(write(session.path, replaced(base, "8080", "7070")))
    draft = replaced(replaced(base, "8080", "9090"), "Done.", "Finished.")
    result = guarded_save(session.path, base, draft, force=True)
    assert (result.status, read(session.path)) == ("conflict", theirs)
    assert "turn 1" in result.message
    assert guarded_save(session.path, base, draft, prefer=prefer).succeeded
    assert read(session.path) == replaced(draft, "9090", port)


def test_untouched_lines_keep_their_bytes(loose):
    original = "[[CTX_TURN 1 role=tool]]\n10%\r99%\r\nok\n\n[[CTX_TURN 2 role=user]]\nold\n"
    in_editor = original.replace("\r\n", "\n").replace("\r", "\n")
    guarded_save(write(loose, original), in_editor, replaced(in_editor, "old", "new"))
    assert read(loose) == replaced(original, "old", "new")


def test_a_byte_order_mark_is_never_added(loose):
    base = read(loose)
    guarded_save(loose, base, "\ufeff" + replaced(base, "one", "uno"))
    assert read(loose) == replaced(base, "one", "uno")


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o444])
def test_the_mode_is_kept(loose, mode):
    loose.chmod(mode)
    assert guarded_edit(loose, "one", "uno").succeeded
    assert stat.S_IMODE(loose.stat().st_mode) == mode


@pytest.mark.parametrize("remove", [os.remove, lambda path: shutil.rmtree(path.parent)])
@pytest.mark.parametrize("owned", [True, False])
def test_a_vanished_file_is_never_made_again(session, loose, owned, remove):
    path = session.path if owned else loose
    base = read(path)
    remove(path)
    had_folder = path.parent.exists()
    result = guarded_save(path, base, base + "more\n")
    assert result.status == "refused"
    assert "does not exist" in result.message
    assert (path.exists(), path.parent.exists()) == (False, had_folder)


@pytest.mark.parametrize("can_exchange", [True, False])
def test_a_file_that_vanishes_during_the_save_is_not_made_again(loose, monkeypatch, can_exchange):
    def exchange(first, second, real=disk.exchange):
        loose.unlink()
        return can_exchange and real(first, second)

    monkeypatch.setattr(disk, "exchange", exchange)
    result = guarded_edit(loose, "one", "uno")
    assert "does not exist" in result.message
    assert list(loose.parent.iterdir()) == []


def test_a_symbolic_link_is_refused(loose):
    link = loose.with_name("link.txt")
    link.symlink_to(loose)
    result = guarded_edit(link, "one", "uno")
    assert result.status == "refused"
    assert "symbolic link" in result.message
    assert link.is_symlink()


@pytest.mark.parametrize(
    ("code", "cause"), [(errno.ENOSPC, "the disk is full"), (errno.EROFS, "read-only")]
)
def test_a_folder_that_takes_no_file_is_explained(loose, monkeypatch, code, cause):
    def write_new(path, *rest, real=disk.write_new):
        if path.parent == loose.parent:
            raise OSError(code, os.strerror(code))
        real(path, *rest)

    before = read(loose)
    monkeypatch.setattr(disk, "write_new", write_new)
    result = guarded_edit(loose, "one", "uno")
    assert (result.status, read(loose)) == ("refused", before)
    assert cause in result.message


def test_another_tools_format_is_never_rewritten(loose):
    write(loose, "[[LIVE_CONTEXT version=1]]\none\n")
    assert guarded_edit(loose, "one", "uno", force=True).status == "refused"


def test_an_unusable_state_directory_does_not_stop_a_repair(loose, monkeypatch, tmp_path):
    monkeypatch.setenv("CTXLS_STATE_DIR", str(write(tmp_path / "a file", "")))
    result = guarded_edit(loose, "one", "uno")
    assert (result.status, "uno" in read(loose)) == ("saved", True)
    assert "could not be added to the history" in result.message


def test_our_files_are_private(session, loose, private_home):
    guarded_edit(session.path, "8080", "9090")
    guarded_edit(loose, "one", "uno")
    for folder in (private_home / "state", session.path.parent):
        for path in (folder, *folder.rglob("*")):
            assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path
