"""The server as a process, with a client that has no manners."""

import os
import subprocess
import sys

import pytest

from ctxls.core.limits import MAX_FILE_BYTES
from support.editor import PATIENCE_SECONDS
from support.files import read
from support.wire import Wire

pytestmark = pytest.mark.slow

BROKEN = "[[CTX_TURN 1 role=system]]\nA private sentence.\n"


@pytest.fixture
def wire(tmp_path):
    with (tmp_path / "log").open("wb") as log, Wire(stderr=log) as wire:
        wire.initialize()
        yield wire


@pytest.mark.parametrize(("is_shut_down", "status"), [(True, 0), (False, 1)])
def test_the_exit_status_tells_whether_shutdown_came_first(wire, session, is_shut_down, status):
    wire.open(session.path.as_uri(), read(session.path))
    if is_shut_down:
        wire.request("shutdown", None)
    wire.notify("exit", None)
    assert wire.process.wait(PATIENCE_SECONDS) == status


def test_it_ends_when_its_input_does(wire, session):
    wire.open(session.path.as_uri(), read(session.path))
    wire.status()
    wire.process.stdin.close()
    assert wire.process.wait(PATIENCE_SECONDS) == 1


def test_it_ends_when_its_editor_dies_though_its_input_stays_open():
    waiting = [sys.executable, "-c", "input()"]
    with subprocess.Popen(waiting, stdin=subprocess.PIPE) as editor, Wire() as wire:
        wire.initialize(processId=editor.pid)
        editor.communicate(b"\n")
        assert wire.process.wait(PATIENCE_SECONDS) == 1


def test_odd_documents_are_checked_and_cannot_be_saved(wire, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    paths = (
        tmp_path / "fifo",
        tmp_path,
        tmp_path / "no folder" / "50% é?.txt",
        tmp_path / ("x" * 300),
    )
    others = (
        "untitled:Untitled-1",
        "git:/clm/context.txt?ref",
        "file:///a%00b",
        "file://[",
        "file:",
    )
    for uri in (*others, *(path.as_uri() for path in paths)):
        wire.open(uri, BROKEN)
        wire.change(uri, 2, 1, 0, 1, "One")
        assert [each["code"] for each in wire.diagnostics(uri)] == ["system-role"], uri
        command = {"command": "ctxls.save", "arguments": [{"uri": uri}]}
        assert wire.request("workspace/executeCommand", command)["status"] == "refused", uri


def test_bad_messages_get_errors_and_stay_out_of_the_log(wire, tmp_path):
    wire.open("untitled:1", BROKEN)
    wire.send_bytes(b'{"A private sentence.')
    wire.notify("textDocument/didChange", {"textDocument": "A private sentence."})
    wire.change("untitled:never opened", 2, 0, 0, 1, "x")
    wire.change("untitled:1", 2, 99, 5, 500, "past the end")
    for method, params in [
        ("ctxls/write", {"uri": "untitled:1", "text": BROKEN}),
        ("ctxls/view", {"uri": "untitled:1", "view": "accepted"}),
        ("ctxls/none", {}),
        ("textDocument/hover", {"position": "A private sentence."}),
        ("workspace/executeCommand", {"command": "ctxls.save"}),
        (
            "workspace/executeCommand",
            {"command": "ctxls.save", "arguments": [{"uri": "file:///x"}]},
        ),
    ]:
        assert "error" in wire.answer(wire.ask(method, params)), method
    assert [each["code"] for each in wire.diagnostics("untitled:1")] == ["system-role"]
    assert "private" not in read(tmp_path / "log")


def test_every_cancelled_request_is_answered(wire):
    wire.open("untitled:1", "[[CTX_TURN 1 role=user]]\nword\n" * 5000)
    params = {"textDocument": {"uri": "untitled:1"}}
    numbers = [wire.ask("textDocument/documentSymbol", params) for _ in range(20)]
    for number in numbers:
        wire.notify("$/cancelRequest", {"id": number})
    codes = {wire.answer(number).get("error", {}).get("code") for number in numbers}
    assert codes - {None} == {-32800}
    assert len(wire.request("textDocument/foldingRange", params)) == 5000


def test_requests_that_waited_for_a_file_see_the_changes_before_them_and_no_more(wire, tmp_path):
    turn = "[[CTX_TURN 1 role=user]]\nword\n"
    (folder := tmp_path / "clm").mkdir()
    (path := folder / "context.txt").write_text(turn)
    uri, numbers = path.as_uri(), []
    wire.open(uri, turn)
    for version in range(2, 12):
        folds = wire.ask("textDocument/foldingRange", {"textDocument": {"uri": uri}})
        numbers.append((folds, wire.ask("ctxls/map", {"uri": uri})))
        wire.change(uri, version, 0, 0, 0, turn)
    for count, (folds, drawn) in enumerate(numbers, 1):
        assert len(wire.answer(folds)["result"]) == count
        assert len(wire.answer(drawn)["result"]["entries"]) == count


def test_findings_past_the_limit_are_counted(wire):
    wire.open("untitled:1", "[[CTX_TURN 1\n" * 100_000 + "[[CTX_IMAGE x]]\n")
    found = wire.diagnostics("untitled:1")
    assert (len(found), found[-1]["code"]) == (1000, "malformed-image")
    assert "99,001 more" in found[-1]["message"]


def test_a_document_past_the_limit_is_refused(wire):
    wire.open("untitled:1", "x" * (MAX_FILE_BYTES + 1))
    (found,) = wire.diagnostics("untitled:1")
    assert "64 MiB" in found["message"]
