"""`map`, `cut` and `trim --deep`, in each kind of session."""

import json
import re
from itertools import chain
from pathlib import Path

import pytest

from ctxls.dialects.pi_messages import calls_of, texts_of
from ctxls.engine import Session
from support.commands import ctxls, rules_in
from support.files import read
from support.messages import REAL_LOG, assistant, exchange, long_output, user

KINDS = {
    "text": {"document": "text"},
    "structured": {"document": "structured"},
    "native": {"dialect": "pi"},
}
each_kind = pytest.mark.parametrize("kind", KINDS)


class Agent:
    def __init__(self, directory, kind, history, **options):
        self.history = history
        self.session = Session.create(directory, messages=history, **KINDS[kind], **options)
        self.path = self.session.path
        self.request()

    def request(self):
        if self.session.dialect:
            return self.session.sync(self.history, model="claude-sonnet-4-5")
        return self.session.next_request()

    @property
    def sent(self):
        return json.dumps(self.request().messages)


def writing(call_id, content):
    reply, result = exchange(call_id, "Written.")
    thinking = {
        "type": "thinking",
        "thinking": long_output("thought", 50),
        "thinkingSignature": "s",
    }
    call = reply["content"][1] | {
        "name": "write",
        "arguments": {"path": "a.py", "content": content},
    }
    return [reply | {"content": [thinking, call]}, result | {"toolName": "write"}]


def coding():
    return [
        user("Fix the parser."),
        *exchange("c1", long_output("read", 100), "cat a.py"),
        *writing("c2", long_output("code", 300)),
        assistant("Fixed."),
        user("Now test it."),
        *exchange("c3", "Passed.", "pytest"),
    ]


@each_kind
def test_the_map_tells_kinds_and_tools_apart(tmp_path, kind):
    agent = Agent(tmp_path, kind, coding(), window=100_000)
    totals = ctxls("map", agent.path, "--format", "json").json
    assert totals["tokens"] == agent.request().tokens
    assert [each["kind"] for each in totals["kinds"]][:3] == ["arguments", "output", "thinking"]
    assert [(each["tool"], each["calls"]) for each in totals["tools"]] == [
        ("write", 1),
        ("bash", 2),
    ]
    assert {"label", "role", "summary", "tokens", "line"} <= totals["entries"][0].keys()
    assert len(ctxls("map", agent.path).out) < 2000


@each_kind
def test_a_cut_takes_whole_exchanges_and_leaves_its_note(tmp_path, kind):
    agent = Agent(tmp_path, kind, coding())
    labels = "u1-u2" if kind == "structured" else "3-4"
    assert ctxls("cut", agent.path, labels, "--note", "I rewrote a.py.").status == 0
    sent = agent.sent
    assert [text in sent for text in ("cat a.py", "Written.", "read: step")] == [False] * 3
    assert re.search("Fix the parser.*I rewrote a.py.*Fixed.*pytest", sent)
    assert ctxls("cut", agent.path, "90-99").status == 2


def test_a_moved_argument_leaves_a_native_call(tmp_path):
    agent = Agent(tmp_path, "native", coding())
    assert ctxls("trim", agent.path, "--to", "20%").status == 1
    assert ctxls("trim", agent.path, "--to", "20%", "--deep").status == 0
    (call,) = calls_of(agent.request().messages[3])
    assert (call["id"], call["arguments"]["path"]) == ("c2", "a.py")
    (moved,) = re.findall(r"/\S+\.txt", call["arguments"]["content"])
    assert (read(Path(moved)), rules_in(agent.path)) == (long_output("code", 300), [])


@each_kind
def test_a_repeated_output_goes_first(tmp_path, kind):
    same, larger = long_output("same", 50), long_output("larger", 200)
    outputs = [exchange(f"c{n}", text) for n, text in enumerate([same, larger, same])]
    agent = Agent(tmp_path, kind, [user("Go."), *chain(*outputs), assistant("Done."), user("On.")])
    assert ctxls("trim", agent.path, "--to", agent.request().tokens - 100).status == 0
    assert (agent.sent.count("same: step 7 "), agent.sent.count("larger: step 7 ")) == (1, 1)


@each_kind
def test_a_pasted_block_goes_last_and_that_is_said(tmp_path, kind):
    pasted = f"Why this?\n\n```\n{long_output('pasted', 400)}\n```\n\nBe brief."
    agent = Agent(tmp_path, kind, [user(pasted), *coding()[1:]])
    ctxls("trim", agent.path, "--to", "90%", "--deep")
    assert "pasted: step 200" in agent.sent
    ran = ctxls("trim", agent.path, "--to", "1", "--deep", "--best-effort")
    assert (ran.status, "pasted block" in ran.out) == (0, True)
    assert [text in agent.sent for text in ("Why this?", "Be brief.", "pasted: step 200")] == [
        1,
        1,
        0,
    ]


@each_kind
def test_the_self_edit_prompt_is_an_option(tmp_path, kind):
    usual = Session.create(tmp_path / "usual", **KINDS[kind]).prompt
    session = Session.create(tmp_path / "chosen", self_edit=True, **KINDS[kind])
    assert all(f" {name} {session.path}" in session.prompt for name in ("map", "cut", "trim"))
    assert (" map " in usual, bool(usual)) == (False, kind != "native")


@pytest.mark.slow
@pytest.mark.skipif(not REAL_LOG.exists(), reason="The real log is absent.")
@pytest.mark.parametrize("kind", ["text", "native"])
def test_the_real_log_loses_three_fifths_with_every_exchange_in_place(tmp_path, kind):
    rows = map(json.loads, REAL_LOG.read_text("utf-8").splitlines())
    history = [row["message"] for row in rows if row["type"] == "message"]
    agent = Agent(tmp_path, kind, [*history, user("Go on.")])
    before = agent.request().tokens
    assert ctxls("trim", agent.path, "--to", "40%", "--deep").status == 0
    request = agent.request()
    assert request.tokens <= before * 0.4
    assert read(agent.path).count("role=tool]]") == sum(m["role"] == "toolResult" for m in history)
    said = "\n".join(text for message in request.messages for text in texts_of(message))
    prompts = (text for m in history if m["role"] == "user" for text in texts_of(m))
    assert all(text.strip() in said for text in prompts if len(text) < 1000)
