"""A real server and a real model: llama.cpp's, with SmolLM2. `llama/install` fetches both."""

import os
import re
import subprocess
from threading import Thread

import pytest

from ctxls.core.parts import Call, Result, Segment, Text
from support.chat import Chat, file_with
from support.commands import ctxls, rules_in
from support.files import guarded_edit
from support.gateway import gateway_in_thread
from support.isolation import CACHE

pytestmark = pytest.mark.slow

WINDOW = 1024
QUESTION = "What is the database port?"


@pytest.fixture(scope="module")
def server():
    folder = CACHE / "llama"
    if not (folder / "model.gguf").exists():
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("Run tests/agents/llama/install first.")
    options = f"--host 127.0.0.1 --port 0 -c {WINDOW} -np 1 -t 1 --jinja --offline".split()
    command = [folder / "bin" / "llama-server", "-m", folder / "model.gguf", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env={}) as process:
        try:
            lines = (re.search(r"listening on (http://\S+)", line) for line in process.stderr)
            url = next(filter(None, lines))[1]
            Thread(target=process.stderr.read, daemon=True).start()
            yield url
        finally:
            process.kill()


@pytest.fixture
def gateway():
    with gateway_in_thread() as gateway:
        yield gateway


@pytest.fixture(params=["openai-chat", "anthropic"])
def chat(request, gateway, server):
    history = [
        {"role": "user", "content": "Remember this: the database port is 5433."},
        {"role": "assistant", "content": "I will remember that."},
    ]
    options = {"model": "smollm2", "temperature": 0, "max_tokens": 16}
    return Chat(gateway.route(server), request.param, "one", history, **options)


def test_an_edit_changes_the_model_s_answer(chat):
    assert chat.say(QUESTION).status == 200
    assert "5433" in str(chat.history.pop())
    assert guarded_edit(file_with(QUESTION), "5433", "6543").succeeded
    assert chat.say().status == 200
    assert "6543" in str(chat.history.pop())


def test_an_overflow_is_understood_trimmed_and_answered(gateway, chat):
    log = "\n".join(f"Line {number} of the log says nothing new." for number in range(300))
    call = Call("call_1", "read_log", "{}")
    for role, *parts in [
        ("user", Text("Read the log.")),
        ("assistant", call),
        ("tool", Result(call.id, answers=call), Text(log)),
        ("assistant", Text("I have read it.")),
    ]:
        chat.history.append(chat.dialect.encode([Segment(role, tuple(parts))]))
    refusal = chat.say(QUESTION)
    assert (refusal.status, refusal.json["error"]["n_ctx"]) == (400, WINDOW)
    gateway.wait_until_stored()
    path = file_with(QUESTION)
    assert set(rules_in(path)) == {"over-budget", "provider-refused"}
    totals = ctxls("map", path, "--format", "json").json
    assert totals["tokens"] == refusal.json["error"]["n_prompt_tokens"]
    assert totals["limit"] <= WINDOW

    assert ctxls("trim", path).status == 0
    assert chat.say().status == 200
    assert "5433" in str(chat.history[-1])
    gateway.wait_until_stored()
    assert rules_in(path) == []
