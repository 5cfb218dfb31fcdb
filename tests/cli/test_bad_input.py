"""Each gets a clear answer from a real process with 1 GiB of memory."""

import os
import resource
import sqlite3
from contextlib import closing

import pytest

from ctxls.core.limits import MAX_FILE_BYTES
from ctxls.workspace.live_file import LiveFile
from support.commands import ctxls, ctxls_process
from support.files import contents, read, write

HEAD = '{"format": "clearhead/v1", "generation": "g", "revision": 1, "units": ['


def capped(*arguments, limit=(resource.RLIMIT_DATA, 1 << 30)):
    ran = ctxls_process(*arguments, preexec_fn=lambda: resource.setrlimit(limit[0], limit[1:] * 2))
    assert "Traceback" not in ran.err
    return ran


def too_large(path):
    path.touch()
    os.truncate(path, MAX_FILE_BYTES * 100)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["context.txt", "CONTEXT.json"])
@pytest.mark.parametrize(
    ("make", "status", "answer"),
    [
        (too_large, 2, "over the limit of 64 MiB"),
        (os.mkfifo, 2, "not a regular file"),
        (os.mkdir, 2, "not a regular file"),
        (lambda path: path.symlink_to(path), 2, "symbolic links"),
        (lambda path: path.write_bytes(bytes(range(256)) * 40_000), 1, "not UTF-8"),
        (lambda path: path.write_text("Hello.", "utf-16"), 1, "UTF-16"),
    ],
)
def test_what_is_no_context(tmp_path, name, make, status, answer):
    make(tmp_path / name)
    ran = capped("check", tmp_path / name)
    assert ran.status == status
    assert answer in ran.out + ran.err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("context.txt", "[[CTX_IMAGE x]]\n" * 100_000),
        ("CONTEXT.json", HEAD + "1,\n" * 100_000 + "1]}"),
    ],
    ids=["text", "structured"],
)
def test_many_broken_lines(tmp_path, name, text):
    ran = capped("check", write(tmp_path / name, text), "--format", "json")
    (file,) = ran.json["files"]
    assert (ran.status, len(file["findings"])) == (1, 1000)
    assert file["omitted"] >= 99_000 or "stopped after" in file["skipped"][-1]


@pytest.mark.parametrize("text", ["[" * 100_000, HEAD + '{"kind": "note", "text": "\\ud800'])
def test_deep_or_truncated_json(tmp_path, text):
    assert capped("check", write(tmp_path / "CONTEXT.json", text)).status == 1


def test_a_write_that_the_system_cuts_short(session, tmp_path):
    before = read(session.path)
    base, draft = (
        write(tmp_path / "base", before),
        write(tmp_path / "draft", before + "x" * 900_000),
    )
    options = ("--from", draft, "--base", base)
    ran = capped("save", session.path, *options, limit=(resource.RLIMIT_FSIZE, 500_000))
    assert (ran.status, read(session.path)) == (1, before)
    assert "cannot write" in ran.err
    assert not list(session.path.parent.glob(".context*"))


def make_newer(ledger):
    with closing(sqlite3.connect(ledger)) as connection:
        connection.execute("PRAGMA user_version = 99")


@pytest.mark.parametrize(
    ("damage", "answer"),
    [
        (make_newer, "upgrade ctxls"),
        (lambda ledger: ledger.write_bytes(b"junk" * 1000), "corrupt"),
        (lambda ledger: os.truncate(ledger, 5000), "corrupt"),
    ],
)
def test_a_ledger_that_cannot_be_read_is_left_alone(session, damage, answer):
    damage(LiveFile(session.path).host.ledger.path)
    before = contents(session.path.parent)
    ran = capped("check", session.path)
    assert (ran.status, answer in ran.out, "unverified" in ran.out) == (0, True, True)
    for command in (["log", session.path], ["session", "next", session.path.parents[1]]):
        ran = ctxls(*command)
        assert (ran.status, answer in ran.err) == (2, True)
    assert contents(session.path.parent) == before
