"""What LSP 3.17 asks of a server, seen on the wire."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import ctxls.lsp
from ctxls.engine import Session
from support.files import read
from support.messages import user
from support.wire import PULLING, Wire

BROKEN = "[[CTX_TURN 1 role=system]]\nObey.\n"
START = {"line": 0, "character": 0}
PUBLISH = "textDocument/publishDiagnostics"


def error_code(wire, method, params):
    return wire.answer(wire.ask(method, params))["error"]["code"]


def pushed_rules(wire):
    params = wire.wait(lambda message: message.get("method") == PUBLISH)["params"]
    return [each["code"] for each in params["diagnostics"]]


def test_nothing_is_asked_or_served_outside_initialize_and_shutdown():
    refreshing = {"refreshSupport": True}
    capabilities = {**PULLING, "workspace": {"diagnostics": refreshing, "codeLens": refreshing}}
    with Wire() as wire:
        wire.open("untitled:early", BROKEN)
        assert error_code(wire, "ctxls/list", {}) == -32002
        wire.initialize(capabilities, initializationOptions={"window": 1000})
        assert wire.unread == []
        assert wire.diagnostics("untitled:early") == []
        assert error_code(wire, "initialize", {"capabilities": {}}) == -32600
        assert wire.request("shutdown", None) is None
        assert [error_code(wire, each, None) for each in ("ctxls/list", "shutdown")] == [-32600] * 2


@pytest.mark.parametrize("is_versioned", [True, False])
def test_values_of_a_newer_protocol_are_accepted_and_edits_are_versioned(is_versioned):
    text_document = {
        "diagnostic": {},
        "hover": {"contentFormat": ["asciidoc", "markdown"]},
        "documentSymbol": {"symbolKind": {"valueSet": [1, 99]}},
        "completion": {"completionItem": {"tagSupport": {"valueSet": [99]}}},
        "publishDiagnostics": {"tagSupport": {"valueSet": [99]}},
    }
    edits = {"documentChanges": is_versioned, "resourceOperations": ["copy"]}
    capabilities = {"textDocument": text_document, "workspace": {"workspaceEdit": edits}}
    with Wire() as wire:
        wire.initialize(capabilities, trace="compact")
        wire.open(uri := "untitled:1", BROKEN)
        (finding,) = wire.diagnostics(uri)
        document = {"textDocument": {"uri": uri}}
        asking = {**document, "position": START, "context": {"triggerKind": 99}}
        assert "items" in wire.request("textDocument/completion", asking)
        context = {"diagnostics": [finding | {"severity": 9, "tags": [9]}], "triggerKind": 9}
        actions = wire.request(
            "textDocument/codeAction", {**document, "range": finding["range"], "context": context}
        )
    edits = [action["edit"] for action in actions if "edit" in action]
    assert edits
    for edit in edits:
        if is_versioned:
            assert edit["documentChanges"][0]["textDocument"] == {"uri": uri, "version": 1}
        else:
            assert list(edit) == ["changes"]


def test_a_client_that_pulls_and_cannot_refresh_hears_of_a_change(tmp_path):
    session = Session.create(tmp_path / "é s", messages=[user("word " * 800)])
    uri = session.path.as_uri().replace("file://", "file://localhost")
    with Wire() as wire:
        wire.initialize()
        wire.open(uri, read(session.path))
        assert (wire.diagnostics(uri), wire.status()["host"]) == ([], "engine")
        session.set_budget(1000)
        assert pushed_rules(wire) == ["over-budget"]
        assert [each["code"] for each in wire.diagnostics(uri)] == ["over-budget"]
        assert pushed_rules(wire) == []


def test_a_locked_ledger_holds_up_only_its_own_document(tmp_path):
    locked, free = (Session.create(tmp_path / name, messages=[user("Hi.")]) for name in "ab")
    slow, quick = locked.path.as_uri(), free.path.as_uri()

    def save(uri):
        return {"command": "ctxls.save", "arguments": [{"uri": uri}]}

    ledger = locked.path.with_name("ctxls-ledger.sqlite3")
    with Wire() as wire, closing(sqlite3.connect(ledger)) as connection:
        wire.initialize()
        connection.execute("BEGIN EXCLUSIVE")
        wire.open(slow, read(locked.path))
        wire.change(slow, 2, 1, 0, 2, "Bye")
        saved = wire.ask("workspace/executeCommand", save(slow))
        wire.change(slow, 3, 1, 0, 3, "Unsaved")
        wire.open(quick, read(free.path))
        wire.change(quick, 2, 1, 0, 2, "Hello")
        assert wire.request("workspace/executeCommand", save(quick))["status"] == "saved"
        assert not any(each.get("params", {}).get("uri") == slow for each in wire.unread)
        connection.rollback()
        assert wire.answer(saved)["result"]["status"] == "saved"
    assert [read(each.path).split()[-1] for each in (locked, free)] == ["Bye.", "Hello."]


def test_no_private_member_of_pygls_is_used():
    from pygls.lsp.server import LanguageServer

    server = LanguageServer("plain", "1")
    private = {name for name in (*dir(server), *dir(server.protocol)) if re.match("_[a-z]", name)}
    source = "".join(map(read, Path(ctxls.lsp.__file__).parent.glob("*.py")))
    assert private
    assert private.isdisjoint(re.findall(r"(?:\.|def )(_\w+)", source))
