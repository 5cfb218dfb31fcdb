"""Keeps ctxls away from the agents, settings and conversations of whoever runs the tests.

Variables are kept by name, so that a new agent's variables are left out without being listed.
"""

import os
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ctxls-tests"
MACHINE_ENVIRONMENT = dict(os.environ)
"""Only for installers such as pip, which need the machine's own settings. Never for ctxls."""

_KEPT = {"CI", "LANG", "LC_ALL", "PATH", "PYENV_ROOT", "SYSTEMROOT", "COMSPEC", "PATHEXT", "TERM"}
_KEPT_PREFIXES = ("CTXLS_TEST_", "PYTEST_")


def private_environment(folder):
    """Creates a home in `folder`, and returns the whole environment that goes with it."""
    for name in ("home", "tmp"):
        (folder / name).mkdir(exist_ok=True)
    kept = {
        name: value
        for name, value in os.environ.items()
        if name in _KEPT or name.startswith(_KEPT_PREFIXES)
    }
    return kept | {
        "HOME": str(folder / "home"),
        "USERPROFILE": str(folder / "home"),
        "TMPDIR": str(folder / "tmp"),
        "XDG_CACHE_HOME": str(CACHE.parent),
        "CTXLS_STATE_DIR": str(folder / "state"),
        "PRIME_AGENT_CODING_AGENT_DIR": str(folder / "prime"),
        "PI_CODING_AGENT_DIR": str(folder / "pi"),
    }


def enter_private_home(folder):
    """For this process and all that it starts."""
    environment = private_environment(folder)
    os.environ.clear()
    os.environ.update(environment)
