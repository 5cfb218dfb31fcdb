import os

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    """Keeps every test, and the processes that it starts, away from the user's own agents."""
    home = tmp_path_factory.mktemp("home")
    for name, folder in {
        "CTXLS_STATE_DIR": "state",
        "PRIME_AGENT_CODING_AGENT_DIR": "prime",
        "PI_CODING_AGENT_DIR": "pi",
        "TMPDIR": "tmp",
    }.items():
        monkeypatch.setenv(name, str(home / folder))
    (home / "tmp").mkdir()
    monkeypatch.setattr("tempfile.tempdir", None)
    for name in ("CTXLS_WINDOW", "PRIME_AGENT_SESSION_DIR"):
        monkeypatch.delenv(name, raising=False)
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "CLAUDE", "CODEX_", "OPENAI_", "OPENCODE_")):
            monkeypatch.delenv(name)
    return home
