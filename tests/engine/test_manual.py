"""The manual's examples, its reference, and the example agent."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

import ctxls.engine
from ctxls.engine import Session
from engine.conversations import sent, texts
from support.provider import Call, Provider, Reply

DOCS = Path(__file__).parents[2] / "docs"
MANUAL = (DOCS / "engine.md").read_text("utf-8")
CHAT = DOCS / "examples" / "chat.py"


def test_the_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Provider() as provider:
        provider.script(Reply(calls=[Call("tide", {})], thinking="Ask."), "At noon.")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", provider.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
        exec("\n".join(re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)), {})
    assert {path.name for path in tmp_path.glob("runs/*")} == {
        "sdk",
        "chat",
        "loop",
        "plain",
        "units",
    }
    assert "At noon." in Session.open("runs/sdk").view()


def test_every_method_and_error_is_in_the_manual():
    errors = [name for name in ctxls.engine.__all__ if name.endswith("Error")]
    methods = [name for name in vars(Session) if not name.startswith("_")]
    assert [name for name in errors + methods if not re.search(rf"`{name}[`(]", MANUAL)] == []


def test_the_example_agent_runs_and_resumes(tmp_path):
    Session.create(tmp_path, document="structured").append({"role": "user", "content": "Earlier."})
    command = [sys.executable, CHAT, "test", tmp_path]
    ended = subprocess.run(command, input="Hello.\n\n", capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    said = texts(Session.open(tmp_path).audit())
    assert (said[:2], said[-1]) == (["Earlier.", "Hello."], ended.stdout.strip())


def test_the_example_agent_can_rewrite_its_context(tmp_path):
    session = Session.create(tmp_path)
    steps = [
        ToolCallPart("read_file", {"path": str(session.path)}),
        ToolCallPart("rewrite_context", {"text": "The task, in short."}),
        TextPart("Done."),
    ]
    model = FunctionModel(lambda messages, info: ModelResponse([steps.pop(0)]))
    runpy.run_path(str(CHAT))["make_agent"](model, session).run_sync("The task, at length.")
    assert "The task, at length." in texts(session.audit())[1]
    assert sent(session) == ["The task, in short.", "The context file was replaced.", "Done."]
