"""A key in each kind of part of each kind of session, and all that might bring it back."""

import json
import os
from contextlib import suppress
from dataclasses import replace
from random import Random

import pytest

from ctxls.core.parts import Call, Result, Segment, Text, Thinking
from ctxls.dialects.table import DIALECTS
from ctxls.engine import Session, UnsupportedOperationError
from dialects.simulation import write
from redaction.stored import holders
from support.commands import ctxls
from support.files import guarded_edit, publish, read

KEY = "ghp_" + "a1B2c3D4e5F6" * 3
PHRASE = 'open "sésame" 42'
SEEDS = range(int(os.environ.get("CTXLS_TEST_SEEDS", "1")))


def leaky_exchange(secret, number):
    arguments = json.dumps({"command": f"login {secret}"})
    reply = Thinking(f"Try {secret}.", "c2ln"), Text(f"Using {secret}.")
    return [
        Segment("user", (Text(f"Log in with {secret}, step {number}."),)),
        Segment("assistant", (*reply, Call(f"call_{number}", "bash", arguments))),
        Segment("tool", (Result(f"call_{number}", "bash"), Text(f"{secret}\n" + "ok\n" * 400))),
        Segment("assistant", (Text("Done."),)),
        Segment("user", (Text("yes"),)),
    ]


class Scenario:
    def __init__(self, directory, kind, secret, random):
        self.directory, self.secret, self.random = directory, secret, random
        self.is_native = kind in DIALECTS
        self.dialect = DIALECTS[kind if self.is_native else "pi"]
        self.session = Session.create(
            directory, **{"dialect" if self.is_native else "document": kind}
        )
        self.history, self.count = [], 0

    def request(self):
        request = self.session.sync(self.history) if self.is_native else self.session.next_request()
        return json.dumps(self.dialect.to_wire(request.messages), ensure_ascii=False)

    def leak(self):
        self.count += 1
        segments = leaky_exchange(self.secret, self.count)
        if self.dialect.name.startswith("openai"):
            segments[1] = replace(segments[1], parts=segments[1].parts[1:])
        messages = write(self.dialect, segments)
        self.history += messages
        if not self.is_native:
            self.session.append(*messages)

    def restart(self):
        self.session = Session.open(self.directory)

    def restore(self):
        revision = self.random.randint(1, self.session.status().revision)
        ctxls("restore", self.session.path, revision, "--yes")

    def reset(self):
        with suppress(UnsupportedOperationError):
            self.session.reset()

    def compact(self):
        summary = Segment("user", (Text(f"Summary {self.count}: it is {self.secret}."),))
        self.history = write(self.dialect, [summary])
        with suppress(UnsupportedOperationError):
            self.session.compact(self.history)

    def fall_back(self):
        if self.session.path.suffix == ".json":
            publish(self.session.path, read(self.session.path).replace('"', "", 1))

    def trim(self):
        ctxls("trim", self.session.path, "--to", "70%", "--deep", "--best-effort")


ACTIONS = ["leak", "restart", "restore", "reset", "compact", "fall_back", "trim"]


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("secret", "trace"), [(KEY, KEY[4:]), (PHRASE, "same")], ids=["key", "phrase"]
)
@pytest.mark.parametrize("kind", ["text", "structured", *DIALECTS])
def test_no_request_and_then_no_stored_byte_holds_it(
    tmp_path, private_home, kind, secret, trace, seed
):
    random = Random(f"{kind} {secret} {seed}")
    scenario = Scenario(tmp_path, kind, secret, random)
    for action in ("leak", "leak", "trim"):
        getattr(scenario, action)()
        assert trace in scenario.request()
    path, options = scenario.session.path, ["--secrets"] if secret == KEY else []

    def redact(*more):
        strings = "" if options else f"\ufeff{secret}\r\n\r\n"
        ran = ctxls("redact", path, *options, *more, input=strings)
        assert (ran.status, trace in ran.out + ran.err, "rotate" in ran.out) == (0, False, True)

    def wander():
        for action in random.sample(ACTIONS, len(ACTIONS)):
            getattr(scenario, action)()
            assert trace not in scenario.request(), action
            assert trace not in read(path), action

    redact()
    assert trace not in read(path)
    wander()
    redact("--purge")
    allowed = [] if secret == KEY else [path.with_name(".ctxls-redactions.json")]
    assert holders(trace, tmp_path, private_home) == allowed
    assert "Log in with [REDACTED], step 1." in ctxls("show", path, "--revision", 1).out
    wander()
    assert holders(trace, tmp_path, private_home) == allowed


@pytest.mark.parametrize("kind", DIALECTS)
@pytest.mark.parametrize("options", [(), ("--purge",)], ids=["kept", "purged"])
def test_a_redaction_undoes_no_edit(tmp_path, kind, options):
    scenario = Scenario(tmp_path, kind, KEY, Random(0))
    scenario.leak()
    scenario.leak()
    scenario.request()
    path = scenario.session.path
    assert guarded_edit(path, f"Using {KEY}.\n", "").succeeded
    assert guarded_edit(path, "step 2", "the last step").succeeded
    assert ctxls("cut", path, "1").status == 0
    scenario.request()
    ctxls("redact", path, "--secrets", *options)
    for _ in range(2):
        sent = scenario.request()
        assert [sent.count(text) for text in ("step 1", "Using", "the last step")] == [0, 1, 1]
        assert "Try" not in sent
        scenario.restart()


@pytest.mark.parametrize("kind", ["text", "structured"])
def test_a_redaction_keeps_the_tool_calls(tmp_path, kind):
    scenario = Scenario(tmp_path, kind, KEY, Random(0))
    scenario.leak()
    scenario.request()
    ctxls("check", "--fix", "--unsafe-fixes", scenario.session.path)
    _, reply, result, *_ = scenario.session.next_request().messages
    assert [block["type"] for block in reply["content"]] == ["text", "toolCall"]
    assert reply["content"][1]["arguments"] == {"command": "login [REDACTED]"}
    assert result["toolCallId"] == "call_1"
