import os

import pytest

from ctxls.agents.launch import Invocation
from ctxls.agents.table import agent_for


class RecordedRoutes:
    """Stands where the gateway would, so that a provider's address is read and never called."""

    extension_url = "http://127.0.0.1:1/extension"

    def __init__(self):
        self.upstreams = []
        self.is_open_to_extension = False

    def route(self, upstream):
        self.upstreams.append(upstream)
        return f"http://127.0.0.1:1/{len(self.upstreams)}"

    def let_extension_add_routes(self):
        self.is_open_to_extension = True


@pytest.fixture
def routes():
    return RecordedRoutes()


@pytest.fixture
def prepare(routes, tmp_path, monkeypatch):
    """Its home is `tmp_path/home`, its project `project`, and the machine's settings `system`."""
    for name in ("home", "project", "scratch"):
        (tmp_path / name).mkdir()
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path / "home")})
    monkeypatch.setattr("ctxls.agents.claude.settings.MANAGED_FOLDER", tmp_path / "system")
    monkeypatch.setattr("ctxls.agents.codex.launch.SYSTEM_FOLDER", tmp_path / "system")

    def prepare(program, *arguments, files=None, **environment):
        for name, text in (files or {}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text.encode())
        folders = tmp_path / "project", tmp_path / "scratch"
        invocation = Invocation(str(program), arguments, environment, *folders)
        return agent_for(str(program)).prepare(invocation, routes)

    return prepare
