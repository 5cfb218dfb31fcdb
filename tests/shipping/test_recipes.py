"""Follows each recipe of the architecture page, word for word, on a copy of the package."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from support.commands import ctxls_process
from support.files import read, replaced, write
from support.provider import Provider

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]


@pytest.fixture
def follow(tmp_path):
    """Returns a function that runs the changed package's command line."""

    def follow(title):
        package = shutil.copytree(ROOT / "server" / "ctxls", tmp_path / "copy" / "ctxls")
        recipe = read(ROOT / "docs" / "architecture.md").split(f"### {title}\n")[1].split("\n##")[0]
        (new, source), (old, diff) = re.findall(r"`(\S+)`:\n\n```\w+\n(.*?)```", recipe, re.DOTALL)
        (package / new).parent.mkdir(exist_ok=True)
        write(package / new, source)
        for hunk in diff.split("@@\n"):
            before, added = (line[1:] for line in hunk.splitlines(keepends=True))
            write(package / old, replaced(read(package / old), before, before + added))

        def run(*arguments, input="", **variables):
            environment = os.environ | {"PYTHONPATH": str(package.parent)} | variables
            return ctxls_process(*arguments, input=input, env=environment)

        return run

    return follow


def test_add_a_rule(follow, tmp_path):
    run = follow("Add a rule")
    path = write(tmp_path / "context.txt", "[[CTX_TURN 1 role=user]]\nSTOP\n")
    assert "This shouts." in run("check", path).out
    assert "in capitals" in run("rule", "shouting").out


def test_add_a_dialect(follow, tmp_path):
    run, history = follow("Add a dialect"), [{"by": "person", "note": "Port 80.", "at": 1}]
    path = Path(run("session", "new", tmp_path, "--dialect", "notes").out.strip())
    assert run("session", "sync", path, input=json.dumps(history)).json["messages"] == history
    write(path, replaced(read(path), "80", "443"))
    (sent,) = run("session", "sync", path, input=json.dumps(history)).json["messages"]
    assert sent == history[0] | {"note": "Port 443."}


def test_add_an_agent(follow, tmp_path):
    body = json.dumps({"model": "m", "messages": [{"role": "user", "content": "Hello."}]})
    program = write(
        tmp_path / "example",
        f"#!{sys.executable}\nimport os, urllib.request\n"
        f"urllib.request.urlopen(os.environ['EXAMPLE_URL'] + '/chat/completions', {body.encode()})",
    )
    program.chmod(0o700)
    with Provider() as provider:
        run = follow("Add an agent")
        assert run("run", "--", program, EXAMPLE_URL=provider.url) == (0, "", "")
    assert "Hello." in run("list").out
