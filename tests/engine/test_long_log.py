"""A whole coding conversation: the real one, where its log is present."""

import pytest

from ctxls.engine import Session
from ctxls.formats.table import FORMATS
from ctxls.hosts.session_files import SessionFiles
from engine.conversations import (
    assert_results_follow_calls,
    each_document,
    long_conversation,
    texts,
)
from support.commands import checked, ctxls
from support.files import guarded_save, read
from support.messages import REAL_LOG, write_log

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def conversation():
    return long_conversation()


@pytest.fixture
def log(tmp_path, conversation):
    return REAL_LOG if REAL_LOG.exists() else write_log(tmp_path / "log.jsonl", conversation)


@each_document
def test_it_comes_back_native_and_equal_and_can_be_shortened(tmp_path, log, conversation, document):
    made = ctxls("session", "new", tmp_path, "--document", document, "--from-log", log)
    assert (made.status, made.err) == (0, "")
    session = Session.open(tmp_path)
    whole = ctxls("session", "next", tmp_path).json
    assert whole["messages"] == conversation
    report = checked(session.path)
    assert (report["verdict"], report["findings"]) == ("unchanged", [])

    format = FORMATS[document]
    base = format.parse(read(session.path))
    largest = sorted(range(len(base.blocks)), key=lambda index: base.blocks[index].size)[-5:]
    draft = base.with_edits(format.delete(base, largest))
    assert guarded_save(session.path, base.text, draft.text).succeeded
    request = session.next_request()
    assert request.tokens < whole["tokens"]
    assert max(texts(conversation), key=len).strip() not in "".join(texts(request.messages))
    assert_results_follow_calls(request.messages)
    assert session.audit() == conversation


@each_document
def test_one_by_one_the_ledger_takes_at_most_three_times_the_log(
    tmp_path, log, conversation, document
):
    session = Session.create(tmp_path, document=document)
    for message in conversation:
        if message["role"] == "user" and document == "structured":
            session.next_request()
        session.append(message)
    assert session.next_request().messages == conversation
    assert SessionFiles.of_session(tmp_path).ledger.stat().st_size <= 3 * log.stat().st_size
