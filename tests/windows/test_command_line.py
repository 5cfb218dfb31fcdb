import json
import os
import re
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ctxls.engine import Session
from ctxls.engine.prompts import self_edit_prompt
from support.files import read, write
from support.messages import assistant, exchange, long_output, user

WORDS = "naïve → 日本語 🌊"


@pytest.fixture
def session():
    session = Session.create(Path.cwd())
    session.append(user(WORDS), *exchange("c1", long_output("make")), assistant("Done."))
    session.append(user("Go on."))
    return session


def in_cmd(line):
    ended = subprocess.run(line, shell=True, input=b"", capture_output=True)
    assert ended.returncode == 0, (line, ended.stdout, ended.stderr)


def test_the_package_has_all_that_this_python_asks_for(account):
    packages = list(distributions(path=[str(account / "extension" / "python" / "packages")]))
    requirements = (Requirement(text) for each in packages for text in each.requires or ())
    needed = {
        canonicalize_name(each.name)
        for each in requirements
        if each.marker is None or each.marker.evaluate({"extra": ""})
    }
    assert "colorama" in needed
    assert needed - {canonicalize_name(each.name) for each in packages} == set()


def test_the_demo_is_repaired_in_a_console(run, launcher):
    path = run("demo", "demo").splitlines()[0]
    for command, status in [(["check", path], 1), (["--help"], 0), (["check", "--fix", path], 0)]:
        flags = subprocess.CREATE_NO_WINDOW  # A console of its own, which is not shown.
        assert subprocess.run([launcher, *command], creationflags=flags).returncode == status


def test_piped_text_is_utf8_both_ways(run, session):
    shown = run("show", session.path)
    assert (WORDS in shown, "\r" in shown) == (True, False)
    assert json.loads(run("show", session.path, "--format", "json"))["messages"][0]["texts"] == [
        WORDS
    ]
    assert "日本語.txt" in run("check", "日本語.txt", status=2)
    run("redact", session.path, input="日本語 🌊\r\n")
    assert "naïve → [REDACTED]" in read(session.path)


def test_the_commands_of_the_self_edit_prompt_run_as_printed(session):
    show_map, cut, trim = re.findall(r"^- `(.*)`$", self_edit_prompt(session.path), re.MULTILINE)
    for line in (show_map, trim, cut.replace("A-B", "1-1")):
        in_cmd(line)
    text = read(session.path)
    assert ("YOUR NOTE" in text, WORDS in text, "step 100 of" in text) == (True, False, False)


def test_a_kept_draft_is_saved_by_the_suggested_command(run, session):
    editor = write(Path("my editor.cmd").absolute(), "@echo Edited.>>%1\r\n@exit /b 3\r\n")
    os.environ["EDITOR"] = f'"{editor}"'
    said = run("edit", session.path, status=1)
    in_cmd(re.search("To finish: (.*)", said)[1])
    assert "Edited." in read(session.path)


def test_the_launcher_is_replaced_while_it_runs(install_launcher, launcher, tmp_path):
    (other := tmp_path / "ctxls.exe").write_bytes(launcher.read_bytes() + b"\0")
    wait = [other, "run", "--", sys.executable, "-c", "print(flush=True); input()"]
    with subprocess.Popen(wait, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as running:
        assert running.stdout.readline()
        install_launcher(tmp_path)
        running.communicate(b"\n")
    assert (running.returncode, other.read_bytes()) == (0, launcher.read_bytes())
