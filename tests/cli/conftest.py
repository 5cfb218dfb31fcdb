from pathlib import Path

import pytest

from ctxls.engine import Session
from support.commands import ctxls
from support.messages import assistant, user


@pytest.fixture
def session(tmp_path):
    session = Session.create(tmp_path / "my séance")
    session.append(user("Use port 8080."), assistant("Done."))
    return session


@pytest.fixture
def demo(tmp_path):
    return Path(ctxls("demo", tmp_path / "demo").out.strip())
