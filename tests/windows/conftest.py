"""These tests run in Windows Python, which `wine` beside them starts. They drive `ctxls.exe`."""

import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import pytest

from support.isolation import enter_private_home

collect_ignore_glob = [] if "CTXLS_TEST_ACCOUNT" in os.environ else ["*.py"]


@pytest.fixture(scope="session")
def account():
    return Path(os.environ["CTXLS_TEST_ACCOUNT"])


@pytest.fixture(scope="session")
def install_launcher(account):
    """As the extension does."""
    script = account / "extension" / "python" / "install_launcher.py"
    return lambda folder: subprocess.run([sys.executable, "-I", "-S", script, folder], check=True)


@pytest.fixture(scope="session")
def launcher(account, install_launcher):
    install_launcher(account / "bin")
    return account / "bin" / "ctxls.exe"


@pytest.fixture(autouse=True)
def private_home(tmp_path, account, launcher, monkeypatch):
    (home := tmp_path / "Zoë & Λέων").mkdir()
    (home / "project").mkdir()
    monkeypatch.chdir(home / "project")
    with patch.dict(os.environ):
        enter_private_home(home)
        folders = (launcher.parent, account / "npm", account / "python", os.environ["PATH"])
        os.environ["PATH"] = os.pathsep.join(map(str, folders))
        yield home


@pytest.fixture
def run(launcher):
    def run(*arguments, input="", status=0):
        """Returns what it printed, which must be UTF-8."""
        command = [launcher, *map(str, arguments)]
        ended = subprocess.run(command, input=input.encode(), capture_output=True)
        out, err = ended.stdout.decode(), ended.stderr.decode()
        assert ended.returncode == status, out + err
        return out + err

    return run
