"""What `ctxls run` does with the edits when the agent ends."""

import os
import sys
from pathlib import Path

import pytest

from support.commands import ctxls, ctxls_process
from support.files import guarded_edit
from support.provider import Provider
from support.transcripts import opened

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name == "nt", reason="A script is run.")]

AGENT = f"""#!{sys.executable}
import json, os, sys, urllib.request
sys.path.insert(0, {str(Path(__file__).parents[1])!r})
from support.transcripts import ClaudeTranscript

session, sent = os.environ["SESSION"], os.environ["SENT"]
saved = ClaudeTranscript(os.getcwd(), session=session).resume()
history = [*saved.messages, dict(role="user", content=sent)]
body = json.dumps(dict(model=saved.model, max_tokens=9, messages=history)).encode()
headers = {{"x-claude-code-session-id": session, "content-type": "application/json"}}
url = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages"
urllib.request.urlopen(urllib.request.Request(url, body, headers)).read()
saved.prompt("Go on.").reply("Done.")
sys.exit(7)
"""


@pytest.fixture
def run(transcript, tmp_path, monkeypatch):
    """Runs a stand-in for Claude Code, and returns what ctxls said. It stores "Go on."."""
    (program := tmp_path / "claude").write_text(AGENT)
    program.chmod(0o700)

    def run(*options, sent="Go on."):
        environment = os.environ | {"SESSION": transcript.id, "SENT": sent}
        ran = ctxls_process("run", *options, "--", program, env=environment)
        assert ran.status == 7, ran
        return ran.err

    with Provider() as provider:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", provider.url)
        yield run
    assert provider.refusals == []


def test_only_edits_that_the_store_lacks_are_written(transcript, run):
    assert run() == ""
    assert guarded_edit(opened(), "green", "blue").succeeded
    assert "To make them last: ctxls write-back" in run("--no-write-back")
    assert "green" in transcript.sent
    assert f"To resume: claude --resume {transcript.id}" in run()
    assert ("blue" in transcript.sent, transcript.sent.count("Go on.")) == (True, 3)
    assert run() == ""


def test_a_redaction_alone_is_written_too(transcript, run):
    assert "ctxls write-back" in ctxls("redact", input="sky is green\n").err
    assert str(transcript.path) in run()
    assert "green" not in transcript.sent


def test_a_transcript_that_differs_from_the_request_is_left_alone(transcript, run):
    assert guarded_edit(opened(), "green", "blue").succeeded
    said = run(sent="Something that it never stored.")
    assert ("Nothing was written back." in said, "differs from" in said) == (True, True)
    assert "green" in transcript.sent


def test_edits_that_the_model_may_have_made_wait_for_a_person(transcript, run):
    assert guarded_edit(opened(), "green", "blue").succeeded
    for options in (["--self-edit"], []):
        command = run(*options).partition("make them last: ctxls ")[2].split()
        assert "green" in transcript.sent
    assert ctxls(*command).status == 0
    assert "blue" in transcript.sent
