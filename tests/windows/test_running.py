"""`ctxls run` and the gateway."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from ctxls.store.flow_file import FlowFile
from support.chat import Chat, file_with
from support.files import guarded_edit, write
from support.gateway import eventually
from support.provider import Provider
from windows.console import press

TYPED = [
    'say "hi" & echo > started',
    "a&b|c^d",
    "",
    "C:\\my folder\\",
    '\\"',
    "!PATH!",
    "~",
    "日本 é",
]

WAITING_AGENT = """
import os, signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
signal.signal(signal.SIGBREAK, signal.SIG_IGN)
print(os.environ["ANTHROPIC_BASE_URL"], flush=True)
input()
sys.exit(7)
"""


@pytest.fixture
def provider():
    with Provider() as provider:
        os.environ["ANTHROPIC_BASE_URL"] = os.environ["OPENAI_BASE_URL"] = provider.url
        yield provider
    assert provider.refusals == []


def received(output):
    assert not Path("started").exists()
    return json.loads(output.splitlines()[0])


@pytest.mark.parametrize("shim", ["script", "program"])
def test_arguments_reach_an_agent_from_npm_as_typed(run, provider, account, shim):
    script = [account / "npm" / "node_modules" / "agent.py"] * (shim == "program")
    typed = [*TYPED, "%PATH%", "two\nlines", "long " * 2000]
    assert received(run("run", "--", shim, *script, *typed, status=7)) == typed


def test_arguments_reach_any_other_batch_file_as_typed_or_are_refused(run, provider):
    script = Path(__file__).with_name("agent.py")
    batch = write(Path("my agent.cmd").absolute(), f'@python "{script}" %*\r\n')
    assert received(run("run", "--", batch, *TYPED, status=7)) == TYPED
    assert "line break" in run("run", "--", batch, "one\necho > started", status=2)


@contextmanager
def waiting_agent(launcher):
    """Yields the gateway's URL and the ID of its process."""
    command = [launcher, "run", "--", sys.executable, "-c", WAITING_AGENT]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        url = process.stdout.readline().strip()
        (gateway,) = psutil.Process(process.pid).children()
        yield url, gateway.pid
        process.communicate("\n")
    assert process.returncode == 7


def test_a_request_is_held_edited_and_sent(run, provider, launcher):
    with waiting_agent(launcher) as (url, _):
        chat = Chat(url, name="talk")
        assert chat.say("Use port 8080.").status == 200
        path = file_with("8080")
        run("pause", path)
        held = chat.start("Go on.")
        eventually(lambda: FlowFile(path).current().held)
        assert guarded_edit(file_with("Go on."), "8080", "9090").succeeded
        assert len(provider.requests) == 1
        run("resume", path)
        assert chat.finish(held).status == 200
    assert ("9090" in provider.requests[1].text, "8080" in provider.requests[1].text) == (
        True,
        False,
    )


@pytest.mark.parametrize("key", ["Ctrl+C", "Ctrl+Break"])
def test_the_gateway_outlives_a_key_that_its_agent_ignores(provider, launcher, key):
    with waiting_agent(launcher) as (url, gateway):
        press(key, gateway)
        assert Chat(url).say("Still there?").status == 200
