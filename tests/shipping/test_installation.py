"""Installed outside the checkout, from a wheel or from git."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.files import read
from support.isolation import MACHINE_ENVIRONMENT
from support.wire import Wire

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def pip(python, *arguments):
    run(python, "-m", "pip", *arguments, env=MACHINE_ENVIRONMENT)


def wheel(folder):
    pip(sys.executable, "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    return next(folder.glob("ctxls-*.whl"))


def git_url(folder):
    """Of a repository with the files as they are now, committed or not."""
    shutil.copytree(ROOT / "server", folder / "server")
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Test", "--no-gpg-sign"]):
        run("git", *identity, *arguments, cwd=folder)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_demo_the_check_and_the_server_run(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run(sys.executable, "-m", "venv", "environment")
    programs = tmp_path / "environment" / "bin"
    pip(programs / "python", "install", "--quiet", os.fspath(source(tmp_path / "source")))

    live = Path(run(programs / "ctxls", "demo", "demo").strip())
    assert "unknown-image" not in run(programs / "ctxls", "check", "--fix", live)
    with Wire([programs / "ctxls", "serve"]) as wire:
        wire.initialize()
        wire.open(live.as_uri(), read(live))
        assert [each["code"] for each in wire.diagnostics(live.as_uri())] == ["near-budget"]
