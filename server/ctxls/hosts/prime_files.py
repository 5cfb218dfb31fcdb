"""Where Prime Agent keeps things. All of it is only ever read."""

import glob
import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_ARTIFACTS = "session-artifacts"


def agent_directory() -> Path:
    return Path(os.environ.get("PRIME_AGENT_CODING_AGENT_DIR") or "~/.prime/agent").expanduser()


def is_live_file(path: Path) -> bool:
    return path.match(f"{_ARTIFACTS}/*/clm/context.txt")


def is_subagent(live_file: Path) -> bool:
    return live_file.parents[3].parent.name == _ARTIFACTS


def find_log(live_file: Path) -> Path:
    """The log of this session, or where it will be once the first reply has come."""
    session, root = live_file.parents[1].name, live_file.parents[3]
    usual = root / "sessions" / f"{session}.jsonl"
    return (
        usual if usual.exists() else min(root.glob(f"*/{glob.escape(usual.name)}"), default=usual)
    )


def find_live_files() -> Iterator[Path]:
    agent = agent_directory()
    folders = [
        os.environ.get("PRIME_AGENT_SESSION_DIR"),
        _read_object(agent / "settings.json").get("sessionDir"),
        _read_object(Path(".prime/agent/settings.json")).get("sessionDir"),
    ]
    moved = (Path(each).expanduser().parent for each in folders if each and isinstance(each, str))
    for root in dict.fromkeys([agent, *moved]):
        yield from _live_files_under(root)


def _live_files_under(root: Path) -> Iterator[Path]:
    for session in root.glob(f"{_ARTIFACTS}/*/"):
        yield session / "clm" / "context.txt"
        if not session.is_symlink():
            yield from _live_files_under(session)


def lease_is_alive(log: Path) -> bool | None:
    """None where there is no lease, which proves nothing."""
    name = hashlib.sha256(bytes(log.resolve())).hexdigest() + ".lock"
    for agent in (agent_directory(), log.parent.parent):
        pid = _read_object(agent / "session-leases" / name / "owner.json").get("pid")
        if isinstance(pid, int) and 0 < pid < 2**31:
            import psutil  # Only a session in mid-turn pays for loading it.

            return psutil.pid_exists(pid)
    return None


def _read_object(path: Path) -> dict[str, Any]:
    try:
        value = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return value if isinstance(value, dict) else {}
