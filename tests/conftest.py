import os
import signal
import tempfile
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, settings

from support.isolation import enter_private_home

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def signals_not_ignored_by_children():
    """`nohup` and `&` leave signals ignored, and a child inherits that unless they are handled."""
    for number in signal.Signals:
        is_for_jobs = number.name in ("SIGINT", "SIGQUIT", "SIGHUP", "SIGTERM", "SIGTSTP")
        if is_for_jobs and signal.getsignal(number) is signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture(scope="session", autouse=True)
def private_home_of_shared_fixtures(tmp_path_factory):
    with patch.dict(os.environ):
        enter_private_home(tmp_path_factory.mktemp("home"))
        yield


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory):
    """Keeps every test, and the processes that it starts, away from the user's own agents."""
    folder = tmp_path_factory.mktemp("home")
    with patch.dict(os.environ), patch.object(tempfile, "tempdir", None):
        enter_private_home(folder)
        yield folder
