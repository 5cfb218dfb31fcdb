"""Bringing a context under its budget without losing evidence."""

import re
from pathlib import Path

import pytest

from ctxls.dialects.pi_messages import texts_of
from ctxls.engine import Session
from support.commands import checked, ctxls, rules_in, shown_texts
from support.files import contents, read
from support.messages import (
    REAL_LOG,
    assistant,
    coding_conversation,
    exchange,
    long_output,
    user,
    write_log,
)

either_document = pytest.mark.parametrize("document", ["text", "structured"])


def moved_texts(text):
    return [read(Path(path)) for path in re.findall(r"Read it at:\]\n(.+)", text)]


@either_document
def test_a_long_log_gets_through_with_its_evidence(tmp_path, document):
    log = REAL_LOG
    if not log.exists():
        log = write_log(tmp_path / "log.jsonl", coding_conversation(900_000))
    directory = tmp_path / "session"
    options = ("--document", document, "--window", 150_000, "--from-log", log)
    path = Path(ctxls("session", "new", directory, *options).out.strip())
    assert ctxls("session", "next", directory).status == 1
    assert rules_in(path) == ["over-budget"]
    assert ctxls("trim", path).status == 0
    request = ctxls("session", "next", directory).json
    sent = "\n".join(text for message in request["messages"] for text in texts_of(message))
    moved = moved_texts(sent)
    assert moved
    for message in Session.open(directory).audit():
        for text in (text.replace("\r\n", "\n").strip() for text in texts_of(message)):
            is_moved = message["role"] == "toolResult" and any(text in each for each in moved)
            assert is_moved or text in sent.replace("\r\n", "\n")


@pytest.fixture(params=["text", "structured"])
def path(request, tmp_path):
    session = Session.create(tmp_path / "session", document=request.param)
    session.append(
        user(long_output("pasted by the user", 300)),
        *exchange("c1", long_output("small", 100)),
        *exchange("c2", long_output("large", 400)),
        assistant("Next."),
        *exchange("c3", long_output("unanswered", 500)),
    )
    session.next_request()
    return session.path


def tokens(path):
    return ctxls("show", path, "--format", "json").json["tokens"]


def test_the_oldest_output_goes_first(path):
    target = tokens(path) - 100
    assert ctxls("trim", path, "--to", target).status == 0
    assert moved_texts("\n".join(shown_texts(path))) == [long_output("small", 100)]
    assert tokens(path) <= target
    assert checked(path)["verdict"] == "accepted"


@pytest.mark.parametrize(("options", "status"), [([10_000, "--dry-run"], 0), ([100], 1)])
def test_a_dry_run_and_a_target_out_of_reach_change_nothing(path, private_home, options, status):
    before = read(path)
    ran = ctxls("trim", path, "--to", *options)
    assert (ran.status, "cannot be met" in ran.err) == (status, bool(status))
    assert read(path) == before
    assert not contents(private_home / "state" / "outputs")


def test_moved_outputs_outlast_forgetting(path):
    ctxls("trim", path, "--to", 10_000)
    ctxls("forget", "--all")
    assert long_output("large", 400) in moved_texts("\n".join(shown_texts(path)))


def test_a_file_that_already_has_errors_can_be_trimmed(demo):
    assert ctxls("trim", demo).status == 0
    assert "unknown-image" in rules_in(demo)
    assert "near-budget" not in rules_in(demo)
