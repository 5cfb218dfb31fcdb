"""The manual's examples, links and list of commands."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from ctxls.cli.app import app
from redaction.stored import holders
from support.files import read

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", read(ROOT / "docs" / page), re.DOTALL)


def run_examples(page, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = ["bash", "-e", "-c", "\n".join(blocks(page, "sh"))]
    environment = os.environ | {"PATH": path, "VISUAL": ""}
    ended = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


@pytest.mark.slow
def test_the_repair_ends_in_an_accepted_request(tmp_path):
    printed = run_examples("repairing.md", tmp_path)
    assert re.findall("^(pending|accepted):", printed, re.MULTILINE) == ["pending", "accepted"]
    request = read(tmp_path / "request.json")
    assert all(text in request for text in ("height in feet.", "fixed at 3.5 m.", "Read it at"))
    assert "tides:[REDACTED]@db.example/tides, as [REDACTED]." in request
    assert holders("k7Qx2mVp", tmp_path) == []


def test_the_json_is_what_the_commands_print(tmp_path):
    printed = run_examples("cli.md", tmp_path).splitlines()
    assert list(map(json.loads, printed)) == list(map(json.loads, blocks("cli.md", "json")))


def test_every_command_and_option_is_listed():
    rows = read(ROOT / "docs" / "cli.md").splitlines()
    for name, command in typer.main.get_command(app).commands.items():
        (row,) = (row for row in rows if re.match(rf"\| `{name}[ `]", row))
        options = {each.opts[0] for each in command.params if each.opts[0].startswith("--")}
        assert set(re.findall(r"--[\w-]+", row)) == options, name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([\w./-]+)[)#]", read(page))
    assert [target for target in targets if not (page.parent / target).exists()] == []
