"""The build adds to each platform's package what pip leaves out on the machine that builds."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "vscode-extension" / "scripts" / "missing_requirements.py"
REQUIREMENTS = [
    "Present.Already>=1",
    "colours>=0.4; platform_system == 'Windows'",
    "events; sys_platform == 'darwin'",
    "loop; os_name == 'posix' and platform_machine in 'aarch64 arm64'",
    "backport; python_version < '3.12'",
    "removed; python_version >= '3.13'",
    "ancient; python_version < '3.11'",
    "optional; extra == 'all'",
]


@pytest.mark.parametrize(
    ("target", "own"),
    [
        ("linux-x64", []),
        ("linux-arm64", ["loop"]),
        ("darwin-x64", ["events"]),
        ("darwin-arm64", ["events", "loop"]),
        ("win32-x64", ["colours>=0.4"]),
    ],
)
def test_markers_are_evaluated_for_the_target_and_each_of_its_pythons(tmp_path, target, own):
    for name, needs in {"server": REQUIREMENTS, "present_already": []}.items():
        (folder := tmp_path / f"{name}-1.dist-info").mkdir()
        lines = [f"Name: {name}", "Version: 1", *(f"Requires-Dist: {each}" for each in needs)]
        (folder / "METADATA").write_text("\n".join(lines))
    printed = subprocess.check_output([sys.executable, SCRIPT, tmp_path, target, "3.11", "3.14"])
    assert printed.decode().split() == ["backport", *own, "removed"]
