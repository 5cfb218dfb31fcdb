"""ctxls reads and writes agents' stores, so no test may see those of the person who runs it."""

import os
from pathlib import Path

from support.isolation import enter_private_home


def test_each_test_has_an_empty_home(private_home):
    assert Path.home().is_relative_to(private_home)
    assert list(Path.home().iterdir()) == []


def test_no_variable_of_an_agent_is_passed_on(tmp_path):
    names = {"CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_DATA_HOME", "SOME_LATER_AGENT_HOME"}
    os.environ.update(dict.fromkeys(names, "/elsewhere"))
    enter_private_home(tmp_path)
    assert names.isdisjoint(os.environ)
