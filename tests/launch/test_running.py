"""`ctxls run` around small programs: what belongs to the agent, and what is said at the end."""

import os
import pty
import signal
import subprocess
import sys

import pytest

from support.commands import ctxls_process
from support.provider import Provider

pytestmark = pytest.mark.slow

ASK = """
import json, os, urllib.request
body = {"model": "test-model", "messages": [{"role": "user", "content": "Hello."}]}
url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
answer = json.load(urllib.request.urlopen(url, json.dumps(body).encode()))
print(answer["choices"][0]["message"]["content"])
"""
ECHO_SIGNALS = """
import signal, sys
numbers = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
signal.pthread_sigmask(signal.SIG_BLOCK, numbers)
print("ready", flush=True)
while True:
    number = signal.sigwait(numbers)
    print(number.name, flush=True)
    if number == signal.SIGTERM:
        sys.exit(5)
"""


@pytest.fixture
def provider():
    with Provider() as provider:
        yield provider


@pytest.fixture
def environment(provider):
    return {
        "PATH": os.environ["PATH"],
        "CTXLS_STATE_DIR": os.environ["CTXLS_STATE_DIR"],
        "ANTHROPIC_BASE_URL": provider.url,
        "OPENAI_BASE_URL": f"{provider.url}/own/v1",
    }


def command(script):
    return [sys.executable, "-m", "ctxls", "run", "--", sys.executable, "-c", script]


def test_a_request_reaches_the_program_s_own_endpoint_and_nothing_is_said(provider, environment):
    ran = ctxls_process("run", "--", sys.executable, "-c", ASK, env=environment)
    assert ran == (0, "Done.\n", "")
    assert [request.path for request in provider.requests] == ["/own/v1/chat/completions"]


def test_input_arguments_and_status_are_the_program_s(environment):
    script = 'cat; printf "%s|" "$@"; exit 7'
    words = ["sh", "-c", script, "sh", "--help", "--", "a b"]
    ran = ctxls_process("run", *words, input="typed ", env=environment)
    assert (ran.status, ran.out) == (7, "typed --help|--|a b|")
    assert "No request from sh reached ctxls" in ran.err


def test_a_death_by_signal_is_reported_as_a_shell_would(environment):
    assert ctxls_process("run", "--", "sh", "-c", "kill -9 $$", env=environment).status == 137


def test_a_missing_program_is_named(environment):
    ran = ctxls_process("run", "--", "no-such-agent", env=environment)
    assert (ran.status, "no-such-agent" in ran.err) == (2, True)


def test_signals_sent_to_ctxls_reach_the_program(environment):
    options = {"stdout": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(command(ECHO_SIGNALS), env=environment, **options) as running:
        assert running.stdout.readline() == "ready\n"
        for number in (signal.SIGINT, signal.SIGHUP, signal.SIGTERM):
            running.send_signal(number)
            assert running.stdout.readline() == f"{number.name}\n"
    assert running.returncode == 5


def test_a_key_on_the_terminal_interrupts_the_program_once(environment):
    controller, terminal = pty.openpty()
    take_terminal = ["setsid", "--ctty", *command(ECHO_SIGNALS)]
    options = {"stdin": terminal, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(take_terminal, env=environment, **options) as running:
        assert running.stdout.readline() == "ready\n"
        os.write(controller, b"\x03")
        assert running.stdout.readline() == "SIGINT\n"
        running.terminate()
        assert running.stdout.read() == "SIGTERM\n"
    os.close(controller)
    os.close(terminal)
