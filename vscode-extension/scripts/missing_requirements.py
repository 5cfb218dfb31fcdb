"""Prints what a folder of packages still needs on a target, one requirement a line.

    python missing_requirements.py FOLDER TARGET PYTHON...

pip's `--platform` picks the wheels, but pip evaluates markers for the machine that it runs on.
"""

import sys
from importlib.metadata import distributions

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

SYSTEMS = {"linux": "Linux", "darwin": "Darwin", "win32": "Windows"}
MACHINES = {"linux-arm64": "aarch64", "darwin-arm64": "arm64", "win32-x64": "AMD64"}


def markers(target: str, python: str) -> dict[str, str]:
    system = target.split("-")[0]
    return {
        "sys_platform": system,
        "os_name": "nt" if system == "win32" else "posix",
        "platform_system": SYSTEMS[system],
        "platform_machine": MACHINES.get(target, "x86_64"),
        "implementation_name": "cpython",
        "platform_python_implementation": "CPython",
        "python_version": python,
        "python_full_version": f"{python}.0",
        "extra": "",
    }


def missing(folder: str, target: str, pythons: list[str]) -> set[str]:
    installed = {canonicalize_name(each.name): each for each in distributions(path=[folder])}
    found = set()
    for package in installed.values():
        for needed in map(Requirement, package.requires or ()):
            marker = needed.marker
            applies = not marker or any(marker.evaluate(markers(target, each)) for each in pythons)
            if applies and canonicalize_name(needed.name) not in installed:
                found.add(f"{needed.name}{needed.specifier}")
    return found


if __name__ == "__main__":
    print("\n".join(sorted(missing(sys.argv[1], sys.argv[2], sys.argv[3:]))))
